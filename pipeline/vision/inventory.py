"""Which sentences have an image, and which files hold those images."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ..support.errors import InputError
from ..support.files import read_json, write_json
from .finding import find_photos
from .photos import BadPhotos, read_header
from .ready_made import ready_made_files


@dataclass(frozen=True)
class Inventory:
    """It changes only when the images of its own splits do, so features can depend on it alone."""

    lists: dict[str, list[str]]  # by split: each sentence's image name, or ""
    photos: dict[str, dict[str, str]]  # by image name: the file's `path` and `sha256`
    ready_made: dict[str, list[dict[str, str]]]  # the same for each split's .npy files, if no photo

    @classmethod
    def take(cls, lists: Mapping[str, list[str]], folder: Path) -> Self:
        photos = find_photos(folder, (name for names in lists.values() for name in names))
        return cls.of(lists, photos, {} if photos else ready_made_files(folder))

    @classmethod
    def of(
        cls,
        lists: Mapping[str, list[str]],
        photos: Mapping[str, Path],
        ready_made: Mapping[str, list[Path]],
    ) -> Self:
        _require_images(dict.fromkeys(photos.values()))
        return cls(
            dict(lists),
            {name: _identity(path) for name, path in photos.items()},
            {name: list(map(_identity, ready_made[name])) for name in lists if name in ready_made},
        )

    def has_image(self, split: str) -> list[bool]:
        whole = (names for part, names in self.lists.items() if part in self.ready_made)
        known = set(self.photos).union(*whole) - {""}
        return [name in known for name in self.lists[split]]

    def photo(self, name: str) -> Path | None:
        return Path(self.photos[name]["path"]) if name in self.photos else None

    def ready_made_paths(self) -> dict[str, list[Path]]:
        return {split: [Path(f["path"]) for f in files] for split, files in self.ready_made.items()}

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_json(path))


def _require_images(paths: Collection[Path]) -> None:
    """Headers are quick to read. Only if one is bad are all photos decoded, to name every bad one."""
    try:
        for path in paths:
            with path.open("rb") as file:
                read_header(file)
    except Exception:  # each decoder has its own kinds
        if error := BadPhotos.among(paths):
            raise error from None


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from None


def _identity(path: Path) -> dict[str, str]:
    try:
        return {"path": path.as_posix().encode().decode(), "sha256": checksum(path)}
    except UnicodeError:
        raise InputError(f"{path.as_posix()!a}: the name is not UTF-8; rename it") from None
