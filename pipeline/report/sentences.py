"""The sentences that the report shows, and how much the systems differ on each."""

import html
from collections import Counter
from difflib import SequenceMatcher
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from ..corpora.split import Split

SHOWN = 1000  # for each split


class Sentence(NamedTuple):
    line: int
    source: str
    reference: str
    image: str
    outputs: dict[str, list[tuple[str, bool]]]  # each word, and whether every system has it
    disagreement: float  # 0 if all systems agree, and 1 if no two share a word


def sentences(split: Split, outputs: dict[str, list[str]]) -> list[Sentence]:
    shown = []
    for i in range(min(len(split), SHOWN)):
        words = {
            system: html.unescape(lines[i]).split() for system, lines in outputs.items() if lines[i]
        }
        distances = [
            1 - SequenceMatcher(None, a, b).ratio() for a, b in combinations(words.values(), 2)
        ]
        marked = {
            system: [(w, all(w in other for other in words.values())) for w in own]
            for system, own in words.items()
        }
        source, reference = html.unescape(split.source[i]), html.unescape(split.target[i])
        shown.append(
            Sentence(i + 1, source, reference, split.images[i], marked, fmean(distances or [0]))
        )
    return shown


def topics(lines: list[str], count: int = 6) -> list[str]:
    """To colour a t-SNE: for each line the rarest of a few common long words that it has."""
    frequency = Counter(
        word
        for line in lines
        for word in dict.fromkeys(line.split())
        if len(word) > 3 and word.isalpha()
    )
    common = [word for word, n in frequency.most_common() if n <= len(lines) / 5][:count]
    return [
        next((word for word in reversed(common) if word in line.split()), "other") for line in lines
    ]
