"""The rows of a CSV or TSV file, as spreadsheets and scripts write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..support.errors import InputError
from ..support.files import read_verbatim

DELIMITERS = "\t;|,"  # of two that fit equally, the one that sentences hold less often
HINT = re.compile(r"sep=(.)(?=[\r\n])")  # Excel's
PROBED = 50  # rows
LONGEST_NAME = 30  # characters, of a column

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    line: int  # that it starts on
    cells: list[str]
    end: int  # the position in the text after its last cell

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return max((i for i, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


class Delimited(NamedTuple):
    text: str  # as it is stored
    header: Row | None  # if a row near the top is one
    rows: list[Row]  # below it
    delimiter: str
    quoted: bool  # false if quotation marks are part of the text


def parse_delimited(path: Path, is_header: IsHeader) -> Delimited:
    text = stored = read_verbatim(path)  # `text` keeps each character's position
    if hint := HINT.match(text):
        text = " " * hint.end() + text[hint.end() :]
    text = re.sub(r"\r(?!\n)", " " if "\n" in text.rstrip() else "\n", text)
    delimiter = hint[1] if hint and hint[1] in DELIMITERS else _delimiter(text, path, is_header)
    rows, quoted = (
        _tab_rows(text, path)
        if delimiter == "\t"
        else (list(_rows(text, path, delimiter, strict=True)), True)
    )
    _require_closed(rows, text, delimiter, path)
    top = _top(rows)
    if not (header := _header(top, is_header) or (top[0] if _starts_with_labels(top) else None)):
        return Delimited(stored, None, rows, delimiter, quoted)
    if titles := top.index(header):
        print(f"{path}: the header is in line {header.line}; rows above it, not read: {titles}")
    return Delimited(stored, header, rows[rows.index(header) + 1 :], delimiter, quoted)


def read_delimited(path: Path, is_header: IsHeader) -> tuple[list[str], list[Row]]:
    """The header, if there is one, and the filled rows, of which none may be in doubt."""
    table = parse_delimited(path, is_header)
    header, rows = table.header.cells if table.header else [], [r for r in table.rows if r.width]
    for number, cells, _ in rows:
        if cells == header:
            print(f"{path}, line {number}: skipped the header, which is repeated here")
        elif all(len(cell) < LONGEST_NAME for cell in cells) and is_header(cells):
            raise InputError(f"{path}, line {number}: a second header; give each table a file")
    rows = [row for row in rows if row.cells != header]
    _require_even(rows, header, path)
    return header, rows


def too_wide(row: Row, width: int, path: Path) -> InputError:
    return InputError(
        f"{path}, line {row.line}: {len(row.cells)} cells where {width} are due; "
        "put quotation marks around a cell that holds the delimiter"
    )


def _delimiter(text: str, path: Path, is_header: IsHeader) -> str:
    """The one that gives a header, and even rows. A single column gets one that splits no cell."""
    likeliest = ",;\t|" if ".csv" in path.name.lower() else "\t,;|"

    def fit(delimiter: str) -> tuple[int, ...]:
        top: list[Row] = []
        with suppress(InputError):
            top.extend(islice((r for r in _rows(text, path, delimiter) if r.width), PROBED))
        header = _header(top, is_header)
        if header and len(header.cells) == 1:
            return 1, -sum(row.width > 1 for row in top), -likeliest.index(delimiter)
        widths = Counter(len(row.cells) for row in top if len(row.cells) > 1)
        return 2 * bool(header), max(widths.values(), default=0)

    return max(DELIMITERS, key=fit)


def _top(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if row.width), PROBED))


def _header(top: list[Row], is_header: IsHeader) -> Row | None:
    """A title may hold a column's name too, but it is narrower than the rows."""
    named = [row for row in top if is_header(row.cells)]
    usual = _commonest(row.width for row in top)
    return max(named, key=lambda row: row.width >= usual, default=None)


def _commonest(widths: Iterable[int]) -> int:
    return next((width for width, _ in Counter(widths).most_common(1)), 0)


def _rows(text: str, path: Path, delimiter: str, **dialect: Any) -> Iterator[Row]:
    lines, number, start = io.StringIO(text, newline=""), 1, 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)
    try:
        for cells in reader:
            written = text[start : lines.tell()].rstrip("\r\n")
            if written.strip(" "):
                yield Row(number, cells, start + len(written))
            number, start = reader.line_num + 1, lines.tell()
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quotation mark is not closed where its cell ends, or the "
            f'cell is too long ({error}); write a quotation mark inside a quoted cell as ""'
        ) from None


def _tab_rows(text: str, path: Path) -> tuple[list[Row], bool]:
    """Spreadsheets quote cells. Scripts do not, and then a quotation mark is part of the text."""
    typed = list(_rows(text, path, "\t", quoting=csv.QUOTE_NONE))
    with suppress(InputError):
        quoted = list(_rows(text, path, "\t", strict=True))
        joined = len(quoted) < len(typed) and all(len(row.cells) == 1 for row in typed)
        if joined or _evenness(quoted) > _evenness(typed) or _has_spreadsheets_quotes(typed):
            return quoted, True
    return typed, False


def _evenness(rows: list[Row]) -> float:
    return max(Counter(len(row.cells) for row in rows).values(), default=0) / max(len(rows), 1)


def _has_spreadsheets_quotes(typed: list[Row]) -> bool:
    """They enclose whole cells: all that hold text, or else only those with a mark inside."""
    texts = [cell for row in typed for cell in row.cells if re.search(r"[^\d\s.]", cell)]
    marked = [cell for cell in texts if '"' in cell]
    return all(re.fullmatch(r'"([^"]|"")*"', cell) for cell in marked) and (
        len(marked) == len(texts) or all(re.search('[",;]', cell[1:-1]) for cell in marked)
    )


def _require_closed(rows: list[Row], text: str, delimiter: str, path: Path) -> None:
    """A cell of several lines that would each be a whole row began with a stray quotation mark."""
    lines, parting = text.split("\n"), re.compile(rf"{re.escape(delimiter)}(?! )")
    for number, cells, _ in rows:
        spanned = lines[number - 1 : number + sum(cell.count("\n") for cell in cells)]
        if len(spanned) > 1 and all(len(parting.split(s)) >= len(cells) > 1 for s in spanned):
            raise InputError(
                f"{path}, line {number}: a quotation mark opens a cell that swallows the rows up "
                f'to line {number + len(spanned) - 1}; write one that is text as "" in a quoted cell'
            )


def _starts_with_labels(top: list[Row]) -> bool:
    """A header of unknown names: its cells are single words, and no other row's are."""
    labels = [  # pandas leaves its index column without a name
        all(re.fullmatch(r"[A-Za-z_][A-Za-z_\d-]*", cell.strip()) for cell in cells[not cells[0] :])
        for _, cells, _ in top
    ]
    return labels.count(True) == 1 < len(labels) and labels[0]


def _require_even(rows: list[Row], header: list[str], path: Path) -> None:
    """In a row with a cell too many or too few, the others may have moved."""
    usual = _commonest(len(row.cells) for row in rows)
    width = len(header) or usual
    for row in rows:
        count = len(row.cells)
        if count < min(width, usual if len(rows) > 2 else width):
            raise InputError(
                f"{path}, line {row.line}: too few cells, {count} where {width} are due; "
                "complete the row, with its delimiters even where a cell is empty"
            )
        if count > width and (count != usual or row.width > width):
            raise too_wide(row, width, path)
