"""Work in progress, kept outside DVC's outputs so that a killed stage can continue."""

import hashlib
import io
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .files import flatten, parse_json, write_bytes
from .progress import progress

T = TypeVar("T")


def sealed(data: bytes) -> bytes:
    """With its SHA-256 at the end, where loaders of arrays and of libraries do not look."""
    return data + hashlib.sha256(data).digest()


def is_intact(data: bytes) -> bool:
    return sealed(data[:-32]) == data


def write_sealed(path: Path, data: bytes) -> None:
    write_bytes(path, sealed(data))


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` wrote; None if the file is missing, or fails its checksum."""
    if not path.exists():
        return None
    data = path.read_bytes()
    if not is_intact(data):
        print(f"starting clean: {path} is damaged, so its work is done again")
        return None
    return data[:-32]


class Resume:
    """A folder that is kept for as long as the settings and the data that filled it stay the same."""

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], data: Iterable[Path] = ()
    ) -> None:
        self.folder, record = folder, folder / "fingerprint"
        now = {key: repr(value) for key, value in flatten(settings).items()}
        now["the data"] = digest(data)
        if saved := read_sealed(record):
            before = parse_json(saved, record)
            if changed := [key for key in now | before if now.get(key) != before.get(key)]:
                print(f"starting clean: {', '.join(changed)} changed since the interrupted run")
                self.finish()
        elif folder.exists():
            self.finish()
        write_sealed(record, json.dumps(now).encode())

    def chunks(
        self,
        items: Sequence[T],
        size: int,
        work: Callable[[Sequence[T]], np.ndarray],
        description: str,
    ) -> Iterator[np.ndarray]:
        """`work` on each run of `size` items, without repeating what an earlier attempt finished."""
        if done := len(list(self.folder.glob("*.chunk"))):
            print(f"resuming after {min(done * size, len(items))} of {len(items)}")
        for start in progress(range(0, len(items), size), description):
            path = self.folder / f"{start}.chunk"
            if read_sealed(path) is None:
                self.keep(str(start), work(items[start : start + size]))
            yield np.load(path)

    def keep(self, name: str, array: np.ndarray) -> Path:
        np.save(data := io.BytesIO(), array)
        write_sealed(path := self.folder / f"{name}.chunk", data.getvalue())
        return path

    def kept(self) -> list[Path]:
        """The files of the arrays that are whole."""
        return [path for path in sorted(self.folder.glob("*.chunk")) if read_sealed(path)]

    def finish(self) -> None:
        shutil.rmtree(self.folder)


def digest(paths: Iterable[Path]) -> str:
    """A folder counts with all its files, and with their names within it."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                total.update(file.relative_to(path).as_posix().encode(errors="replace"))
                with file.open("rb") as opened:
                    total.update(hashlib.file_digest(opened, "sha256").digest())
    return total.hexdigest()
