"""Work in progress, kept outside DVC's outputs so that a killed stage can continue."""

import hashlib
import io
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .files import flatten, read_json, write_bytes, write_json
from .progress import progress

T = TypeVar("T")
PACKAGE = Path(__file__).parents[1]


def digest(paths: Iterable[Path]) -> str:
    """A fingerprint of the contents of files and folders."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and "__pycache__" not in file.parts:
                total.update(hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()


class Resume:
    """A folder that is kept for as long as the settings, data and code that filled it stay the same.

    `code` names the parts of this package that do the work.
    """

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], data: Iterable[Path], code: Iterable[str]
    ) -> None:
        self.folder = folder
        now = {key: repr(value) for key, value in flatten(settings).items()}
        now |= {"the data": digest(data), "the code": digest(PACKAGE / part for part in code)}
        record = folder / "fingerprint.json"
        before = read_json(record) if record.exists() else now
        if changed := [key for key in now | before if now.get(key) != before.get(key)]:
            print(f"starting clean: {', '.join(changed)} changed since the interrupted run")
            self.finish()
        write_json(record, now)

    def chunks(
        self,
        items: Sequence[T],
        size: int,
        work: Callable[[Sequence[T]], np.ndarray],
        description: str,
    ) -> Iterator[np.ndarray]:
        """`work` on each run of `size` items, without repeating what an earlier attempt finished."""
        if done := len(list(self.folder.glob("[0-9]*.npy"))):
            print(f"resuming after {min(done * size, len(items))} of {len(items)}")
        for start in progress(range(0, len(items), size), description):
            saved = self.folder / f"{start}.npy"
            if not saved.exists():
                np.save(data := io.BytesIO(), work(items[start : start + size]))
                write_bytes(saved, data.getvalue())
            yield np.load(saved)

    def finish(self) -> None:
        shutil.rmtree(self.folder)
