"""Which words of a translation stand for a span of its source: those that become unlikely without it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex

from ..text.marks import TAG, kind_of, partner_of, placed
from .engine import Engine, Source

CORE = regex.compile(r"^\p{P}*(.*?)\p{P}*$")
# A word joins a span if it loses more than a share of the largest loss: the first share while the
# span has no more words than in the source, and the second after that.
COST, COST_BEYOND = 0.25, 0.6


class Query(NamedTuple):
    source: Source
    translation: str  # without tags
    spans: Sequence[tuple[int, int]]  # of the source's text


def losses(engine: Engine, queries: Sequence[Query]) -> list[np.ndarray]:
    """For each query, [spans, words]: the nats that each word between spaces loses without each span."""
    pairs = [
        (replace(source, text=_without(source.text, *span), terms=()), translation)
        for source, translation, spans in queries
        for span in [(0, 0), *spans]
    ]
    scores = iter(engine.score(*zip(*pairs, strict=True)) if pairs else ())
    tables = [np.array([next(scores).words for _ in range(len(q.spans) + 1)]) for q in queries]
    return [table[0] - table[1:] for table in tables]


def has_its_tags(source: Source, translation: str) -> bool:
    """Each once, around some text, and nested as in the source."""
    ours, theirs = TAG.findall(source.text), TAG.findall(translation)
    if sorted(ours) != sorted(theirs) or _parents(ours) != _parents(theirs):
        return False
    empty = (re.search(f"{tag} *{partner_of(tag)}", translation) for tag in ours)
    if any(found and found[0].replace(" ", "") not in source.text for found in empty):
        return False
    return ours == theirs or all(source.written[tag] for tag in ours)  # else they span sentences


def with_tags(engine: Engine, sources: Sequence[Source], translations: Sequence[str]) -> list[str]:
    """Where the engine did not place a source's tags, they go around the words that they held."""
    done = list(translations)
    rows = [i for i, source in enumerate(sources) if not has_its_tags(source, done[i])]
    queries = []
    for i in rows:
        text = sources[i].text
        opening = (tag for tag in TAG.findall(text) if kind_of(tag) == "open")
        spans = [(text.index(tag), text.index(partner_of(tag)) + 1) for tag in opening]
        queries.append(Query(sources[i], " ".join(TAG.sub("", done[i]).split()), spans))
    for i, query, lost in zip(rows, queries, losses(engine, queries), strict=True):
        done[i] = _wrapped(query, lost)
        if not has_its_tags(query.source, done[i]):
            done[i] = placed(TAG.findall(query.source.text), query.source.text, query.translation)
    return done


def _wrapped(query: Query, lost: np.ndarray) -> str:
    text, translation, spans = query.source.text, query.translation, query.spans
    words = list(re.finditer(r"\S+", translation))
    owners = np.full(len(words), -1)  # the innermost tag so far around each word
    marks: list[tuple[int, int, int, str]] = []  # place, then the order of marks at one place
    for i, ((a, b), own) in enumerate(zip(spans, lost, strict=True)):
        around = max((j for j in range(i) if b <= spans[j][1]), default=-1)
        held, free, surcharge = TAG.sub("", text[a:b]).strip(), owners == around, 0.0
        if not (held and free.any()):
            return translation
        if translation.count(held) == 1:
            at = translation.index(held)
            gains = np.array(
                [1 if w.end() > at and w.start() < at + len(held) else -9 for w in words]
            )
        elif not re.search(r"\w", _without(text, a, b)):
            gains = np.ones(len(words))
        elif not own.any():  # the engine cannot score
            return translation
        else:
            largest = max(own[free].max(), 0)
            gains, surcharge = own - COST * largest, (COST_BEYOND - COST) * largest
        first, last = _best_run(np.where(free, gains, -np.inf), len(held.split()), surcharge)
        owners[first : last + 1] = i
        start, end = words[first].start(), words[last].end()
        if CORE.match(held).start(1) == 0:
            start += CORE.match(words[first][0]).start(1)
        if CORE.match(held).end(1) == len(held):
            end = max(start, words[last].start() + CORE.match(words[last][0]).end(1))
        marks += [(start, 1, i, text[a]), (end, 0, -i, text[b - 1])]
    for place, _, _, tag in sorted(marks, reverse=True):
        translation = translation[:place] + tag + translation[place:]
    return translation


def _best_run(gains: np.ndarray, length: int, surcharge: float) -> tuple[int, int]:
    """The first and last index of the run with the largest sum, less `surcharge` beyond `length`."""

    def worth(run: tuple[int, int]) -> float:
        inside = gains[run[0] : run[1] + 1]
        return float(inside.sum()) - surcharge * max(len(inside) - length, 0)

    runs = ((first, last) for first in range(len(gains)) for last in range(first, len(gains)))
    return max(runs, key=worth)


def _without(text: str, start: int, end: int) -> str:
    return " ".join(TAG.sub("", text[:start] + text[end:]).split())


def _parents(tags: list[str]) -> dict[str, str] | None:
    """For each opening tag, the one around it. None if tags cross."""
    parents, waiting = {}, [""]
    for tag in tags:
        if kind_of(tag) == "open":
            parents[tag] = waiting[-1]
            waiting.append(tag)
        elif waiting.pop() != partner_of(tag):
            return None
    return parents
