"""From the images that a caller has in hand to the features that a model reads."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..data.pairs import NO_IMAGE
from ..support.errors import InputError
from ..translating.engine import Photo

if TYPE_CHECKING:
    from ..vision.extract import Extractor

# One picture for all sentences, or for each a picture or None. A picture is a path, a PIL image,
# or an array or tensor of pixels. Or else features: a matrix, or a pair (matrix, grid of patches).
Images: TypeAlias = Any
Features: TypeAlias = tuple[np.ndarray, Any]
Seen: TypeAlias = tuple[np.ndarray, np.ndarray, Any]


FEATURES = "features"  # among a photo's readings: a matrix, its row of it, and the grid


class Pictures:
    def __init__(self, name: str, origin: Mapping[str, Any] | None, device: torch.device) -> None:
        """`origin` says how the model's features are made. It is None if the model reads none."""
        self.name, self.origin, self.device = name, origin, device
        self._extractor: Extractor | None = None
        self._loading = threading.Lock()

    def photos(self, images: Images, count: int) -> list[Any]:
        """For each sentence a picture, a `Photo` that is nothing but features, or None."""
        origin = self.origin or {}
        if _is_matrix(images):
            images = images, None
        if _is_features(images, origin):
            if self.origin is None:
                raise InputError(
                    f"{self.name} takes no image features when it translates; leave them out"
                )
            _require_count(count, len(images[0]))
            matrix, grid = _checked(images[0], images[1], origin)
            return [Photo(None, {FEATURES: (matrix, row, grid)}) for row in range(count)]
        one = isinstance(images, str | PathLike | Image.Image) or getattr(images, "ndim", 0) == 3
        given = [images] * count if one or images is None else list(images)
        _require_count(count, len(given))
        return given

    def read(self, photos: Iterable[Photo]) -> None:
        """Gives each its features, if the model takes any."""
        new = [photo for photo in photos if FEATURES not in photo.readings]
        if new and self.origin is not None:
            matrix, grid = self._extract([photo.picture for photo in new])
            for row, photo in enumerate(new):
                photo.readings[FEATURES] = matrix, row, grid

    def _extract(self, pictures: list[Any]) -> Features:
        from ..vision.extract import Extractor  # torchvision takes a second to load

        with self._loading:
            if self._extractor is None:
                self._extractor = Extractor.for_model(self.origin or {}, self.device)
        return self._extractor.features(pictures)


def as_photos(pictures: Sequence[Any]) -> list[Photo | None]:
    """One for a picture that is given several times."""
    photos = {_key(p): p if isinstance(p, Photo) else Photo(p) for p in pictures if _key(p)}
    return [photos.get(_key(picture)) for picture in pictures]


def features_of(photos: Sequence[Photo | None], origin: Mapping[str, Any]) -> Seen:
    """The matrix, each sentence's row of it, and the grid, as `Pairs` takes them."""
    seen = [photo.readings.get(FEATURES) if photo else None for photo in photos]
    tables = {id(each[0]): (each[0], each[2]) for each in seen if each}
    starts = dict(
        zip(tables, accumulate((len(m) for m, _ in tables.values()), initial=0), strict=False)
    )
    rows = np.array(
        [starts[id(each[0])] + each[1] if each else NO_IMAGE for each in seen], np.int64
    )
    matrices, grids = zip(*tables.values() or [_nothing(origin)], strict=True)
    if len(matrices) == 1:  # a grid may lie on disk
        return matrices[0], rows, grids[0]
    return np.concatenate(matrices), rows, None if grids[0] is None else np.concatenate(grids)


def _key(image: Any) -> object:
    """Equal for one picture given twice, and false for none. To pandas, none is NaN."""
    if image is None or (isinstance(image, float) and math.isnan(image)):
        return None
    return fspath(image) if isinstance(image, str | PathLike) else id(image)


def _is_matrix(images: Images) -> bool:
    return isinstance(images, np.ndarray | Tensor) and images.ndim == 2


def _is_features(images: Images, origin: Mapping[str, Any]) -> bool:
    """Rather than two pictures, the first of which is grey."""
    if not (isinstance(images, tuple) and len(images) == 2 and _is_matrix(images[0])):
        return False
    return images[1] is None or images[0].shape[1] == origin.get("size")


def _require_count(sentences: int, images: int) -> None:
    if images != sentences:
        raise InputError(f"there are {sentences} sentences, but {images} images")


def _nothing(origin: Mapping[str, Any]) -> Features:
    side = origin.get("grid")
    grid = np.zeros((0, side**2, origin["patch_size"]), np.float16) if side else None
    return np.zeros((0, origin.get("size", 0)), np.float16), grid


def _checked(matrix: Any, grid: Any, origin: Mapping[str, Any]) -> Features:
    def check(array: Any, empty: np.ndarray, name: str) -> np.ndarray:
        shape = len(matrix), *empty.shape[1:]
        if isinstance(array, Tensor):
            array = array.detach().float().cpu().numpy()
        with np.errstate(over="ignore"):
            half = np.array(array, np.float16)
        if half.shape != shape or not np.isfinite(half).all():
            raise InputError(f"the {name} must be finite, with the shape {shape}")
        return half

    no_matrix, no_grid = _nothing(origin)
    if no_grid is None:
        return check(matrix, no_matrix, "features"), None
    if grid is None:
        raise InputError("this model reads patches too: give photos, or the pair (matrix, grid)")
    return check(matrix, no_matrix, "features"), check(grid, no_grid, "patches")
