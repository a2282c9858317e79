"""Takes a line apart into plain sentences and what stands around them, and puts it together again."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple, Self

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
