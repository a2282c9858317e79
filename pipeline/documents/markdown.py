"""Markdown, as CommonMark with GitHub's tables: which text is for readers, and where it stands."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from .commonmark import DEEPEST, parse_blocks, parse_inline, span_of
from .document import Document, Edit, decoded
from .html import Page
from .passages import SPACE, Piece, Syntax

FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?![ \t]*\n).*?^(?:---|\.\.\.)[ \t]*$|\+\+\+[ \t]*\n.*?^\+\+\+[ \t]*$", re.M | re.S
)
ACTIVE = r"[\\`*\[\]<|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~"
BLOCK_START = re.compile(rf"\d{{1,9}}(?=[.)](?:{SPACE}|$))|(?=[#>=]|[-+:](?![^\W_]))")
CONTAINERS = re.compile(r"[ \t>]*+(?:(?:[-+*]|\d+[.)])[ \t][ \t>]*+)*+")
TITLE = re.compile(
    r"""\s("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))\s*+\Z""", re.S
)


def read_markdown(data: bytes, languages: tuple[str, str]) -> Document:
    source, encoding = decoded(data)
    document = Document(source, source, encoding=encoding)
    text = re.sub(r"\r\n?", "\n", source)
    if front := FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    references: dict[str, Any] = {}
    blocks = list(_placed(parse_blocks(text, references), document))
    document.view = _view(source, [line for _, lines in blocks for line in lines])
    reader = _Reader(document, languages)
    for token, lines in blocks:
        start, end = lines[0][0], lines[-1][1]
        if token.type == "html_block":
            reader.read(start, end)
        elif token.type == "inline":
            depth = len(reader.open)
            reader.inline(parse_inline(document.view[start:end], references), start, end)
            del reader.open[depth:]
        elif token.meta["url"] not in ("", "#"):  # [//]: # (is how a comment is written)
            reader.title(token.meta["title"], start, end)
        reader.add(Piece("break", end, end))
    document.add(reader.pieces)
    return document


class Text(Syntax):
    line_start = re.compile(r"""[*_`\[("]{0,2}[^\W\d_]""")

    def read(self, typed: str) -> str:
        return unescapeAll(typed)

    def escape(self, text: str, typed: str) -> str:
        """Signs that only some dialects act on are escaped if the author did so."""
        signs = "".join(rf"|\{sign}" for sign in "${}" if f"\\{sign}" in typed)
        return re.sub(ACTIVE + signs, r"\\\g<0>", text)

    def fitted(self, written: str, source: str, start: int, end: int) -> str | None:
        """It must start no block, and its emphasis and links must still be read as such."""
        before = re.split(r"[\r\n]", source[max(start - 100, 0) : start])[-1]
        if CONTAINERS.fullmatch(before) and (found := BLOCK_START.match(written)):
            written = f"{found[0]}\\{written[found.end() :]}"
        written = re.sub(rf"(?<![^{SPACE}])#+$", r"\\\g<0>", written)  # would close a heading
        written = re.sub(r"\\\\$", "&#92;", written)  # would escape the bar that ends a cell
        before, after = re.split(r"\s", before)[-1], re.split(r"\s", source[end : end + 100])[0]
        old, new = (
            _markup(before + each + after)
            for each in (source[start:end], written.replace(SPACE, " "))
        )
        return written if old == new else None


class Title(Text):
    def __init__(self, quotes: str) -> None:
        self.quotes = quotes

    def escape(self, text: str, typed: str) -> str:
        return re.sub(rf"[\\|{self.quotes}]|&(?=#?\w+;)", r"\\\g<0>", text)

    def fitted(self, written: str, source: str, start: int, end: int) -> str:
        return written


