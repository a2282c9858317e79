"""Signs that parallel text is not what it should be: shifted, swapped, or split into subwords."""

from collections.abc import Sequence

import numpy as np
import regex

from .split import Split

SHIFTS = (1, -1, 2, -2, 3, -3)
SHORTEST_SHIFTED = 20  # lines
PROBED = 2000  # lines, for their language
SUBWORD_MARK = regex.compile(r"\w@@ \w|(?:^| )\u2581\w")

# What many captions in a language hold: its script, or some small words.
SCRIPTS = {
    "Arabic": "ar fa ps ur", "Bengali": "as bn", "Cyrillic": "be bg kk mk ru uk",
    "Devanagari": "hi mr ne", "Greek": "el", "Han": "zh", "Hangul": "ko", "Hebrew": "he",
    "Hiragana": "ja", "Malayalam": "ml", "Oriya": "or", "Tamil": "ta", "Telugu": "te", "Thai": "th",
}  # fmt: skip
WORDS = {
    "cs": "v|ve|se|s|ze|který|která",
    "de": "eine?[mnr]?|und|mit|auf|das",
    "en": "the|and|with|of|are|^an?",
    "es": "una|el|los|las|y|con",
    "fr": "une|le|les|et|avec|dans|sur",
    "it": "una|il|di|con|che|sulla",
    "nl": "een|het|met|op|van",
    "pl": "w|z|się|przy|oraz",
    "pt": "uma?|com|em|ao|dos",
    "tr": "bir|ve|ile|iki",
}
SIGNS = {code: rf"\b(?:{words})\b" for code, words in WORDS.items()} | {
    code: rf"\p{{{script}}}" for script, codes in SCRIPTS.items() for code in codes.split()
}


def share(pattern: str, lines: Sequence[str]) -> float:
    """Of lines from all over the text, those that hold the pattern."""
    search, probed = regex.compile(pattern, regex.I).search, lines[:: len(lines) // PROBED + 1]
    return sum(bool(search(line)) for line in probed) / max(len(probed), 1)


def looks_swapped(split: Split, languages: tuple[str, str]) -> bool:
    """Whether each side has more signs of the other's language. One known language is enough."""
    source, target = (SIGNS.get(regex.split("[-_]", code)[0].lower(), "(?!)") for code in languages)
    straight = share(source, split.source) + share(target, split.target)
    return share(source, split.target) + share(target, split.source) > straight + 0.25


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
