"""What vmmt translate reads: sentences, a chunk at a time, and the images that go with them."""

import gzip
import select
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from ..corpora.split import image_name
from ..support.errors import InputError
from ..support.files import decode, read_lines, split_lines
from ..text.characters import require_short, visible
from ..vision.finding import SUFFIXES, find_photos
from ..vision.photos import BadPhotos
from ..vision.ready_made import read_features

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


class GivenImages:
    def __init__(self, path: Path | None) -> None:
        self.path, self.partners = path, []
        self.photo: Path | None = None
        self.photos: list[Path | None] | None = None
        self.features: tuple[np.ndarray, Any] | None = None
        self.side = 0  # of the grid in `features`
        if path is None:
            return
        if path.suffix.lower() == ".npy":
            self.features = read_features(path, 0)
            self.partners = [Partner(path, len(self.features[0]), len(self.features[0]))]
        elif path.suffix.lower() in SUFFIXES:
            self.photo = find_photos(Path(), [name := str(path.absolute())]).get(name)
            if not self.photo:
                raise InputError(f"there is no photo {path}")
        else:
            self.photos = listed_photos(path, lines := read_lines(path), path.parent)
            self.partners = [Partner(path, len(lines), filled(lines))]

    def take(self, start: int, count: int, origin: Mapping[str, Any] | None) -> Any:
        """The images of some lines, for `Translator`. Blank lines may run on past the last image."""
        if self.photos is not None:
            photos = self.photos[start : start + count]
            return photos + [None] * (count - len(photos))
        if self.features is None or self.path is None:
            return self.photo
        if self.side != (side := (origin or {}).get("grid", 0)):
            self.features, self.side = read_features(self.path, side), side
        matrix, grid = self.features
        if not len(matrix):
            return None
        rows = np.arange(start, start + count).clip(max=len(matrix) - 1)
        return matrix[rows], None if grid is None else grid[rows]


def listed_photos(path: Path, lines: Sequence[str], folder: Path) -> list[Path | None]:
    """The photo that each line of the list at `path` names. All must be there, and readable."""
    names = [image_name(line) if visible(line) else "" for line in lines]
    found = find_photos(folder, names)
    for number, name in enumerate(names, 1):
        if name and name not in found:
            raise InputError(
                f"{path}, line {number}: there is no {folder / name}; paths start from {folder}/"
            )
    if error := BadPhotos.among(dict.fromkeys(found.values())):
        raise error
    return [found.get(name) for name in names]
