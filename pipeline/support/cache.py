"""What is slow to work out and never changes, kept in the user's cache folder.

A file appears whole or not at all, ends in its checksum, and is never written to again. So
processes need no lock, and one that is killed leaves nothing that another would use.
"""

import hashlib
import json
import mmap
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path
from xxhash import xxh3_128_digest

from .files import staged

T = TypeVar("T")
ROOM = 4 * 2**30  # bytes; beyond it, what was used longest ago goes
LEAST = 2**20  # what a file counts as, so that their number has a bound too
ABANDONED = 3600  # seconds after which a draft's writer is taken to be dead
SEAL = 16  # bytes

_writing = threading.Lock()  # a process has one name for its draft


def folder() -> Path:
    return user_cache_path("vmmt") / "prepared"


def kept(
    key: object,
    make: Callable[[], T],
    write: Callable[[T, Path], object],
    read: Callable[[Path], T],
) -> T:
    """What `make` gives, which the `repr` of `key` must determine. `read` must ignore the seal.

    Where the folder cannot be written, it is made each time.
    """
    path = folder() / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    with suppress(OSError, ValueError):  # it is missing or empty, or has just been removed
        if _is_intact(path):
            with suppress(OSError):
                os.utime(path)
            return read(path)
    value = make()
    with suppress(OSError, RuntimeError), _writing:  # torch reports a full disk as the second
        with staged(path) as draft:
            write(value, draft)
            with draft.open("r+b") as file:
                seal = xxh3_128_digest(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
                file.seek(0, os.SEEK_END)
                file.write(seal)
        _make_room(path)
    return value


def remembered(key: object, make: Callable[[], Any]) -> Any:
    """The same for what JSON can hold."""
    return kept(
        key,
        make,
        lambda value, path: path.write_text(json.dumps(value), "ascii"),
        lambda path: json.loads(path.read_bytes()[:-SEAL]),
    )


def versions(paths: Iterable[Path]) -> list[tuple[object, ...]]:
    """For a key: it changes when any of the files is written to or replaced."""
    found = ((path.resolve(), path.stat()) for path in sorted(paths))
    return [(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in found]


def code(*files: Path | str) -> bytes:
    """For a key: the source that makes the value, which a workspace may have changed."""
    return xxh3_128_digest(b"".join(Path(file).read_bytes() for file in files))


def _is_intact(path: Path) -> bool:
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return xxh3_128_digest(data[:-SEAL]) == data[-SEAL:]


def _make_room(newest: Path) -> None:
    used, files = 0, [(path.stat(), path) for path in newest.parent.iterdir()]
    for status, path in sorted(files, key=lambda pair: -pair[0].st_mtime):
        if path.suffix == ".partial":
            spare = status.st_mtime < time.time() - ABANDONED
        else:
            spare = (used := used + max(status.st_size, LEAST)) > ROOM and path != newest
        if spare:
            path.unlink(missing_ok=True)
