"""Takes a line apart into plain sentences and what stands around them, and puts it together again."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import regex
import sentencex

LIST_MARK = re.compile(r"\s*(?:(?:\(?\d{1,3}[.)]|\(?[a-z]\)|[-–*•·]|#{1,6})\s+)?")
ENTITY = re.compile(r"&#?\w+;")
QUOTED = re.compile(r"""(?<!\w)(?:(["'])(?=\w).+?(?<=\S)(\1)|([“„«\u2018]).+?([”“»’]))(?!\w)""")
BREAKS = re.compile(  # elements that no sentence runs through
    r"[pb]r?(?<!b)|div|h[1-6r]|[ou]l|li|d[ltd]|t(?:able|head|body|[rdh])|img|figure|figcaption"
    r"|blockquote|section|title|body|html|script|style"
)


class Wrap(NamedTuple):
    """Tags or quotation marks, and the span of text that they hold."""

    start: int
    end: int
    opening: str
    closing: str


class Sentence(NamedTuple):
    text: str
    wraps: tuple[Wrap, ...] = ()  # the outer before the inner


@dataclass(frozen=True)
class Line:
    parts: tuple[str | Sentence, ...]  # a string stays as it is
    escaped: str = ""  # those of & < > that were typed as entities

    @classmethod
    def parse(cls, line: str, language: str, quotes: bool) -> Self:
        """With `quotes`, quotation marks are taken out as tags are."""
        parts: list[str | Sentence] = []
        for block in _blocks(line):
            parts += [block] if isinstance(block, str) else _sentences(block, language, quotes)
        entities = set(map(html.unescape, ENTITY.findall(line)))
        return cls(tuple(parts), "".join(sign for sign in "&<>" if sign in entities))

    @property
    def sentences(self) -> list[Sentence]:
        return [part for part in self.parts if isinstance(part, Sentence)]

    def escape(self, text: str) -> str:
        return "".join(html.escape(sign) if sign in self.escaped else sign for sign in text)

    def joined(self, translations: Sequence[str]) -> str:
        each = iter(translations)
        return "".join(part if isinstance(part, str) else next(each) for part in self.parts)


class _Tags(HTMLParser):
    """Where each tag, and each run of text, starts. An end tag's name begins with a slash."""

    def __init__(self, line: str) -> None:
        super().__init__()
        self.starts = {0: ""}
        if "<" in line:
            self.feed(line)
            self.close()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.starts[self.getpos()[1]] = tag

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self.starts[self.getpos()[1]] = f"/{tag}"

    def handle_data(self, data: str) -> None:
        self.starts[self.getpos()[1]] = "script" if self.cdata_elem else ""

    def handle_comment(self, data: str) -> None:
        self.starts[self.getpos()[1]] = "br"


def _blocks(line: str) -> Iterator[str | Sentence]:
    """The text between breaks. Any other tag that has no partner stays in it, as a placeholder."""
    starts = _Tags(line).starts
    tokens = [(starts[a], line[a:b]) for a, b in pairwise([*starts, len(line)])]
    block: list[tuple[str, str]] = []
    for tag, typed in tokens:
        if BREAKS.fullmatch(tag.removeprefix("/")):
            yield from (_unwrapped(block), typed)
            block = []
        else:
            block.append((tag, typed))
    yield _unwrapped(block)


def _unwrapped(tokens: list[tuple[str, str]]) -> Sentence:
    partner, open_ = dict[int, int](), list[int]()
    for i, (tag, _) in enumerate(tokens):
        same = [depth for depth, j in enumerate(open_) if f"/{tokens[j][0]}" == tag]
        if same:
            partner[open_[same[-1]]], open_ = i, open_[: same[-1]]
        elif tag and tag[0] != "/":
            open_.append(i)
    text, places, paired = "", [], {*partner, *partner.values()}
    for i, (_, typed) in enumerate(tokens):
        places.append(len(text))
        text += "" if i in paired else ENTITY.sub(lambda found: html.unescape(found[0]), typed)
    wraps = (
        Wrap(places[i], places[j], tokens[i][1], tokens[j][1]) for i, j in sorted(partner.items())
    )
    return Sentence(text, tuple(wraps))


def _sentences(block: Sentence, language: str, quotes: bool) -> Iterator[str | Sentence]:
    """A wrap that runs over several sentences opens in the first and closes in the last."""
    text, mark = block.text, LIST_MARK.match(block.text)
    spans, end = [], mark.end() if mark else 0
    for sentence in filter(None, map(str.strip, sentencex.segment(language, text[end:]))):
        start = text.index(sentence, end)
        spans.append((start, end := start + len(sentence)))
    held = {w: [(a, b) for a, b in spans if max(a, w.start) < min(b, w.end)] for w in block.wraps}
    end = 0
    for start, stop in spans:
        yield text[end:start]
        end, span = stop, (start, stop)
        wraps = (
            Wrap(
                max(wrap.start, start) - start,
                min(wrap.end, stop) - start,
                wrap.opening * (span == within[0]),
                wrap.closing * (span == within[-1]),
            )
            for wrap, within in held.items()
            if span in within
        )
        whole = Sentence(text[start:stop], tuple(wraps))
        yield _unquoted(whole) if quotes and not whole.wraps else whole
    yield text[end:] + "".join(w.opening + w.closing for w in block.wraps if not held[w])


def _unquoted(sentence: Sentence) -> Sentence:
    text, wraps, end = "", [], 0
    for found in QUOTED.finditer(sentence.text):
        text += sentence.text[end : found.start()]
        inside, end = found[0][1:-1], found.end()
        wraps.append(Wrap(len(text), len(text) + len(inside), found[0][0], found[0][-1]))
        text += inside
    return Sentence(text + sentence.text[end:], tuple(wraps))


WORD = regex.compile(r"\S+")
CORE = regex.compile(r"^\p{P}*(.*?)\p{P}*$")
# A word joins a span if it loses more than a share of the largest loss: the first share while the
# span has no more words than in the source, and the second after that.
COST, COST_BEYOND = 0.25, 0.6

# Sources, and the words of a translation -> [sources, words] log-probabilities
Scores = Callable[[list[str], list[str]], np.ndarray]


def wrapped(
    sentence: Sentence, translation: str, scores: Scores, escape: Callable[[str], str]
) -> str:
    """Tags go around the words that become unlikely when those they held leave the source."""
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
        surcharge = 0.0
        if not any(map(str.isalnum, without[i])):
            gains = np.ones(len(words))
        elif held and translation.count(held) == 1:
            at = translation.index(held)
            gains = np.array(
                [1 if w.end() > at and w.start() < at + len(held) else -9 for w in words]
            )
        else:
            largest = max((whole - rest)[free].max(), 0)
            gains, surcharge = whole - rest - COST * largest, (COST_BEYOND - COST) * largest
        first, last = _best_run(np.where(free, gains, -np.inf), len(held.split()), surcharge)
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


def _best_run(gains: np.ndarray, length: int, surcharge: float) -> tuple[int, int]:
    """The first and last index of the run with the largest sum, less `surcharge` beyond `length`."""

    def worth(run: tuple[int, int]) -> float:
        inside = gains[run[0] : run[1] + 1]
        return float(inside.sum()) - surcharge * max(len(inside) - length, 0)

    runs = ((first, last) for first in range(len(gains)) for last in range(first, len(gains)))
    return max(runs, key=worth)
