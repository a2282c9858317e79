"""What --images names: one photo, a list of photos, or a file of features."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..corpora.aligned import image_name
from ..support.errors import InputError
from ..support.files import read_lines
from ..text.characters import visible
from ..vision.finding import SUFFIXES, find_photos
from ..vision.photos import BadPhotos
from ..vision.ready_made import read_features
from .stream import Partner, filled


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

    def take(self, start: int, count: int, origin: Mapping[str, Any]) -> Any:
        """The images of some lines, for `Translator`. Blank lines may run on past the last image."""
        if self.photos is not None:
            photos = self.photos[start : start + count]
            return photos + [None] * (count - len(photos))
        if self.features is None or self.path is None:
            return self.photo
        if self.side != (side := origin.get("grid", 0)):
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
