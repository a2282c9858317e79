"""A dictionary's contents in the user's cache, so that its files are read once and not at each start."""

import pickle
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from ..support import cache

Value = TypeVar("Value")


class Shelf(Mapping[str, Value], Generic[Value]):
    """In the order in which it was written. Threads can share it."""

    def __init__(self, path: Path) -> None:
        address = f"{path.absolute().as_uri()}?immutable=1"
        # Since Python 3.12, threads that share a connection mix up its cached statements.
        shared = sqlite3.connect(address, check_same_thread=False, cached_statements=0, uri=True)
        self.ask = shared.execute

    def __getitem__(self, key: str) -> Value:
        if not (row := self.ask("SELECT value FROM shelf WHERE key = ?", [key]).fetchone()):
            raise KeyError(key)
        return pickle.loads(row[0])

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self.ask("SELECT key FROM shelf ORDER BY rowid").fetchall())

    def __len__(self) -> int:
        return self._size

    @cached_property
    def _size(self) -> int:
        return self.ask("SELECT max(rowid) FROM shelf").fetchone()[0] or 0


def shelved(read: Callable[..., Mapping[str, Value]], *sources: Path | str) -> Mapping[str, Value]:
    """What `read` makes of these. It is read again when a file among them changes, or its own code."""
    files = cache.versions(each for each in sources if isinstance(each, Path))
    key = (
        read.__module__,
        read.__name__,
        cache.code(read.__code__.co_filename, __file__),
        sources,
        files,
    )
    return cache.kept(key, lambda: read(*sources), _write, Shelf)


def _write(contents: Mapping[str, object], path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE shelf (key TEXT UNIQUE, value BLOB)")
        rows = ((key, pickle.dumps(value)) for key, value in contents.items())
        database.executemany("INSERT INTO shelf VALUES (?, ?)", rows)
        path.write_bytes(database.serialize())
