"""HTML: which text is for readers, and where it stands in the source."""

import html
import re
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal, NamedTuple

import webencodings

from .document import Document, Edit, decoded
from .passages import Piece, Syntax

DEEPEST = 512  # elements, as in browsers


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BLOCKS = _names(  # each ends an open <p>
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search "
    "section summary table ul xmp"
)
BREAKS = BLOCKS | _names(  # no sentence runs through these
    "audio body br button canvas caption col colgroup datalist head html iframe legend link meta "
    "noembed noframes noscript object optgroup option rp rt select style tbody td template "
    "textarea tfoot th thead title tr video"
)
VOID = _names("area base br col embed hr img input link meta param source track wbr")
RAW = _names("iframe noembed noframes script style textarea title xmp")  # hold no tags
CODE = RAW - {"title"} | _names("code kbd math pre samp svg tt var")
ENDED_BY = {  # the start tags that imply an element's end tag
    "p": BLOCKS | _names("td th tr tbody tfoot"),
    "head": _names("body"),
    "li": _names("li"),
    "option": _names("option optgroup"),
    "optgroup": _names("optgroup"),
    "tr": _names("tr tbody tfoot"),
    **dict.fromkeys(("dt", "dd"), _names("dt dd")),
    **dict.fromkeys(("rt", "rp"), _names("rt rp")),
    **dict.fromkeys(("td", "th"), _names("td th tr tbody tfoot")),
    **dict.fromkeys(("caption", "colgroup", "thead", "tbody"), _names("thead tbody tfoot")),
}
ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
CHARSET = re.compile(rb"""<!--.*?-->|<meta\b[^<>]*?charset\s*=\s*["']?([\w:.-]+)""", re.I | re.S)


def read_html(data: bytes, languages: tuple[str, str]) -> Document:
    source, encoding = decoded(data, _encoding(data))
    page = Page(Document(source, source, encoding=encoding), languages)
    if (end := page.read(0, len(source))) < len(source):
        raise page.document.refusal(end, "a tag, comment or script here is never closed")
    page.document.add(page.pieces)
    return page.document


def _encoding(data: bytes) -> str:
    label = next(filter(None, CHARSET.findall(data[:4096])), b"").decode()
    known = webencodings.lookup(label)
    unusable = ("utf-16le", "utf-16be", "replacement", "x-user-defined")
    return known.codec_info.name if known and known.name not in unusable else "utf-8"


class Value(Syntax):
    """Of an attribute. One without quotation marks gets them."""

    def __init__(self, quote: str) -> None:
        self.quote = quote

    def escape(self, text: str, typed: str) -> str:
        quote = self.quote or '"'
        return super().escape(text, typed).replace(quote, html.escape(quote))

    def fitted(self, written: str, source: str, start: int, end: int) -> str | None:
        if self.quote:
            return written
        is_whole = source[start - 1] in "= \t\n\f\r" and source[end] in " \t\n\f\r>"
        return f'"{written}"' if is_whole else None


class Element(NamedTuple):
    name: str = ""
    wanted: bool = True  # by `translate` and `lang`
    code: bool = False
    figure: list[str] | None = None  # the pictures of the figure that it lies in
    captioned: Sequence[str] = ()  # those of the figure whose caption it lies in

    @property
    def kept(self) -> bool:
        return self.code or not self.wanted


