"""Adds columns to a table, and leaves all that it held as it was."""

import codecs
import csv
import io
import json
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..corpora.delimited import parse_delimited
from ..corpora.records import DELIMITED, FORMATS, JSON, format_of, open_table
from ..support.errors import InputError, suggestion
from ..support.files import read_text

FORMULA = ("=", "+", "-", "@")  # a spreadsheet computes a cell that starts with one of these

Added = Iterator[Sequence[str]]  # the new cells of each row


class Sheet:
    def __init__(self, path: Path, columns: list[str]) -> None:
        """`cells` gets these columns of each row."""
        self.path, self.columns, self.kind = path, columns, format_of(path)
        if self.kind not in FORMATS or path.suffix == ".gz":
            raise InputError(f"{path}: a table's name must end in one of {', '.join(FORMATS)}")
        if self.kind in JSON and read_text(path, is_json=True).lstrip().startswith("["):
            raise InputError(f"{path}: give one JSON object on each line, not an array")
        self.is_header = lambda cells: columns[0] in map(str.strip, cells)
        header, rows = open_table(path, self.is_header)
        self.header = [name.strip() for name in header]
        for name in columns:
            if name not in self.header:
                advice = suggestion(name, self.header) if header else "it needs a header"
                raise InputError(f"{path} has no column {name!r}; {advice}")
        places = list(map(self.header.index, columns))
        self.cells = [[row[i] if i < len(row) else None for i in places] for _, row in rows]

    def write(self, output: Path, names: Sequence[str], added: Added, scratch: Path) -> None:
        """A name that the table has already gets a number. `scratch` lies beside the output."""
        taken = set(self.header)
        names = [
            next(
                new
                for new in (name, *(f"{name}_{i}" for i in range(2, len(taken) + 3)))
                if new not in taken
            )
            for name in names
        ]
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            partial = Path(folder, output.name)
            if self.kind in DELIMITED:
                self._delimited(partial, names, added)
            elif self.kind in JSON:
                self._json(partial, names, added)
            else:
                self._parquet(partial, names, added)
            partial.replace(output)

    def _delimited(self, output: Path, names: Sequence[str], added: Added) -> None:
        table, text = parse_delimited(self.path, self.is_header), read_text(self.path)
        ending = "\n" if "\n" in text.rstrip() else "\r" if "\r" in text.rstrip() else "\n"
        lines = text.split(ending)

        def extend(start: int, cells: list[str], new: Sequence[str]) -> None:
            new = [*[""] * (len(table.header) - len(cells)), *new]
            if table.quoted:
                csv.writer(row := io.StringIO(), delimiter=table.delimiter).writerow(["", *new])
                more = row.getvalue().removesuffix("\r\n")
            else:
                more = table.delimiter.join(["", *new])
            last = start - 1 + sum(cell.count("\n") for cell in cells)
            body = lines[last].rstrip("\r")
            lines[last] = body + more + lines[last][len(body) :]

        extend(table.header_line, table.header, names)
        for (start, cells), new in zip(table.rows, added, strict=True):
            extend(start, cells, ["'" * cell.startswith(FORMULA) + cell for cell in new])
        with self.path.open("rb") as file:
            marked = file.read(3) == codecs.BOM_UTF8  # without it, Excel takes another encoding
        output.write_bytes(ending.join(lines).encode("utf-8-sig" if marked else "utf-8"))

    def _json(self, output: Path, names: Sequence[str], added: Added) -> None:
        lines = read_text(self.path, is_json=True).split("\n")
        filled = [i for i, line in enumerate(lines) if line.strip()]
        for i, new in zip(filled, added, strict=True):
            body, _, rest = lines[i].rpartition("}")
            more = json.dumps(dict(zip(names, new, strict=True)), ensure_ascii=False)[1:]
            lines[i] = body + ", " * (body.strip() != "{") + more + rest
        output.write_bytes("\n".join(lines).encode())

    def _parquet(self, output: Path, names: Sequence[str], added: Added) -> None:
        import pyarrow.parquet

        table = pyarrow.parquet.ParquetFile(self.path)
        schema = table.schema_arrow
        for name in names:
            schema = schema.append(pyarrow.field(name, pyarrow.string()))
        with pyarrow.parquet.ParquetWriter(output, schema) as writer:
            for batch in table.iter_batches(1024):
                new = map(pyarrow.array, zip(*islice(added, len(batch)), strict=True))
                writer.write_batch(pyarrow.record_batch([*batch.columns, *new], schema))
