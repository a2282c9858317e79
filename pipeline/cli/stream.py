"""Reads sentences a chunk at a time, so that translations can start before the input ends."""

import gzip
import select
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, cast

from ..support.errors import InputError
from ..support.files import decode, split_lines
from ..text.characters import visible
from ..text.limits import require_short

PATIENCE = 0.05  # seconds that a complete line waits for others to share its batch


class Chunk(NamedTuple):
    start: int  # the number of lines before it
    lines: list[str]
    last: bool

    @property
    def end(self) -> int:
        return self.start + len(self.lines)


class Partner(NamedTuple):
    """A file with an entry for each sentence. Blank lines at the end of either need no partner."""

    path: Path
    entries: int
    filled: int  # the number of its last entry that is not blank
    of_text: bool = False  # then it ends where the sentences do, or one of them has a header


def filled(lines: Sequence[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if visible(lines[number - 1])), 0)


@contextmanager
def opened(path: Path | None) -> Iterator[BufferedIOBase]:
    """Standard input, if there is no path."""
    if path is None:
        yield cast(BufferedIOBase, sys.stdin.buffer)
        return
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None


def read_checked(
    file: BufferedIOBase, name: object, partners: Sequence[Partner], size: int
) -> tuple[Iterator[Chunk], int | None]:
    """Chunks of about `size` bytes, and the number of lines.

    A file is checked whole beforehand. A pipe is checked as it is read, and has no number.
    """
    total = None
    if file.seekable():
        position = file.tell()
        total = max(chunk.end for chunk in _matched(_chunks(file, name, size), name, partners))
        file.seek(position)
    return _matched(_chunks(file, name, size), name, partners), total


def _chunks(file: BufferedIOBase, name: object, size: int) -> Iterator[Chunk]:
    start, data, last = 0, b"", False
    while not last:
        data, last = _read_on(file, data, size)
        cut = len(data) if last else data.rfind(b"\n") + 1
        if not (cut or last):
            split_lines(text := data.decode(errors="replace"), name)  # names CR as the cause
            require_short([""] * start + [text], name)
        lines = _lines(data[:cut], start, name)
        yield Chunk(start, lines, last)
        start, data = start + len(lines), data[cut:]


def _read_on(file: BufferedIOBase, data: bytes, size: int) -> tuple[bytes, bool]:
    """Up to a chunk, or what a pipe has ready once a line is complete; and whether that is all."""
    deadline = None
    while len(data) < size:
        if deadline and not select.select([file], [], [], max(deadline - time.monotonic(), 0))[0]:
            break
        if not (block := file.read1(size)):
            return data, True
        data += block
        if not deadline and b"\n" in block and not file.seekable():
            deadline = time.monotonic() + PATIENCE
    return data, False


def _lines(data: bytes, start: int, name: object) -> list[str]:
    def parse(skipped: int) -> list[str]:
        lines = split_lines(decode(b"\n" * skipped + data, name), name)
        require_short(lines, name)
        return lines[skipped:]

    try:
        return parse(min(start, 1))
    except InputError:
        return parse(start)  # fails again, with the line's number in the whole input


def _matched(chunks: Iterable[Chunk], name: object, partners: Sequence[Partner]) -> Iterator[Chunk]:
    due = 0  # the number of the last sentence that is not blank
    for chunk in chunks:
        due = chunk.start + count if (count := filled(chunk.lines)) else due
        for path, entries, needed, of_text in partners:
            ours = due if due and (of_text or due > entries) else chunk.end
            if due > entries or (chunk.last and needed > ours):
                theirs = max(needed, entries if due > entries else 0)
                raise InputError(
                    f"line {min(ours, theirs) + 1} has no partner; these must have the same number "
                    f"of lines: {name} has {'' if chunk.last else 'at least '}{ours}, "
                    f"{path} has {theirs}"
                )
        yield chunk
