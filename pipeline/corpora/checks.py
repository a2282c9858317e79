"""What the corpus stage finds: faults that stop the run, and figures. See docs/own-data.md."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import regex

from ..config.schema import Corpus
from ..support.errors import InputError
from ..support.files import require_untagged
from ..text.characters import UNSPACED, count_words
from .held_out import HeldOut
from .sentences import wording
from .split import TRAINING_SPLITS, Split

T = TypeVar("T")

THROUGHOUT = 0.25  # the share of a text from which a fault is the rule
FEWEST = 3  # lines that make a rule
LONGEST_TERM = 2  # words
COMMON_WORD = regex.compile(r"\b[\p{Ll}\p{Lo}\p{M}]+\b")  # no name, in a script with capitals
SHIFTS = (1, -1, 2, -2, 3, -3)
SHORTEST_SHIFTED = 20  # lines
PROBED = 2000  # lines
PASSAGE = 10  # lines whose language is judged together, since one caption says too little
SHORTEST_PASSAGE = 120  # bytes
FOREIGN = 0.4  # nats a byte by which another language must lead; English and German are 1.2 apart
SUBWORD_MARK = regex.compile(r"\w@@ \w|(?:^| )\u2581\w")
MARKED_THROUGHOUT = 0.1  # of the distinct lines; 10,000 merges mark over a third of Multi30k's


def require_sound(splits: Mapping[str, Split], corpus: Corpus) -> None:
    variants = _are_variants(splits["train"], corpus)
    for name in (*TRAINING_SPLITS, *corpus.tests):
        require_pairs(name, splits[name], corpus, variants)


def require_pairs(name: str, split: Split, corpus: Corpus, variants: bool = False) -> None:
    """Between `variants` of one language, most lines are rightly copies."""
    source, target = (f"{name}.{language}" for language in corpus.languages)
    if not variants and _is_rule(copies := _copies(split), len(split)):
        corpus.stop_at(
            "copies",
            f"{target} is not translated: {len(copies)} of {len(split)} lines are copies of "
            f"{source}'s, first {_quoted(split.target, copies[0])}",
        )
    hint = f"; are {source} and {target} swapped?" if name != "mono" else ""
    require_text(source, split.source, corpus.source, corpus, hint)
    require_text(target, split.target, corpus.target, corpus, hint)
    if shifted := first_shifted(split):
        line, shift = shifted
        corpus.stop_at(
            "shifted",
            f"{source} and {target} look shifted from about {_quoted(split.source, line)}: by "
            f"their lengths, the translations are {abs(shift)} line{'s' * (abs(shift) > 1)} "
            f"{'lower' if shift > 0 else 'higher'}",
        )


def _copies(split: Split) -> list[int]:
    """The numbers of the untranslated lines. Names and loanwords are alike in many languages."""
    pairs = enumerate(zip(split.source, split.target, strict=True), 1)
    return [
        number
        for number, (source, target) in pairs
        if count_words(source) > LONGEST_TERM
        and COMMON_WORD.search(source)
        and wording(source) == wording(target)
    ]


def _are_variants(train: Split, corpus: Corpus) -> bool:
    """By their codes, as en-US and en-GB, or since the pairs that differ share most of their words."""
    if _language(corpus.source) == _language(corpus.target):
        return True
    pairs = _probed(list(zip(train.source, train.target, strict=True)))
    words = [
        (set(a.lower().split()), set(b.lower().split()))
        for a, b in pairs
        if wording(a) != wording(b)
    ]
    alike = sum(2 * len(a & b) > max(len(a), len(b)) for a, b in words)
    return alike >= FEWEST and 2 * alike > len(words)


def _language(code: str) -> str:
    return re.split("[-_]", code)[0].lower()


def require_text(
    name: object, lines: Sequence[str], language: str, corpus: Corpus, hint: str = ""
) -> None:
    """Text in that language, as people write it, which the tokeniser suits."""
    require_untagged(lines, name)
    if garbled := first_garbled(lines):
        corpus.stop_at(
            "encoding",
            f"{name} was read in the wrong encoding before it was saved, as in "
            f"{_quoted(lines, garbled)}. Export it again as UTF-8",
        )
    if foreign := first_foreign(lines, language):
        line, found = foreign
        corpus.stop_at(
            "language",
            f"{name} seems to be in the language {found}, not {language}, from about "
            f"{_quoted(lines, line)}{hint * (found in corpus.languages)}",
        )
    marked = with_subword_marks(lines)
    if len({lines[i - 1] for i in marked}) > max(1, MARKED_THROUGHOUT * len(set(lines))):
        raise InputError(
            f"{name} has subword marks (@@ or \u2581) in {len(marked)} of {len(lines)} lines, first "
            f"in line {marked[0]}: it has been through BPE already; give the raw text"
        )
    if corpus.tokenizer == "moses" and _share(rf"{UNSPACED}|\p{{M}}", lines) > 0.5:
        raise InputError(
            f"the Moses tokeniser does not suit the script of {name}; "
            "set corpus.tokenizer to sentencepiece"
        )


def first_garbled(lines: Sequence[str]) -> int | None:
    """Only lines with more than ASCII can show it, and they may be few."""
    from ftfy.badness import is_bad

    telling = _probed([i for i, line in enumerate(lines) if not line.isascii()])
    bad = [i + 1 for i in telling if is_bad(lines[i]) or "\ufffd" in lines[i]]
    return bad[0] if _is_rule(bad, max(len(telling), min(len(lines), PROBED) // 10)) else None


def languages_of(text: str) -> dict[str, float]:
    """Each language's log-probability, the likeliest first."""
    import py3langid

    try:
        return dict(py3langid.rank(text))
    except OSError as error:  # it unpacks its model into a file without a name
        raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None


