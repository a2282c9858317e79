"""Texts' vectors, kept between runs in the user's cache folder. Only a hash of each text is stored.

SQLite sees to processes that write at once or are killed. Whatever goes wrong costs only time.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_64_digest

MOST = 200_000  # the latest so many are kept: 0.4 GB at a width of 768


class TextVectors:
    def __init__(self, maker: object) -> None:
        """The `repr` of `maker` says all that a vector depends on, besides its text."""
        self.maker = hashlib.sha256(repr(maker).encode()).digest()
        self.path = user_cache_path("vmmt") / "text_vectors.sqlite"

    def read(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Those that are there, in float16."""
        found = {}
        with suppress(sqlite3.Error, OSError), self._opened() as table:
            for text in texts:
                key = self._key(text)
                query = "SELECT vector, checksum FROM vectors WHERE key = ?"
                for vector, checksum in table.execute(query, [key]):
                    if isinstance(vector, bytes) and checksum == xxh3_64_digest(key + vector):
                        found[text] = np.frombuffer(vector, "<f2")
        return found

    def write(self, vectors: Mapping[str, np.ndarray]) -> None:
        rows = [(self._key(text), each.astype("<f2").tobytes()) for text, each in vectors.items()]
        with suppress(sqlite3.Error, OSError), self._opened() as table, table:
            table.executemany(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                [(key, vector, xxh3_64_digest(key + vector)) for key, vector in rows],
            )
            oldest = "SELECT max(rowid) - ? FROM vectors"
            table.execute(f"DELETE FROM vectors WHERE rowid <= ({oldest})", [MOST])

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(self.maker + text.encode(errors="surrogatepass")).digest()[:16]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """A damaged file is removed, and so starts again."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path)) as table:
                table.execute("PRAGMA synchronous = OFF")  # after a power cut, the checksums tell
                table.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector, checksum)"
                )
                yield table
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.path.unlink(missing_ok=True)
            raise