class _Reader(Page):
    def inline(
        self, tokens: Sequence[Token], start: int, end: int, pictures: Sequence[str] = ()
    ) -> None:
        """`tokens` are those of view[start:end]."""
        place, link = start, None
        for token in tokens:
            if token.type in ("text", "text_special", "softbreak") or "span" not in token.meta:
                continue
            first, last = (start + each for each in span_of(token))
            if token.level > DEEPEST:
                raise _too_deep(self.document, first)
            self.add(Piece("text", place, first, "", Text(), pictures))
            place = last
            if token.type == "html_inline":
                if (stop := self.read(first, last)) < last:
                    self.add(Piece("aside", stop, last))
                continue
            if token.type == "image":
                self._image(token, first, start + token.meta["label_end"], last)
            elif token.type == "link_open":
                link = token, last
            elif token.type == "link_close" and link:
                self._target(link[0], link[1], first, last)
            kinds: dict[Any, Any] = {1: "open", -1: "close", "hardbreak": "break", "image": "aside"}
            kind = kinds.get(token.nesting or token.type) or token.meta.get("kind", "thing")
            self.add(Piece(kind, first, last, token.tag))
        self.add(Piece("text", place, end, "", Text(), pictures))

    def title(self, title: object, start: int, end: int, pictures: Sequence[str] = ()) -> None:
        """The one with which view[start:end] ends."""
        found = TITLE.search(self.document.view, start, end) if title else None
        if found and not self.open[-1].kept:
            syntax = Title(found[1][0] + found[1][-1])
            self.document.add(
                [Piece("text", found.start(1) + 1, found.end(1) - 1, "", syntax, pictures)]
            )

    def _image(self, token: Token, start: int, label_end: int, end: int) -> None:
        pictures = self.shows(str(token.attrs["src"]))
        outer, self.pieces = self.pieces, []
        self.inline(token.children or [], start + 2, label_end, pictures)
        self.document.add(self.pieces)
        self.pieces = outer
        self._target(token, start + 2, label_end, end, pictures)

    def _target(
        self, link: Token, start: int, label_end: int, end: int, pictures: Sequence[str] = ()
    ) -> None:
        """Where a link's text is also the name of its address, the name is written out."""
        document = self.document
        label, tail = document.view[start:label_end], document.view[label_end:end]
        if tail.endswith(")"):
            self.title(link.attrs.get("title"), label_end, end - 1, pictures)
        elif tail in ("]", "][]") and re.search(r"[^\W\d_]", re.sub("`[^`]*`", "", label)):
            edit = Edit(label_end, end, f"][{' '.join(label.split())}]")
            document.edits += [] if self.open[-1].kept else [edit]


def _placed(
    tokens: Sequence[Token], document: Document
) -> Iterator[tuple[Token, list[tuple[int, int]]]]:
    """The blocks that hold text, each with the span of its content in each of its lines."""
    source, end = document.source, 0
    lines = [found.span(1) for found in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", source)]
    for before, token in zip([None, *tokens], tokens, strict=False):
        own = lines[slice(*token.map)] if token.map else []
        if own and token.nesting > 0 and token.level >= DEEPEST:
            raise _too_deep(document, own[0][0])
        if token.type == "definition":
            yield token, own[-1:]
        elif token.type not in ("inline", "html_block") or not token.content.strip():
            continue
        elif before and before.type in ("th_open", "td_open"):
            cell = token.content.replace("|", "\\|")
            start = source.index(cell, max(end, own[0][0]), own[0][1])
            yield token, [(start, end := start + len(cell))]
        else:
            contents = (line.lstrip(" \t") for line in token.content.split("\n"))
            yield (
                token,
                [
                    (start := source.rindex(content, *line), start + len(content))
                    for content, line in zip(contents, own, strict=False)
                ],
            )


def _view(source: str, spans: Sequence[tuple[int, int]]) -> str:
    """Blank outside the spans, but for line feeds. CR LF becomes a line feed and an indent."""
    parts, place = list[str](), 0
    for start, end in [*spans, (len(source), len(source))]:
        between = source[place:start].replace("\r\n", "\n ").replace("\r", "\n")
        parts += re.sub(r"[^\n]", " ", between), source[start:end]
        place = end
    return "".join(parts)


def _too_deep(document: Document, place: int) -> Exception:
    return document.refusal(place, f"nested deeper than the limit of {DEEPEST} levels")


def _markup(text: str) -> Counter[str]:
    tokens = parse_inline(text, {})
    return Counter(token.type for token in tokens if token.tag not in ("", "br"))
