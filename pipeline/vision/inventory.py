"""Which sentences have an image, and which files hold those images."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ..support.files import read_json, write_json
from .photos import find_photos
from .ready_made import ready_made_files


@dataclass(frozen=True)
class Inventory:
    """It changes only when the images of its own splits do, so features can depend on it alone."""

    lists: dict[str, list[str]]  # by split: each sentence's image name, or ""
    photos: dict[str, dict[str, str]]  # by image name: the file's `path` and `sha256`
    ready_made: dict[str, dict[str, str]]  # the same by split, where there is no photo at all

    @classmethod
    def take(cls, lists: Mapping[str, list[str]], folder: Path) -> Self:
        photos = find_photos(folder, (name for names in lists.values() for name in names))
        files = {} if photos else ready_made_files(folder)
        return cls(
            dict(lists),
            {name: _identity(path) for name, path in photos.items()},
            {split: _identity(path) for split, path in files.items() if split in lists},
        )

    def has_image(self, split: str) -> list[bool]:
        whole = (names for part, names in self.lists.items() if part in self.ready_made)
        known = set(self.photos).union(*whole) - {""}
        return [name in known for name in self.lists[split]]

    def photo(self, name: str) -> Path | None:
        return Path(self.photos[name]["path"]) if name in self.photos else None

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_json(path))


def _identity(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return {"path": path.as_posix(), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
