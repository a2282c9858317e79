"""Features extracted so far, kept by the content of each photo so that a stopped stage continues."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..support.files import write_bytes, write_json
from .grid import Grid


class Chunks:
    """A folder of .npy files of records (photo, pooled, patches), each named by its own checksum."""

    def __init__(self, folder: Path, recipe: Mapping[str, Any]) -> None:
        """Work that was done by another `recipe` is discarded."""
        self.folder = folder
        self._places: dict[str, tuple[Path, int]] = {}
        self._open = lru_cache(16)(partial(np.load, mmap_mode="r"))
        record = folder / "recipe.json"
        try:
            before = json.loads(record.read_bytes())
        except (FileNotFoundError, ValueError):
            before = {}
        if changed := [key for key in recipe if recipe[key] != before.get(key)]:
            if before:
                print(f"starting clean: {', '.join(changed)} changed since the interrupted run")
            elif any(folder.glob("*.npy")):
                print(f"starting clean: {record} is missing or damaged")
            for path in folder.glob("*.npy"):
                path.unlink()
            write_json(record, dict(recipe))
        for path in sorted(folder.glob("*.npy")):
            if hashlib.sha256(path.read_bytes()).hexdigest() == path.stem:
                self._index(path)
            else:
                print(f"{path} is damaged (its checksum is wrong); extracting its photos again")
                path.unlink()

    def __contains__(self, photo: str) -> bool:
        return photo in self._places

    def add(self, photos: Sequence[str], pooled: np.ndarray, patches: np.ndarray | None) -> None:
        columns = {"photo": np.array(photos, "S"), "pooled": pooled}
        columns |= {} if patches is None else {"patches": patches}
        records = np.empty(len(photos), [(k, v.dtype, v.shape[1:]) for k, v in columns.items()])
        for name, column in columns.items():
            records[name] = column
        np.save(data := io.BytesIO(), records)
        path = self.folder / f"{hashlib.sha256(data.getbuffer()).hexdigest()}.npy"
        write_bytes(path, data.getvalue())
        self._index(path)

    def gather(self, photos: Sequence[str]) -> tuple[np.ndarray, Grid | None]:
        """The pooled vectors, and the patches, which stay in the folder until they are read."""

        def read(column: str, row: int) -> np.ndarray:
            path, place = self._places[photos[row]]
            return np.array(self._open(path)[column][place])

        pooled = np.stack([read("pooled", row) for row in range(len(photos))])
        if "patches" not in self._open(self._places[photos[0]][0]).dtype.names:
            return pooled, None
        return pooled, Grid((len(photos), *read("patches", 0).shape), partial(read, "patches"))

    def _index(self, path: Path) -> None:
        for place, photo in enumerate(self._open(path)["photo"]):
            self._places[photo.decode()] = path, place
