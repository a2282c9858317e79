"""A table in any of its formats, as a header and rows of cells."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ..support.errors import InputError
from ..support.files import blocks, read_verbatim, require_expansion, require_shallow, write_bytes
from ..text.characters import visible
from .delimited import IsHeader, read_delimited

DELIMITED, JSON, PARQUET = (
    (".csv", ".tsv", ".tab", ".txt"),
    (".jsonl", ".ndjson", ".json"),
    (".parquet",),
)
FORMATS = (*DELIMITED, *JSON, *PARQUET)

Rows = Iterable[tuple[str, Sequence[Any]]]  # where each is, and its cells; ... for a missing one


class Unread(NamedTuple):
    """Stands for a Parquet cell that is of no use here, and that Python may have no value for."""

    kind: str


def format_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix.lower()


def open_table(path: Path, is_header: IsHeader) -> tuple[list[str], Rows]:
    if format_of(path) in PARQUET:
        return _parquet(path)
    if format_of(path) in JSON:
        return _json(path)
    header, rows = read_delimited(path, is_header)
    return header, ((f"{path}, line {row.line}", row.cells) for row in rows)


def columns_named(header: Sequence[str], name: str) -> list[int]:
    """The columns with that name, or else the nested ones whose name ends so, as translation.en."""
    names, name = [visible(cell).casefold() for cell in header], visible(name).casefold()
    exact = [i for i, cell in enumerate(names) if cell == name]
    return exact or [i for i, cell in enumerate(names) if cell.endswith(f".{name}")]


def kind_of(cell: object) -> str:
    return cell.kind if isinstance(cell, Unread) else type(cell).__name__


def image_in(cell: object) -> object:
    """Hugging Face stores an image as {bytes, path}."""
    return cell.get("bytes") or cell.get("path") if isinstance(cell, dict) else cell


def unpack_image(data: bytes, folder: Path) -> str | None:
    """Names the file by its content, so that its captions share it. None if it is no image."""
    try:
        kind = Image.open(io.BytesIO(data)).format
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    name = f"{hashlib.sha256(data).hexdigest()[:20]}.{str(kind).lower().replace('mpo', 'jpeg')}"
    if not (folder / name).exists():
        write_bytes(folder / name, data)
    return name


@contextmanager
def parquet_file(path: Path, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        packed = path.suffix == ".gz"
        with io.BytesIO(b"".join(blocks(path))) if packed else path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file, **options)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            require_expansion(sum(g.total_byte_size for g in groups), path.stat().st_size, path)
            yield table
    except (pyarrow.ArrowException, OSError, EOFError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:  # the system's, such as a full disk
            raise
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None


def _parquet(path: Path) -> tuple[list[str], Rows]:
    """A few rows at a time, since they may hold gigabytes of images."""

    def rows() -> Iterator[Sequence[Any]]:
        with parquet_file(path) as table:
            for batch in table.iter_batches(256):
                columns = _leaves(batch.schema.names, batch.columns)
                yield from zip(*(_cells(column) for _, column in columns), strict=True)

    with parquet_file(path) as table:
        empty = table.schema_arrow.empty_table()
    header = [name for name, _ in _leaves(empty.column_names, empty.columns)]
    return header, ((f"{path}, row {number}", row) for number, row in enumerate(rows(), 1))


def _leaves(names: Sequence[str], columns: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Arrow's columns, named as `_flat` names those of JSON."""
    import pyarrow

    for name, column in zip(names, columns, strict=True):
        fields = [f.name for f in column.type] if pyarrow.types.is_struct(column.type) else []
        if fields and "bytes" not in fields:
            yield from _leaves([f"{name}.{field}" for field in fields], column.flatten())
        else:
            yield name, column


def _cells(column: Any) -> list[Any]:
    """Only text, numbers and images are converted: a timestamp may lie beyond Python's year 9999."""
    from pyarrow import BaseExtensionType, types

    kind = column.type
    if isinstance(kind, BaseExtensionType):
        return _cells(column.storage)
    if types.is_struct(kind):
        fields = {f.name: _cells(c) for f, c in zip(kind, column.flatten(), strict=True)}
        return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    if types.is_temporal(kind) or types.is_nested(kind):
        unread = Unread(str(kind).partition("<")[0])
        return [unread if valid else None for valid in column.is_valid().to_pylist()]
    return column.to_pylist()


def _json(path: Path) -> tuple[list[str], Rows]:
    """An object on each line, or one array of objects. Numbers stay as they are spelt."""
    text = read_verbatim(path, is_json=True)
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)

    def parse(part: str, line: int = 1) -> Any:
        require_shallow(part, f"{path}, line {line}")
        try:
            return decoder.decode(part)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {line + error.lineno - 1}: damaged JSON ({error.msg}); "
                "give one object on each line, or one array of objects"
            ) from None

    if text.lstrip().startswith("["):
        records = {f"{path}, row {i}": record for i, record in enumerate(parse(text), 1)}
    else:
        lines = enumerate(text.split("\n"), 1)
        records = {f"{path}, line {i}": parse(line, i) for i, line in lines if line.strip()}
    for place, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{place}: not a JSON object")
        records[place] = _flat(record)
    header = list(dict.fromkeys(chain.from_iterable(records.values())))
    return header, (
        (place, [row.get(name, ...) for name in header]) for place, row in records.items()
    )


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"translation": {"en": …}} has the column translation.en. An embedded image stays whole."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        nested = isinstance(value, dict) and value and "bytes" not in value
        flat |= _flat(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat
