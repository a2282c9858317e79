"""Reading text as users save it, and writing outputs whole or not at all."""

import gzip
import json
import os
import re
import shutil
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError

# docs/formats.md states these limits.
LONGEST_LINE = 2**20  # bytes
MOST_EXPANSION = 50  # text packs to a third or a tenth
ALWAYS_UNPACKED = 8 * 2**20  # bytes
DEEPEST = 50  # levels of JSON

SEGMENT = re.compile(r"<seg[ >]", re.IGNORECASE)
BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]++|\\.)*+"?')


def decode(data: bytes | bytearray, name: object) -> str:
    """UTF-8 text in composed form, without a byte-order mark."""
    return unicodedata.normalize("NFC", _verbatim(data, name))


def _verbatim(data: bytes | bytearray, name: object) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: holds a zero byte; save the file as UTF-8 text")
    return text


def split_lines(text: str, name: object) -> list[str]:
    """Only a line feed ends a line. Any other white space becomes one plain space."""
    if "\r" in text.rstrip() and "\n" not in text.rstrip():
        raise InputError(f"{name}: lines end in CR alone; save the file with LF or CRLF")
    lines = text.removesuffix("\n").split("\n") if text else []
    return [" ".join(line.split()) for line in lines]


def read_lines(path: Path) -> list[str]:
    return split_lines(read_text(path), path)


def read_text(path: Path, is_json: bool = False) -> str:
    return unicodedata.normalize("NFC", read_verbatim(path, is_json))


def read_verbatim(path: Path, is_json: bool = False) -> str:
    """Each character as it is stored, but for a byte-order mark at the start.

    JSON may be one long line, so there the limit holds from one quotation mark to the next.
    """
    data, unbroken = bytearray(), 0
    for block in blocks(path):
        pieces = re.split(b'[\r\n"]' if is_json else b"[\r\n]", block)
        if unbroken + len(pieces[0]) > LONGEST_LINE:
            line = data.count(b"\n") + 1
            raise InputError(f"{path}, line {line}: over the limit of 1 MiB for a line")
        unbroken = len(pieces[-1]) + (unbroken if len(pieces) == 1 else 0)
        data += block
    return _verbatim(data, path)


def blocks(path: Path) -> Iterator[bytes]:
    """A file's content, unpacked if its name ends in .gz."""
    try:
        with path.open("rb") as stored:
            file = gzip.GzipFile(fileobj=stored) if path.suffix == ".gz" else stored
            while block := file.read(LONGEST_LINE):
                if file is not stored:
                    require_expansion(file.tell(), stored.tell(), path)
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None


def require_expansion(unpacked: int, packed: int, path: Path) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
        raise InputError(
            f"{path} expands more than {MOST_EXPANSION} times, which is over the limit; "
            "if it is sound, store it without compression"
        )


def require_untagged(lines: Iterable[str], name: object) -> None:
    for number, line in enumerate(lines, 1):
        if line.startswith("<") and SEGMENT.match(line):
            raise InputError(f"{name}, line {number}: text in <seg> tags; give the bare sentences")


def require_aligned(files: Mapping[Any, Sized]) -> None:
    if len({len(lines) for lines in files.values()}) > 1:
        counts = ", ".join(f"{name} has {len(lines)}" for name, lines in files.items())
        raise InputError(f"these must have the same number of lines: {counts}")


def read_together(paths: Iterable[Path], sparse: Collection[Path] = ()) -> dict[Path, list[str]]:
    """Files whose lines belong together, without the blank lines at their ends.

    In the `sparse` ones, such as a list of photos, a blank line is an entry wherever one is due.
    """
    files = {path: read_lines(path) for path in paths}
    due = max((_filled(lines) for path, lines in files.items() if path not in sparse), default=0)
    for path, lines in files.items():
        require_untagged(lines, path)
        del lines[max(_filled(lines), due if path in sparse else 0) :]
    require_aligned(files)
    return files


def _filled(lines: list[str]) -> int:
    """The number of the last line that holds more than spaces and zero-width characters."""
    for number in range(len(lines), 0, -1):
        if any(unicodedata.category(c) not in ("Zs", "Cf", "Cc") for c in lines[number - 1]):
            return number
    return 0


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    """Libraries are best given memory to write to, since each fails on a full disk in its own way."""
    with staged(path) as draft:
        draft.write_bytes(data)


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """None of the files is replaced until all are written."""
    with ExitStack() as drafts:
        for name, data in files.items():
            drafts.enter_context(staged(folder / name)).write_bytes(data)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def require_shallow(text: str, name: object) -> None:
    depth = 0
    for token in BRACKET_OR_STRING.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > DEEPEST:
            raise InputError(f"{name}: JSON nested deeper than the limit of {DEEPEST} levels")


def parse_json(text: str | bytes, name: object) -> Any:
    require_shallow(text if isinstance(text, str) else text.decode("latin-1"), name)
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{name}: damaged JSON ({error})") from None


def read_json(path: Path) -> Any:
    return parse_json(path.read_bytes(), path)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} -> {"a.b": 1}"""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= (
            flatten(value, f"{prefix}{key}.")
            if isinstance(value, Mapping)
            else {prefix + key: value}
        )
    return flat


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A name to write a file or folder under. It takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield draft
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)  # a full disk is reported without one
        raise
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
