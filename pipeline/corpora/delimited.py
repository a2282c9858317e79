"""The rows of a CSV or TSV file, as spreadsheets and scripts write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.errors import InputError
from ..support.files import read_text

DELIMITERS = "\t;|,"  # of two that fit equally, the one that sentences hold less often
PROBED = 50  # rows

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


def read_delimited(
    path: Path, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], list[Row]]:
    """The header, which is empty if no row near the top is one, and the filled rows below it."""
    text = re.sub(r"\Asep=.(?=\s)", "", read_text(path))  # Excel's hint

    def fit(delimiter: str) -> tuple[bool, int]:
        top: list[list[str]] = []
        with suppress(InputError):
            top.extend(cells for _, cells in islice(_rows(text, path, delimiter), PROBED))
        widths = Counter(len(cells) for cells in top if len(cells) > 1)
        return any(map(is_header, top)), max(widths.values(), default=0)

    delimiter = max(DELIMITERS, key=fit)
    rows = (
        _tab_rows(text, path)
        if delimiter == "\t"
        else list(_rows(text, path, delimiter, strict=True))
    )
    start = next((i for i, (_, cells) in enumerate(rows[:PROBED]) if is_header(cells)), None)
    if start is None and _starts_with_labels(rows):
        start = 0
    header = [] if start is None else rows[start][1]
    rows = [row for row in rows[0 if start is None else start :] if row[1] != header]
    _require_even(rows, header, path)
    return header, rows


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


def _tab_rows(text: str, path: Path) -> list[Row]:
    """Spreadsheets quote cells. Scripts do not, and then a quotation mark is part of the text."""
    with suppress(InputError):
        rows = list(_rows(text, path, "\t", strict=True))
        if not any("\t" in cell and "\n" in cell for _, cells in rows for cell in cells):
            return rows
    return list(_rows(text, path, "\t", quoting=csv.QUOTE_NONE))


def _starts_with_labels(rows: list[Row]) -> bool:
    """A header of unknown names: its cells are single words, and no other row's are."""
    labels = [  # pandas leaves its index column without a name
        all(re.fullmatch(r"[A-Za-z_][A-Za-z_\d-]*", cell.strip()) for cell in cells[not cells[0] :])
        for _, cells in rows[:PROBED]
    ]
    return labels.count(True) == 1 < len(labels) and labels[0]


def _require_even(rows: list[Row], header: list[str], path: Path) -> None:
    """A row with a cell too many has a delimiter inside a sentence, and would be misread."""
    usual = next((width for width, _ in Counter(len(c) for _, c in rows).most_common(1)), 0)
    width = len(header) or usual
    for number, cells in rows:
        if len(cells) > width and (len(cells) != usual or any(map(str.strip, cells[width:]))):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells where {width} are due; "
                "put quotation marks around a cell that holds the delimiter"
            )
