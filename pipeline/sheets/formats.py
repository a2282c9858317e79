"""Adds columns to a table, and leaves all that it held as it was."""

import codecs
import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from ..corpora.delimited import Row, parse_delimited, too_wide
from ..corpora.tabular import (
    DELIMITED,
    FORMATS,
    JSON,
    columns_named,
    format_of,
    open_table,
    parquet_file,
)
from ..support.errors import InputError, suggestion
from ..support.files import read_verbatim
from ..support.resume import digest
from .workbook import Worksheet

FORMULA = ("=", "+", "-", "@")  # a spreadsheet computes a cell that starts with one of these

Added = Sequence[Sequence[str]]  # the new cells of each row


def open_sheet(path: Path, column: str, image_column: str | None = None) -> "Sheet":
    if path.suffix.lower() == ".xlsx":
        return _Excel(path, column, image_column)
    if (ending := format_of(path)) not in FORMATS or path.suffix == ".gz":
        raise InputError(f"{path}: a table's name must end in one of {', '.join(FORMATS)}, .xlsx")
    kind = _Delimited if ending in DELIMITED else _JsonLines if ending in JSON else _Parquet
    return kind(path, column, image_column)


class Sheet(ABC):
    def __init__(self, path: Path, column: str, image_column: str | None) -> None:
        self.path, self._content = path, digest([path])
        self.header = self._open(column)
        self._image_column = None if image_column is None else self._place(image_column)
        self.texts = list(self._cells(self._place(column)))

    def photos(self) -> Iterable[object]:
        """The cells of the image column, one at a time, since they may hold the photos."""
        if self._image_column is None:
            return [None] * len(self.texts)
        self._require_unchanged()
        return self._cells(self._image_column)

    def write(self, output: Path, names: Sequence[str], added: Added) -> None:
        """A name that the table has already, at any depth and in any case, gets a number."""
        taken = {part.strip().casefold() for name in self.header for part in name.split(".")}
        numbered = (chain([name], map(f"{name}_{{}}".format, count(2))) for name in names)
        names = [next(name for name in each if name.casefold() not in taken) for each in numbered]
        self._require_unchanged()
        self._write(output, names, added)
        self._require_unchanged()

    @abstractmethod
    def _open(self, column: str) -> list[str]:
        """Gives the header."""

    @abstractmethod
    def _rows(self) -> Iterable[Sequence[Any]]: ...

    @abstractmethod
    def _write(self, output: Path, names: Sequence[str], added: Added) -> None: ...

    def _place(self, name: str) -> int:
        places = [i for i, cell in enumerate(self.header) if cell.strip() == name]
        places = places or columns_named(self.header, name)
        if len(places) > 1:
            raise InputError(f"{self.path} has {len(places)} columns {name!r}; rename one")
        if not places:
            advice = suggestion(name, self.header) if self.header else "it needs a header"
            raise InputError(f"{self.path} has no column {name!r}; {advice}")
        return places[0]

    def _cells(self, place: int) -> Iterator[object]:
        for row in self._rows():
            yield row[place] if place < len(row) and row[place] is not ... else None

    def _require_unchanged(self) -> None:
        if digest([self.path]) != self._content:
            raise InputError(f"{self.path} was changed during the run; run the command again")

    def _write_text(self, output: Path, text: str) -> None:
        with self.path.open("rb") as file:
            marked = file.read(3) == codecs.BOM_UTF8  # without it, Excel takes another encoding
        output.write_bytes(text.encode("utf-8-sig" if marked else "utf-8"))


class _Delimited(Sheet):
    def _open(self, column: str) -> list[str]:
        self._table = parse_delimited(self.path, lambda cells: bool(columns_named(cells, column)))
        header, rows = self._table.header, self._table.rows
        if not header:  # the first row, to suggest a name from
            return rows[0].cells if rows else []
        if wide := next((row for row in rows if row.width > len(header.cells)), None):
            raise too_wide(wide, len(header.cells), self.path)
        return header.cells

    def _rows(self) -> Iterable[Sequence[str]]:
        return (row.cells for row in self._table.rows)

    def _write(self, output: Path, names: Sequence[str], added: Added) -> None:
        """Short rows are filled up, so that the new cells stand under their headers."""
        text, header, rows, delimiter, quoted = self._table
        rows = list[Row](filter(None, [header, *rows]))
        width, parts, start = max(len(row.cells) for row in rows), list[str](), 0
        for row, new in zip(rows, [names, *added], strict=True):
            more = [""] * (1 + width - len(row.cells))
            more += ["'" * cell.startswith(FORMULA) + cell for cell in new]
            if quoted:
                csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(more)
                ending = line.getvalue().removesuffix("\r\n")
            else:
                ending = delimiter.join(" ".join(cell.split()) for cell in more)
            parts += text[start : row.end], ending
            start = row.end
        self._write_text(output, "".join(parts) + text[start:])


class _JsonLines(Sheet):
    def _open(self, column: str) -> list[str]:
        self._text = read_verbatim(self.path, is_json=True)
        if self._text.lstrip().startswith("["):
            raise InputError(f"{self.path}: give one JSON object on each line, not an array")
        header, rows = open_table(self.path, bool)
        self._records = [cells for _, cells in rows]
        return header

    def _rows(self) -> Iterable[Sequence[Any]]:
        return self._records

    def _write(self, output: Path, names: Sequence[str], added: Added) -> None:
        lines = self._text.split("\n")
        filled = [i for i, line in enumerate(lines) if line.strip()]
        for i, new in zip(filled, added, strict=True):
            body, _, rest = lines[i].rpartition("}")
            more = json.dumps(dict(zip(names, new, strict=True)), ensure_ascii=False)[1:]
            lines[i] = body + ", " * (body.strip() != "{") + more + rest
        self._write_text(output, "\n".join(lines))


class _Excel(Sheet):
    def _open(self, column: str) -> list[str]:
        self._sheet = Worksheet.find(self.path, lambda cells: bool(columns_named(cells, column)))
        return self._sheet.header

    def _rows(self) -> Iterable[Sequence[Any]]:
        return self._sheet.rows()

    def _write(self, output: Path, names: Sequence[str], added: Added) -> None:
        self._sheet.write(output, [names, *added])


class _Parquet(Sheet):
    def _open(self, column: str) -> list[str]:
        return open_table(self.path, bool)[0]

    def _rows(self) -> Iterable[Sequence[Any]]:
        return (cells for _, cells in open_table(self.path, bool)[1])

    def _write(self, output: Path, names: Sequence[str], added: Added) -> None:
        import pyarrow.parquet

        rows = iter(added)
        with parquet_file(self.path, coerce_int96_timestamp_unit=self._time_unit()) as table:
            schema = table.schema_arrow
            for name in names:
                schema = schema.append(pyarrow.field(name, pyarrow.string()))
            with pyarrow.parquet.ParquetWriter(output, schema) as writer:
                for batch in table.iter_batches(1024):
                    new = map(pyarrow.array, zip(*islice(rows, len(batch)), strict=True))
                    writer.write_batch(pyarrow.record_batch([*batch.columns, *new], schema))

    def _time_unit(self) -> str:
        """For Spark's and Hive's timestamps. In nanoseconds, one past the year 2262 wraps around."""
        with (
            parquet_file(self.path) as fine,
            parquet_file(self.path, coerce_int96_timestamp_unit="us") as coarse,
        ):
            names = [c.path.partition(".")[0] for c in fine.schema if c.physical_type == "INT96"]
            wanted = coarse.read(names)
            return "ns" if fine.read(names).cast(wanted.schema, safe=False) == wanted else "us"
