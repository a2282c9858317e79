"""Patch features, which can be too many for memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


class Grid:
    """A float16 array [images, N * N, G] whose images are read when they are asked for.

    Index it on the first axis, with a number, a slice, or integers in any order.
    """

    dtype, ndim = np.dtype(np.float16), 3

    def __init__(self, shape: tuple[int, ...], read: Callable[[int], np.ndarray]) -> None:
        self.shape, self._read, self._rows = shape, read, np.arange(shape[0])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        rows = self._rows[index if isinstance(index, slice | list) else np.asarray(index)]
        patches = np.empty((rows.size, *self.shape[1:]), self.dtype)
        for i, row in enumerate(rows.ravel().tolist()):
            patches[i] = self._read(row)
        return patches.reshape(*rows.shape, *self.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


def side_of(grid: Grid | np.ndarray | None) -> int:
    """N, and 0 for no grid."""
    return 0 if grid is None else math.isqrt(grid.shape[1])