def first_foreign(lines: Sequence[str], language: str) -> tuple[int, str] | None:
    """The first line of the first passage in another language, and that language."""
    stated, judged, foreign = _language(language), 0, []
    for start in _probed(range(0, len(lines), PASSAGE), PROBED // PASSAGE):
        passage = " ".join(dict.fromkeys(lines[start : start + PASSAGE]))[:2000].lower()
        if (size := len(passage.encode())) >= SHORTEST_PASSAGE:
            scores = languages_of(passage)
            best, judged = next(iter(scores)), judged + 1
            if scores[best] - scores.get(stated, np.inf) > FOREIGN * size:
                foreign.append((start + 1, best))
    return foreign[0] if len(foreign) > THROUGHOUT * judged else None


def first_shifted(split: Split) -> tuple[int, int] | None:
    """The line from which sources go with the targets some lines away, and that distance.

    A sentence and its translation have similar lengths. For each distance, this takes the stretch of
    lines that the distance suits best, and asks whether lengths correlate better there beyond chance.
    """
    lengths = np.log1p([[len(line) for line in side] for side in (split.source, split.target)])
    if len(split) <= SHORTEST_SHIFTED or not np.ptp(lengths, axis=1).all():
        return None
    x, y = ((side - side.mean()) / side.std() for side in lengths)
    found = []
    for shift in SHIFTS:
        moved = np.roll(y, -shift)
        gains = np.clip((x - y) ** 2 - (x - moved) ** 2, -4, 4)
        totals = np.concatenate([[0], gains.cumsum()])
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        start = int(totals[: end + 1].argmin())
        if end - start < SHORTEST_SHIFTED:
            continue
        before, after = (_fisher(x[start:end], side[start:end]) for side in (y, moved))
        # The difference of two such values has the variance 2 / (n - 3).
        if after > 0.5 and (after - before) * np.sqrt((end - start - 3) / 2) > 4:
            found.append((start + 1, shift))
    return min(found, default=None)


def _fisher(x: np.ndarray, y: np.ndarray) -> float:
    """Fisher's z of the correlation."""
    if not (np.ptp(x) and np.ptp(y)):
        return 0.0
    return float(np.arctanh(np.clip(np.corrcoef(x, y)[0, 1], -0.99, 0.99)))


def with_subword_marks(lines: Sequence[str]) -> list[int]:
    """The numbers of the lines that look like the output of BPE or SentencePiece."""
    return [
        number
        for number, line in enumerate(lines, 1)
        if ("@@" in line or "\u2581" in line) and SUBWORD_MARK.search(line)
    ]


def _probed(items: Sequence[T], most: int = PROBED) -> Sequence[T]:
    """From all over the text."""
    return items[:: len(items) // most + 1]


def _share(pattern: str, lines: Sequence[str]) -> float:
    search, probed = regex.compile(pattern).search, _probed(lines)
    return sum(bool(search(line)) for line in probed) / max(len(probed), 1)


def _is_rule(found: Sequence[int], among: int) -> bool:
    return len(found) >= FEWEST and len(found) > THROUGHOUT * among


def _quoted(lines: Sequence[str], number: int) -> str:
    return f"line {number} ({lines[number - 1][:60]!r})"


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
