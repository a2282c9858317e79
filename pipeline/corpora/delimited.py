"""The rows of a CSV or TSV file, as spreadsheets and scripts write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..support.errors import InputError
from ..support.files import read_text

DELIMITERS = "\t;|,"  # of two that fit equally, the one that sentences hold less often
PROBED = 50  # rows
LONGEST_NAME = 30  # characters, of a column

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


class Delimited(NamedTuple):
    header: list[str]  # empty if no row near the top is one
    rows: list[Row]  # the filled ones below it
    header_line: int
    delimiter: str
    quoted: bool  # false if quotation marks are part of the text


def parse_delimited(path: Path, is_header: Callable[[list[str]], bool]) -> Delimited:
    text = re.sub(r"\Asep=.(?=\s)", "", read_text(path))  # Excel's hint
    text = re.sub(r"\r(?!\n)", " " if "\n" in text.rstrip() else "\n", text)

    def fit(delimiter: str) -> tuple[bool, int]:
        top: list[list[str]] = []
        with suppress(InputError):
            top.extend(cells for _, cells in islice(_rows(text, path, delimiter), PROBED))
        widths = Counter(len(cells) for cells in top if len(cells) > 1)
        return any(map(is_header, top)), max(widths.values(), default=0)

    delimiter = max(DELIMITERS, key=fit)
    rows, quoted = (
        _tab_rows(text, path)
        if delimiter == "\t"
        else (list(_rows(text, path, delimiter, strict=True)), True)
    )
    start = next((i for i, (_, cells) in enumerate(rows[:PROBED]) if is_header(cells)), None)
    if start is None and _starts_with_labels(rows):
        start = 0
    header_line, header = (0, []) if start is None else rows[start]
    _require_closed(rows, text, delimiter, path)
    rows = rows[0 if start is None else start + 1 :]
    for number, cells in rows:
        if cells == header:
            print(f"{path}, line {number}: skipped the header, which is repeated here")
        elif all(len(cell) < LONGEST_NAME for cell in cells) and is_header(cells):
            raise InputError(f"{path}, line {number}: a second header; give each table a file")
    rows = [row for row in rows if row[1] != header]
    _require_even(rows, header, path)
    return Delimited(header, rows, header_line, delimiter, quoted)


def _rows(text: str, path: Path, delimiter: str, **dialect: Any) -> Iterator[Row]:
    lines, number = io.StringIO(text, newline=""), 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield number, cells
            number = reader.line_num + 1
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
        if _evenness(quoted) > _evenness(typed) or _has_spreadsheets_quotes(typed):
            return quoted, True
    return typed, False


def _evenness(rows: list[Row]) -> float:
    return max(Counter(len(cells) for _, cells in rows).values(), default=0) / max(len(rows), 1)


def _has_spreadsheets_quotes(typed: list[Row]) -> bool:
    """They enclose whole cells: all that hold text, or else only those with a mark inside."""
    texts = [cell for _, cells in typed for cell in cells if re.search(r"[^\d\s.]", cell)]
    marked = [cell for cell in texts if '"' in cell]
    return all(re.fullmatch(r'"([^"]|"")*"', cell) for cell in marked) and (
        len(marked) == len(texts) or all(re.search('[",;]', cell[1:-1]) for cell in marked)
    )


def _require_closed(rows: list[Row], text: str, delimiter: str, path: Path) -> None:
    """A cell of several lines that would each be a whole row began with a stray quotation mark."""
    lines, parting = text.split("\n"), re.compile(rf"{re.escape(delimiter)}(?! )")
    for number, cells in rows:
        spanned = lines[number - 1 : number + sum(cell.count("\n") for cell in cells)]
        if len(spanned) > 1 and all(len(parting.split(s)) >= len(cells) > 1 for s in spanned):
            raise InputError(
                f"{path}, line {number}: a quotation mark opens a cell that swallows the rows up "
                f'to line {number + len(spanned) - 1}; write one that is text as "" in a quoted cell'
            )


def _starts_with_labels(rows: list[Row]) -> bool:
    """A header of unknown names: its cells are single words, and no other row's are."""
    labels = [  # pandas leaves its index column without a name
        all(re.fullmatch(r"[A-Za-z_][A-Za-z_\d-]*", cell.strip()) for cell in cells[not cells[0] :])
        for _, cells in rows[:PROBED]
    ]
    return labels.count(True) == 1 < len(labels) and labels[0]


def _require_even(rows: list[Row], header: list[str], path: Path) -> None:
    """In a row with a cell too many or too few, the others may have moved."""
    usual = next((width for width, _ in Counter(len(c) for _, c in rows).most_common(1)), 0)
    width = len(header) or usual
    for number, cells in rows:
        if len(cells) < min(width, usual if len(rows) > 2 else width):
            raise InputError(
                f"{path}, line {number}: too few cells, {len(cells)} where {width} are due; "
                "complete the row, with its delimiters even where a cell is empty"
            )
        if len(cells) > width and (len(cells) != usual or any(map(str.strip, cells[width:]))):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells where {width} are due; "
                "put quotation marks around a cell that holds the delimiter"
            )
