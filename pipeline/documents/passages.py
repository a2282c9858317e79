"""A passage of a document, as the translator reads it and as its translation is written.

A format cuts the source into pieces. Those that sentences run through form a passage, which the
translator reads as text with numbered tags: `A <g1>dog</g1> calls <x4/>.`
"""

import html
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

TAG = re.compile(r"(</?g\d+>|<x\d+/>)")
ESCAPED = re.compile("&(?:amp|lt|gt);")
SPACE = "\0"  # while a passage is written: a space that may become a line break


class Syntax:
    """How text is spelled in some place of a document. This is HTML's running text."""

    line_start = re.compile("")  # what may follow a line break

    def read(self, typed: str) -> str:
        return html.unescape(typed)

    def escape(self, text: str, typed: str) -> str:
        """`typed` is the passage that the text is for."""
        return html.escape(text, quote=False)

    def fitted(self, written: str, source: str, start: int, end: int) -> str | None:
        """A whole passage as it can stand for source[start:end], or None if it cannot."""
        return written


class Piece(NamedTuple):
    """A thing is a word that stays as it is, and an aside is no word, as a comment or a picture."""

    kind: Literal["text", "open", "close", "thing", "aside", "break"]
    start: int
    end: int
    name: str = ""  # the same for an opening piece and its closing one; "a" for a link
    syntax: Syntax = Syntax()
    pictures: Sequence[str] = ()  # the addresses of those that a text describes


@dataclass(eq=False)
class Passage:
    view: str  # see Document
    pieces: Sequence[Piece]

    def __post_init__(self) -> None:
        self.start, self.end = self.pieces[0].start, self.pieces[-1].end
        first = next(piece for piece in self.pieces if piece.kind == "text")
        self.syntax = first.syntax
        self.picture = first.pictures[0] if len(first.pictures) == 1 else None
        self.tags: dict[str, Piece] = {}
        parts, opened = [], []
        for i, piece in enumerate(self.pieces):
            if piece.kind == "text":
                typed = self.view[piece.start : piece.end]
                parts.append(html.escape(self.syntax.read(typed), quote=False))
                continue
            opened += [i] * (piece.kind == "open")
            tag = f"<g{i}>" if piece.kind == "open" else f"<x{i}/>"
            parts.append(f"</g{opened.pop()}>" if piece.kind == "close" else tag)
            self.tags[parts[-1]] = piece
        self.text = " ".join("".join(parts).split())

    def written(
        self, translation: str, source: str, spell: Callable[[int, int], str]
    ) -> str | None:
        """In the document's syntax, or None if the markup would suffer. `spell` gives a span."""
        translation = " ".join(translation.replace(SPACE, "").split())
        translation = re.sub(r"((?:<g\d+>)+) ", r" \1", translation)
        translation = re.sub(r" ((?:</g\d+>)+)", r"\1 ", translation)
        parts = TAG.split(" ".join(translation.split()))
        if sorted(parts[1::2]) != sorted(self.tags) or not _nested(parts[1::2]):
            return None
        typed = self.view[self.start : self.end]
        for i, part in enumerate(parts):
            if i % 2:
                parts[i] = spell(self.tags[part].start, self.tags[part].end)
            else:
                text = ESCAPED.sub(lambda found: html.unescape(found[0]), part)
                parts[i] = self.syntax.escape(text, typed).replace(" ", SPACE)
        fitted = self.syntax.fitted("".join(parts), source, self.start, self.end)
        return self._wrapped(fitted, source) if fitted else None

    def _wrapped(self, written: str, source: str) -> str:
        """With the passage's line breaks and indents, each about as far along as it was."""
        gaps = [
            gap
            for piece in self.pieces
            if piece.kind == "text"
            for gap in re.compile(r"[ \t\r\n]+").finditer(self.view, piece.start, piece.end)
        ]
        first, *words = written.split(SPACE)
        due = [(i, gap) for i, gap in enumerate(gaps) if gap[0].strip(" \t")]
        for i, word in enumerate(words):
            space = " "
            is_due = due and i >= due[0][0] * len(words) // len(gaps)
            if is_due and self.syntax.line_start.match(word):
                space = source[slice(*due.pop(0)[1].span())]
            words[i] = space + word
        return first + "".join(words)


def _nested(tags: Iterable[str]) -> bool:
    opened = []
    for tag in tags:
        if tag.startswith("<g"):
            opened.append(tag)
        elif tag.startswith("</") and not (opened and opened.pop()[1:] == tag[2:]):
            return False
    return True
