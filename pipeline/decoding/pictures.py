"""From the images that a caller has in hand to the features that a model reads."""

import math
import threading
from collections.abc import Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..data.pairs import NO_IMAGE
from ..models.stored import TrainedModel
from ..support.errors import InputError

if TYPE_CHECKING:
    from ..vision.extract import Extractor

# One picture for all sentences, or for each a picture or None. A picture is a path, a PIL image,
# or an array or tensor of pixels. Or else features: a matrix, or a pair (matrix, grid of patches).
Images: TypeAlias = Any
Features: TypeAlias = tuple[np.ndarray, Any]
Seen: TypeAlias = tuple[np.ndarray, np.ndarray, Any]


class Pictures:
    def __init__(self, model: TrainedModel, device: torch.device) -> None:
        self.model, self.device = model, device
        self._extractor: Extractor | None = None
        self._loading = threading.Lock()

    def __call__(self, images: Images, count: int) -> Seen:
        """The matrix, each sentence's row of it, and the grid, as `Pairs` takes them."""
        origin = self.model.features
        if images is not None and not self.model.system.needs_image_at_test:
            raise InputError(
                f"{self.model.run.system} takes no image features when it translates; leave them out"
            )
        if _is_matrix(images):
            images = images, None
        if _is_features(images, origin):
            _require_count(count, len(images[0]))
            matrix, grid = _checked(images[0], images[1], origin)
            return matrix, np.arange(count), grid
        given = each_photo(images, count)
        keys = list(map(_key, given))
        distinct = {key: image for key, image in zip(keys, given, strict=True) if key}
        index = {key: row for row, key in enumerate(distinct)}
        matrix, grid = self._extract(list(distinct.values())) if distinct else _nothing(origin)
        return matrix, np.array([index.get(key, NO_IMAGE) for key in keys], np.int64), grid

    def _extract(self, pictures: list[Any]) -> Features:
        from ..vision.extract import Extractor  # torchvision takes a second to load

        with self._loading:
            if self._extractor is None:
                self._extractor = Extractor.for_model(self.model.features, self.device)
        return self._extractor.features(pictures)


def are_photos(images: Images, origin: Mapping[str, Any]) -> bool:
    return not (images is None or _is_matrix(images) or _is_features(images, origin))


def each_photo(images: Images, count: int) -> list[Any]:
    """For each sentence a picture, or None."""
    one = isinstance(images, str | PathLike | Image.Image) or getattr(images, "ndim", 0) == 3
    given = [images] * count if one or images is None else list(images)
    _require_count(count, len(given))
    return [image if _key(image) else None for image in given]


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
