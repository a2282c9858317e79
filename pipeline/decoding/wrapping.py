"""Puts tags and quotation marks around the translation of the words that they held.

Those are the words that become unlikely when the held words are taken out of the source.
"""

from collections.abc import Callable

import numpy as np
import regex

from ..text.markup import Sentence

WORD = regex.compile(r"\S+")
CORE = regex.compile(r"^\p{P}*(.*?)\p{P}*$")
COST = 0.25  # a word joins a span if it loses more than this share of the largest loss

# Sources, and the words of a translation -> [sources, words] log-probabilities
Scores = Callable[[list[str], list[str]], np.ndarray]


def wrapped(
    sentence: Sentence, translation: str, scores: Scores, escape: Callable[[str], str]
) -> str:
    source, wraps, words = sentence.text, sentence.wraps, list(WORD.finditer(translation))
    if not (wraps and words):
        return escape(translation) + "".join(wrap.opening + wrap.closing for wrap in wraps)
    without = [source[: wrap.start] + source[wrap.end :] for wrap in wraps]
    whole, *others = scores([source, *without], [word[0] for word in words])
    owners = np.full(len(words), -1)  # the innermost wrap so far around each word
    marks: list[tuple[int, int, int, str]] = []  # place, then the order of marks at one place
    for i, (wrap, rest) in enumerate(zip(wraps, others, strict=True)):
        around = [j for j in range(i) if wraps[j].start <= wrap.start and wrap.end <= wraps[j].end]
        held, free = source[wrap.start : wrap.end].strip(), owners == max(around, default=-1)
        if not free.any():
            marks.append((len(translation), 2, i, wrap.opening + wrap.closing))
            continue
        if not any(map(str.isalnum, without[i])):
            gains = np.ones(len(words))
        elif held and translation.count(held) == 1:
            at = translation.index(held)
            gains = np.array(
                [1 if w.end() > at and w.start() < at + len(held) else -9 for w in words]
            )
        else:
            gains = whole - rest - COST * max((whole - rest)[free].max(), 0)
        first, last = _best_run(np.where(free, gains, -np.inf))
        owners[first : last + 1] = i
        start, end = words[first].start(), words[last].end()
        if held[:1].isalnum():
            start += CORE.match(words[first][0]).start(1)
        if held[-1:].isalnum():
            end = max(start, words[last].start() + CORE.match(words[last][0]).end(1))
        marks += [(start, 1, i, wrap.opening), (end, 0 if end > start else 2, -i, wrap.closing)]
    text, end = "", 0
    for place, _, _, mark in sorted(marks):
        text, end = text + escape(translation[end:place]) + mark, place
    return text + escape(translation[end:])


def _best_run(gains: np.ndarray) -> tuple[int, int]:
    """The first and last index of the run with the largest sum."""
    runs = ((first, last) for first in range(len(gains)) for last in range(first, len(gains)))
    return max(runs, key=lambda run: gains[run[0] : run[1] + 1].sum())
