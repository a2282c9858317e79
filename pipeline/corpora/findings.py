"""What the corpus stage found, for the user to read before anything trains."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..config.corpus import Corpus
from ..text.characters import count_words
from .held_out import HeldOut
from .split import Split
from .symptoms import with_subword_marks


def examine(
    splits: Mapping[str, Split],
    has_image: Mapping[str, list[bool]],
    held_out: HeldOut,
    corpus: Corpus,
) -> dict[str, Any]:
    """Figures for each split in `has_image`, notes and warnings. Other splits are not scored."""
    figures, warnings = {}, list[str]()
    for name, found in has_image.items():
        split = splits[name]
        sides = dict(zip(corpus.languages, (split.source, split.target), strict=True))
        figures[name] = {
            "pairs": len(split),
            "words": {language: _lengths(lines) for language, lines in sides.items() if any(lines)},
            "image_named": sum(map(bool, split.images)),
            "image_found": sum(found),
        }
        warnings += [
            f"{name}.{language} has subword marks (@@ or \u2581) in {len(marked)} of {len(lines)} "
            f"lines, first in line {marked[0]}; they are read as text, not as BPE."
            for language, lines in sides.items()
            if (marked := with_subword_marks(lines))
        ]
        if name != "mono" and any(map(any, has_image.values())):
            warnings += _of_images(name, split, found)
    notes = held_out.account() + [
        f"{len(splits[name])} pairs of the split {name!r} are held out but not scored, "
        "since corpus.tests does not list it."
        for name in sorted(splits.keys() - has_image.keys())
    ]
    return {"splits": figures, "removed": held_out.removed, "notes": notes, "warnings": warnings}


def summary(found: Mapping[str, Any]) -> str:
    lines = []
    for name, split in found["splits"].items():
        parts = [f"{split['pairs']} {'captions' if name == 'mono' else 'pairs'}"]
        parts += [
            f"{language} {words['mean']} words (at most {words['most']})"
            for language, words in split["words"].items()
        ]
        if split["pairs"]:
            parts.append(
                f"{split['image_found']} with an image ({split['image_found'] / split['pairs']:.0%})"
            )
        lines.append(f"{name}: {', '.join(parts)}")
    warnings = (f"warning: {warning}" for warning in found["warnings"])
    return "\n".join([*lines, *found["notes"], *warnings])


def some_names(split: Split) -> str:
    return ", ".join(list(dict.fromkeys(filter(None, split.images)))[:3])


def _lengths(lines: list[str]) -> dict[str, float]:
    counts = list(map(count_words, lines))
    return {"mean": round(sum(counts) / len(counts), 1), "most": max(counts)}


def _of_images(name: str, split: Split, found: list[bool]) -> Iterator[str]:
    if not any(split.images):
        yield f"{name} names no images, though other splits do; is {name}.images or its column missing?"
    elif not any(found):
        yield f"{name}: none of its images was found, such as {some_names(split)}."
