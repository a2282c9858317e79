"""Adds cells to one sheet of an .xlsx file, whose other parts are copied as they are.

Libraries that load and save a whole workbook drop what they do not know: shapes, slicers, the
stored values of formulas. The elements are those of ECMA-376, part 1, section 18.
"""

import copy
import posixpath
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile, ZipFile

from lxml import etree

from ..corpora.tabular import Unread
from ..support.errors import InputError
from ..support.files import require_expansion

WIDEST = 16384  # columns
HEADER_WITHIN = 20  # filled rows
CODED = re.compile(r"_x([0-9A-Fa-f]{4})_")  # how a character that XML lacks is written
TO_CODE = re.compile(rf"[\x00-\x08\x0b-\x1f\ufffe\uffff]|(?={CODED.pattern})_")

Element = Any  # lxml's


class Worksheet:
    def __init__(self, path: Path, part: str, root: Element, strings: Sequence[str]) -> None:
        self.path, self._part, self._root = path, part, root
        self._rows: list[tuple[Element, dict[int, object]]] = []  # those that are filled
        number = 0
        for row in root.iterfind("{*}sheetData/{*}row"):
            row.set("r", str(number := int(row.get("r", number + 1))))
            values = {column: _value(cell, strings) for column, cell in _cells(row)}
            if values := {column: value for column, value in values.items() if value is not None}:
                self._rows.append((row, values))
        merged = (each.get("ref", "A1") for each in root.iterfind("{*}mergeCells/{*}mergeCell"))
        ends = [*(max(values) for _, values in self._rows), *map(_column, merged)]
        self._width = max(ends, default=-1) + 1

    @classmethod
    def find(cls, path: Path, is_header: Callable[[list[str]], bool]) -> Self:
        """The first sheet that has such a row, starting with the open one; or else the open one."""
        with _opened(path) as archive:
            require_expansion(
                sum(i.file_size for i in archive.infolist()), path.stat().st_size, path
            )
            if any(name.startswith("_xmlsignatures/") for name in archive.namelist()):
                raise InputError(f"{path} is signed, and new cells would break its signature")
            parts, strings = _contents(archive)
            sheets = {name: cls(path, p, _xml(archive, p), strings) for name, p in parts.items()}
            fitting = [name for name, sheet in sheets.items() if sheet._start_at(is_header)]
            if len(fitting) > 1:
                print(
                    f"note: {len(fitting)} sheets of {path} have that column; taking {fitting[0]!r}. "
                    "For another, save the workbook with that one open",
                    file=sys.stderr,
                )
            sheet = sheets[[*fitting, *sheets][0]]
        if sheet._width + 2 > WIDEST:
            raise InputError(f"{path} has no room for two more columns")
        return sheet

    @property
    def header(self) -> list[str]:
        return _names(self._rows[0][1]) if self._rows else []

    def rows(self) -> Iterator[list[object]]:
        width = len(self.header)
        return (list(map(values.get, range(width))) for _, values in self._rows[1:])

    def write(self, output: Path, added: Sequence[Sequence[str]]) -> None:
        """`added` has the new cells of the header, and of each row."""
        header = self._rows[0][0]
        style = dict(_cells(header))[len(self.header) - 1].get("s")
        for (row, _), texts in zip(self._rows, added, strict=True):
            row.attrib.pop("spans", None)
            for column, text in enumerate(texts, self._width):
                if text:
                    _put(row, column, text, style if row is header else None)
        for dimension in self._root.iterfind("{*}dimension"):
            last = max(self._width + len(added[0]) - 1, _column(dimension.get("ref", "A1")))
            height = self._root.findall("{*}sheetData/{*}row")[-1].get("r")
            dimension.set("ref", f"A1:{_letters(last)}{height}")
        sheet = etree.tostring(self._root.getroottree(), encoding="UTF-8", standalone=True)
        with _opened(self.path) as archive, ZipFile(output, "w") as new:
            for entry in archive.infolist():
                data = sheet if entry.filename == self._part else archive.read(entry)
                new.writestr(copy.copy(entry), data)

    def _start_at(self, is_header: Callable[[list[str]], bool]) -> bool:
        for i, (_, values) in enumerate(self._rows[:HEADER_WITHIN]):
            if is_header(_names(values)):
                del self._rows[:i]
                return True
        return False


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        etree.LxmlError,
        LookupError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path}: not a readable workbook ({error}); save it as .xlsx, without a password"
        ) from None


