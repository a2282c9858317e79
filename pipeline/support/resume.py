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
from .fingerprint import digest
from .progress import progress

T = TypeVar("T")


def write_sealed(path: Path, data: bytes) -> None:
    write_bytes(path, hashlib.sha256(data).digest() + data)


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` wrote; None if the file is missing, or fails its checksum."""
    if not path.exists():
        return None
    data = path.read_bytes()
    if hashlib.sha256(data[32:]).digest() != data[:32]:
        print(f"starting clean: {path} is damaged, so its work is done again")
        return None
    return data[32:]


class Resume:
    """A folder that is kept for as long as the settings and the data that filled it stay the same."""

    def __init__(self, folder: Path, settings: Mapping[str, Any], data: Iterable[Path]) -> None:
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
            if (data := read_sealed(path)) is None:
                np.save(buffer := io.BytesIO(), work(items[start : start + size]))
                write_sealed(path, data := buffer.getvalue())
            yield np.load(io.BytesIO(data))

    def finish(self) -> None:
        shutil.rmtree(self.folder)
