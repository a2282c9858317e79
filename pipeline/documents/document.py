"""A document as its source and the passages in it. What lies between them is never rewritten."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

from ..support.errors import InputError
from .passages import Passage, Piece

BLANK = r"(?:\s|&nbsp;|&#160;|&#x[aA]0;)"
FILLED = re.compile(rf"{BLANK}*+((?:{BLANK}*+\S)*+)")
KEPT = re.compile(  # in any text: addresses, and what a site generator fills in
    r"\b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)\]\"'*_]|\{\{[^{}]*+\}\}|\{%[^{}]*%\}|</>"
)


class Malformed(InputError):
    """Its message starts with the line, and lacks the file."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class Document:
    """`view` is as long as `source`, with blanks for what only continues a Markdown block."""

    source: str
    view: str
    passages: list[Passage] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # due once any text has changed
    encoding: str = "utf-8"

    def add(self, pieces: Iterable[Piece]) -> None:
        """Pieces that adjoin. They may lie within one that was added before, as an alt text does."""
        paired = self._paired(self._with_things(pieces))
        for is_break, run in groupby(paired, lambda piece: piece.kind == "break"):
            for part in [] if is_break else self._parts(list(run)):
                if any(map(self._has_words, part)):
                    self.passages.append(Passage(self.view, self._trimmed(part)))

    def line(self, place: int) -> int:
        return bisect_left(self._line_ends, place) + 1

    def refusal(self, place: int, reason: str) -> Malformed:
        return Malformed(f"line {self.line(place)}: {reason}")

    def translated(self, translations: Mapping[Passage, str]) -> tuple[bytes, set[Passage]]:
        """The file, and the passages that stay as they were since their translation does not fit."""
        changed = [each for each, text in translations.items() if text != each.text]
        changes: list[Passage | Edit] = [*changed, *(self.edits if changed else [])]
        changes.sort(key=lambda change: (change.start, -change.end))
        starts, unfit = [change.start for change in changes], []

        def spell(start: int, end: int, first: int = 0) -> str:
            parts: list[str] = []
            for i in range(max(first, bisect_left(starts, start)), bisect_left(starts, end)):
                if (change := changes[i]).start < start:  # within the one before
                    continue
                if isinstance(change, Edit):
                    text: str | None = change.text
                else:
                    inner = partial(spell, first=i + 1)
                    text = change.written(translations[change], self.source, inner)
                    if text is None:
                        unfit.append(change)
                        continue
                parts += self.source[start : change.start], text or ""
                start = change.end
            return "".join(parts) + self.source[start:end]

        text = spell(0, len(self.source))
        return text.encode(self.encoding, "xmlcharrefreplace"), set(unfit)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer(r"\r\n?|\n", self.source)]

    def _has_words(self, piece: Piece) -> bool:
        return piece.kind == "text" and any(map(str.isalpha, self._read(piece)))

    def _is_thing(self, piece: Piece) -> bool:
        digits = piece.kind == "text" and any(map(str.isdigit, self._read(piece)))
        return piece.kind == "thing" or digits

    def _is_aside(self, piece: Piece) -> bool:
        return piece.kind == "aside" or (piece.kind == "text" and not self._read(piece).strip())

    def _read(self, piece: Piece) -> str:
        return piece.syntax.read(self.view[piece.start : piece.end])

    def _with_things(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            if piece.kind == "text":
                for found in KEPT.finditer(self.view, piece.start, piece.end):
                    yield piece._replace(end=found.start())
                    yield Piece("break" if found[0].startswith("{%") else "thing", *found.span())
                    piece = piece._replace(start=found.end())
            if piece.start < piece.end or piece.kind == "break":
                yield piece

    def _paired(self, pieces: Iterable[Piece]) -> list[Piece]:
        """A tag whose other end lies beyond a break is a break. What has no words becomes one piece."""
        done, opened, last_words = list[Piece](), list[int](), -1
        for piece in [*pieces, Piece("break", 0, 0)]:
            closes = piece.kind == "close" and opened and done[opened[-1]].name == piece.name
            if closes and (first := opened.pop()) > last_words:
                is_word = any(map(self._is_thing, done[first:]))
                piece = Piece("thing" if is_word else "aside", done[first].start, piece.end)
                del done[first:]
            elif piece.kind == "open":
                opened.append(len(done))
            elif piece.kind in ("break", "close") and not closes:
                piece = piece._replace(kind="break")
                while opened:
                    done[opened.pop()] = piece
            elif self._has_words(piece):
                last_words = len(done)
            if done and {done[-1].kind, piece.kind} <= {"thing", "aside"}:
                before = done.pop()
                piece = Piece(
                    max(before.kind, piece.kind), before.start, piece.end
                )  # thing over aside
            done.append(piece)
        return done

    def _parts(self, run: list[Piece]) -> list[list[Piece]]:
        """Links with no word between them are a menu, and not a sentence."""
        links, depth = list[list[Piece]](), 0
        for piece in run:
            if piece.name == "a" and piece.kind == "open":
                links += [[]] * (not depth)
                depth += 1
            if depth:
                links[-1].append(piece)
            elif self._has_words(piece):
                return [run]
            depth -= piece.name == "a" and piece.kind == "close"
        return links

    def _trimmed(self, run: list[Piece]) -> list[Piece]:
        """Without the spaces and asides at its edges, and the tags around all of it."""
        partners, opened = {}, []
        for i, piece in enumerate(run):
            if piece.kind == "open":
                opened.append(i)
            elif piece.kind == "close":
                partners[opened.pop()] = i
        first, last = 0, len(run) - 1
        while True:
            if self._is_aside(run[first]):
                first += 1
            elif self._is_aside(run[last]):
                last -= 1
            elif partners.get(first) == last:
                first, last = first + 1, last - 1
            else:
                break
        run = run[first : last + 1]
        if run[0].kind == "text":
            run[0] = run[0]._replace(start=self._filled(run[0])[0])
        if run[-1].kind == "text":
            run[-1] = run[-1]._replace(end=self._filled(run[-1])[1])
        return run

    def _filled(self, piece: Piece) -> tuple[int, int]:
        found = FILLED.match(self.view, piece.start, piece.end)
        assert found
        return found.span(1)


def decoded(data: bytes, encoding: str = "utf-8") -> tuple[str, str]:
    """The text, and the encoding that gives its bytes back. A byte-order mark overrules `encoding`."""
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line, name = data.count(b"\n", 0, error.start) + 1, encoding.removesuffix("-sig").upper()
        raise Malformed(f"line {line}: not {name}; save the file as UTF-8") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Malformed(f"line {line}: holds a zero byte; save the file as UTF-8 text")
    return text, encoding
