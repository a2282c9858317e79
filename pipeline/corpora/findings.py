"""What the corpus stage found, for the user to read before anything trains."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..config.corpus import Corpus
from ..support.errors import InputError
from ..text.characters import UNSPACED, count_words
from .mono import photo_id, photo_ids
from .split import Split
from .symptoms import first_shifted, looks_swapped, share, with_subword_marks

MARKED_THROUGHOUT = 0.1  # of the distinct lines; 10,000 merges mark over a third of Multi30k's


def examine(
    splits: Mapping[str, Split], has_image: Mapping[str, list[bool]], corpus: Corpus
) -> dict[str, Any]:
    """Figures for each split in `has_image`, and warnings. Other splits are not in use."""
    trained = set(_pairs(splits["train"]))
    figures, warnings = {}, list(_of_tokenizer(splits["train"], corpus))
    for name, found in has_image.items():
        split = splits[name]
        figures[name] = {
            "pairs": len(split),
            "words": {
                language: _lengths(lines)
                for language, lines in zip(
                    corpus.languages, (split.source, split.target), strict=True
                )
                if any(lines)
            },
            "image_named": sum(map(bool, split.images)),
            "image_found": sum(found),
        }
        warnings += _of_marks(name, split, corpus)
        if name != "mono":
            warnings += _of_alignment(name, split, corpus)
            if any(map(any, has_image.values())):
                warnings += _of_images(name, split, found)
        if name not in ("train", "mono"):
            seen = [i for i, pair in enumerate(_pairs(split), 1) if pair in trained and all(pair)]
            figures[name]["in_training"] = len(seen)
            if seen:
                warnings.append(
                    f"{name}: {len(seen)} of {len(split)} pairs are in the training data too, "
                    f"first line {seen[0]}, which makes its scores too high."
                )
            warnings += _of_captions(name, split, splits)
    for name in sorted(splits.keys() - {*has_image, "test"}):
        warnings.append(
            f"{len(splits[name])} pairs of the split {name!r} are not used: it is not train or "
            "val, and corpus.tests does not list it."
        )
    return {"splits": figures, "warnings": warnings}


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
    return "\n".join([*lines, *(f"warning: {warning}" for warning in found["warnings"])])


def some_names(split: Split) -> str:
    return ", ".join(list(dict.fromkeys(filter(None, split.images)))[:3])


def _pairs(split: Split) -> Iterator[tuple[str, str]]:
    return zip(map(str.casefold, split.source), map(str.casefold, split.target), strict=True)


def _lengths(lines: list[str]) -> dict[str, float]:
    counts = list(map(count_words, lines))
    return {"mean": round(sum(counts) / len(counts), 1), "most": max(counts)}


def _of_tokenizer(train: Split, corpus: Corpus) -> Iterator[str]:
    for language, lines in zip(corpus.languages, (train.source, train.target), strict=True):
        if corpus.tokenizer == "moses" and share(rf"{UNSPACED}|\p{{M}}", lines) > 0.5:
            yield (
                f"The Moses tokeniser does not suit the script of train.{language}; "
                "set corpus.tokenizer to sentencepiece."
            )


def _of_marks(name: str, split: Split, corpus: Corpus) -> Iterator[str]:
    for language, lines in zip(corpus.languages, (split.source, split.target), strict=True):
        if marked := with_subword_marks(lines):
            found = (
                f"{name}.{language} has subword marks (@@ or \u2581) in {len(marked)} of "
                f"{len(lines)} lines, first in line {marked[0]}"
            )
            if len({lines[i - 1] for i in marked}) > max(1, MARKED_THROUGHOUT * len(set(lines))):
                raise InputError(f"{found}: it has been through BPE already; give the raw text")
            yield f"{found}; they are read as text, not as BPE."


def _of_alignment(name: str, split: Split, corpus: Corpus) -> Iterator[str]:
    source, target = (f"{name}.{language}" for language in corpus.languages)
    if looks_swapped(split, corpus.languages):
        yield f"{source} and {target} look swapped: each seems to hold the other's language."
    if shifted := first_shifted(split):
        line, shift = shifted
        yield (
            f"{source} and {target} look shifted from about line {line} "
            f"({split.source[line - 1][:60]!r}): by their lengths, the translations are "
            f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'lower' if shift > 0 else 'higher'}."
        )


def _of_images(name: str, split: Split, found: list[bool]) -> Iterator[str]:
    if not any(split.images):
        yield f"{name} names no images, though other splits do; is {name}.images or its column missing?"
    elif not any(found):
        yield f"{name}: none of its images was found, such as {some_names(split)}."


def _of_captions(name: str, split: Split, splits: Mapping[str, Split]) -> Iterator[str]:
    if held_out := photo_ids(split) - photo_ids(splits["train"]):
        shared = sum(photo_id(image) in held_out for image in set(splits["mono"].images))
        if shared:
            yield f"{name}: the monolingual captions describe {shared} of its images too."