class Page:
    """Gathers the pieces of a document. The elements stay open from one `read` to the next."""

    def __init__(self, document: Document, languages: tuple[str, str]) -> None:
        self.document, self.languages = document, languages
        self.pieces: list[Piece] = []
        self.open = [Element()]

    def read(self, start: int, end: int) -> int:
        """Returns where it stopped: before `end` at something that is never closed."""
        tokens = _Tokens(self.document.view[start:end])
        for (place, kind, name), (after, *_) in pairwise(tokens.found):
            span = start + place, min(start + after, end)
            if kind == "text":
                self.add(Piece("text", *span))
            elif kind == "start":
                self._start(name, *span)
            elif kind == "end":
                self._end(name, *span)
            else:
                self.add(Piece("aside", *span))
        return min(start + tokens.found[-1][0], end)

    def add(self, piece: Piece) -> None:
        if self.open[-1].kept and piece.kind != "break":
            piece = piece._replace(kind="aside" if self.open[-1].name == "script" else "thing")
        self.pieces.append(piece._replace(pictures=piece.pictures or self.open[-1].captioned))

    def shows(self, address: str) -> list[str]:
        """Tells the figure, if there is one, of its picture."""
        element = self.open[-1]
        figure = element.figure
        if figure is not None and figure is not element.captioned and figure != [address]:
            figure.append(address)
        return [address]

    def _start(self, name: str, start: int, end: int) -> None:
        self._end_implied(name)
        view, parent = self.document.view, self.open[-1]
        found = list(ATTRIBUTE.finditer(view, start + 1 + len(name), end - 1))
        places = {each[1].lower(): each for each in reversed(found)}  # the first one counts
        values = {
            key: html.unescape(each[2] or each[3] or each[4] or "") for key, each in places.items()
        }
        wanted = self._is_wanted(name, values)
        figure = [] if name == "figure" else parent.figure
        captioned = figure if name == "figcaption" and figure is not None else parent.captioned
        element = Element(name, wanted, parent.code or name in CODE, figure, captioned)
        address = _address(values) if name in ("img", "input") else ""
        pictures = self.shows(address) if address else []
        if wanted and not parent.code:
            self._attributes(places, pictures)
            self._set_language(name, start, places)
        slash = view[end - 2] == "/" and not (found and found[-1].end() == end - 1)
        empty = name in VOID or (slash and name not in BLOCKS)
        self.open.append(element)
        kind: Literal["aside", "open"] = "aside" if empty else "open"
        self.add(Piece("break" if name in BREAKS else kind, start, end, name))
        if empty:
            self.open.pop()
        elif len(self.open) > DEEPEST + 1:
            raise self.document.refusal(
                start, f"nested deeper than the limit of {DEEPEST} elements"
            )

    def _end(self, name: str, start: int, end: int) -> None:
        names = [element.name for element in self.open]
        kind: Literal["aside", "close"] = "close" if name in names else "aside"
        self.add(Piece("break" if name in BREAKS else kind, start, end, name))
        if name in names:
            del self.open[len(names) - 1 - names[::-1].index(name) :]

    def _end_implied(self, name: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1) if name in BREAKS else ():
            if name in ENDED_BY.get(own := self.open[depth].name, ()):
                del self.open[depth:]
            elif own in BREAKS:
                break

    def _is_wanted(self, name: str, values: Mapping[str, str]) -> bool:
        translate = values.get("translate", "inherit").lower()
        if translate == "no" or "notranslate" in values.get("class", "").split():
            return False
        if translate in ("yes", ""):
            return True
        own = values.get("lang", "").partition("-")[0].lower()
        return self.open[-1].wanted and (name == "html" or own in ("", self.languages[0]))

    def _attributes(self, places: Mapping[str, re.Match[str]], pictures: Sequence[str]) -> None:
        for found in filter(None, map(places.get, ("alt", "title"))):
            if (group := found.lastindex or 1) > 1:
                syntax = Value({2: '"', 3: "'", 4: ""}[group])
                self.document.add([Piece("text", *found.span(group), "", syntax, pictures)])

    def _set_language(self, name: str, start: int, places: Mapping[str, re.Match[str]]) -> None:
        target, edits = self.languages[1], self.document.edits
        for found in filter(None, map(places.get, ("lang", "xml:lang"))):
            if (group := found.lastindex or 1) > 1 and found[group]:
                edits.append(Edit(*found.span(group), target))
            elif name == "html":
                edits.append(Edit(*found.span(), f'{found[1]}="{target}"'))
        if name == "html" and "lang" not in places:
            edits.append(Edit(place := start + len("<html"), place, f' lang="{target}"'))


def _address(values: Mapping[str, str]) -> str:
    """Where a page loads its pictures late, `src` is only a stand-in."""
    first_of_set = "".join(values.get("srcset", "").split()[:1]).rstrip(",")
    return (values.get("data-src") or values.get("src") or first_of_set).strip()


class _Tokens(HTMLParser):
    """`found` has each token's place, kind and name, and at last the place where they end."""

    CDATA_CONTENT_ELEMENTS = tuple(RAW)  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[int, str, str]] = []
        self._lines = [0, *(found.end() for found in re.finditer("\n", text + "\n"))]
        self.feed(text + "\n")  # and no close(), which takes quadratic time on unclosed tags
        self._note("")

    def _note(self, kind: str, name: str = "") -> None:
        line, column = self.getpos()
        if not (kind == "text" and self.found and self.found[-1][1] == kind):
            self.found.append((self._lines[line - 1] + column, kind, name))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._note("start", tag)

    def handle_endtag(self, tag: str) -> None:
        self._note("end", tag)

    def handle_data(self, data: str) -> None:
        self._note("text")

    def handle_comment(self, data: str) -> None:
        self._note("other")

    handle_startendtag = handle_starttag
    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers take `<![ x>` for a comment, where older Pythons raise."""
        if self.rawdata.startswith("<![CDATA[", i):
            return super().parse_marked_section(i, report)
        return self.parse_bogus_comment(i, report)