def _xml(archive: ZipFile, part: str) -> Element:
    root = etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))
    if root.getroottree().docinfo.doctype:
        raise ValueError(f"{part} has a DOCTYPE")
    return root


def _related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    return {
        each.attrib["Id"]: posixpath.normpath(posixpath.join(folder, each.attrib["Target"])).lstrip(
            "/"
        )
        for each in _xml(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
        if each.get("Type", "").endswith(f"/{kind}")
    }


def _contents(archive: ZipFile) -> tuple[dict[str, str], list[str]]:
    """The part of each visible sheet, the open one first; and the strings that they share."""
    (book,) = _related(archive, "", "officeDocument").values()
    root, parts = _xml(archive, book), _related(archive, book, "worksheet")
    sheets, view = root.findall("{*}sheets/{*}sheet"), root.find("{*}bookViews/{*}workbookView")
    active = 0 if view is None else int(view.get("activeTab", 0))
    visible = {
        sheet.get("name"): parts[value]
        for sheet in [*sheets[active : active + 1], *sheets]
        for key, value in sheet.items()
        if key.endswith("}id") and value in parts and sheet.get("state", "visible") == "visible"
    }
    shared = (_xml(archive, part) for part in _related(archive, book, "sharedStrings").values())
    return visible, [_text(item) for each in shared for item in each.iterfind("{*}si")]


def _cells(row: Element) -> Iterator[tuple[int, Element]]:
    column = -1
    for cell in row.iterfind("{*}c"):
        column = _column(cell.get("r")) if cell.get("r") else column + 1
        yield column, cell


def _value(cell: Element, strings: Sequence[str]) -> object:
    """Of a formula, the one that is stored with it."""
    kind, value = cell.get("t", "n"), cell.findtext("{*}v")
    if kind == "inlineStr":
        return "".join(map(_text, cell.iterfind("{*}is"))) or None
    if not value:
        if cell.find("{*}f") is None:
            return None
        return "" if kind == "str" else Unread("a formula with no stored value")
    if kind in ("s", "str"):
        return (strings[int(value)] or None) if kind == "s" else _decoded(value)
    if kind == "n":
        return int(value) if value.isdecimal() else Unread("a number")
    return Unread({"b": "a truth value", "d": "a date"}.get(kind, "an error"))


def _text(item: Element) -> str:
    """Without the readings that Japanese text has in <rPh>."""
    runs = [*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")]
    return _decoded("".join(run.text or "" for run in runs))


def _decoded(text: str) -> str:
    text = CODED.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _put(row: Element, column: int, text: str, style: str | None) -> None:
    """As an inline string, which no spreadsheet computes. An empty cell there gives it its format."""
    cells, space = dict(_cells(row)), row.tag.removesuffix("row")
    if (old := cells.get(column)) is not None:
        style = old.get("s", style)
        row.remove(old)
    cell = etree.SubElement(row, f"{space}c", r=f"{_letters(column)}{row.get('r')}", t="inlineStr")
    cell.attrib.update({"s": style} if style else {})
    run = etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t")
    run.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    run.text = TO_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    row.insert(sum(each < column for each in cells), cell)


def _names(values: dict[int, object]) -> list[str]:
    cells = map(values.get, range(max(values) + 1))
    return [str(cell) if isinstance(cell, str | int) else "" for cell in cells]


def _column(reference: str) -> int:
    """From 0, of a cell such as AB7, or of a range's last."""
    if not (found := re.search(r"(?<![A-Z])([A-Z]{1,3})\$?\d+$", reference.upper())):
        raise ValueError(f"{reference!r} is no cell")
    return sum((ord(c) - ord("@")) * 26**i for i, c in enumerate(reversed(found[1]))) - 1


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
