"""Features that were extracted elsewhere, as .npy files."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..support.errors import InputError
from .finding import files_in
from .store import FeatureFile, Grid, side_of


def ready_made_files(folder: Path) -> dict[str, list[Path]]:
    """By split: SPLIT.npy, or Multi30k's SPLIT-resnet50-LAYER.npy."""
    found = defaultdict(list)
    for path in files_in(folder, {".npy"}):
        found[re.sub(r"-resnet50-\w+$", "", path.stem)].append(path)
    return dict(found)


def read_features(path: Path, side: int | None = None) -> tuple[np.ndarray, Grid | None]:
    """The pooled vectors [images, F] and, of a spatial file, the patches [images, N * N, G].

    `side` asks for that N, as a model's `grid` does, with 0 for no patches.
    """
    array = _open(path)
    if array.ndim == 2:
        if side:
            raise InputError(
                f"{path} has pooled features alone, and a grid of {side} x {side} patches is needed"
            )
        return _finite(array, path, 0), None
    tokens = _as_tokens(array, path)
    native = math.isqrt(tokens.shape[1])
    first = tokens.shape[1] - native**2  # 1 after a class token, which is the pooled vector
    pooled = np.empty((len(tokens), tokens.shape[2]), np.float16)
    for row in range(len(tokens)):
        image = _finite(tokens[row : row + 1], path, row)[0]
        pooled[row] = image[0] if first else image.mean(0, np.float32)
    if not (side := native if side is None else side):
        return pooled, None
    if side > native:
        raise InputError(
            f"a grid of {side} is finer than the {native} x {native} patches of {path}"
        )
    average = _averaging(native, side)

    def read(row: int) -> np.ndarray:
        patches = tokens[row, first:]
        return patches if side == native else average @ patches.astype(np.float32)

    return pooled, Grid((len(tokens), side**2, tokens.shape[2]), read)


def read_matrix(path: Path) -> np.ndarray:
    """The pooled vectors alone."""
    return read_features(path, 0)[0]


def from_npy(
    lists: Mapping[str, list[str]], files: Mapping[str, Sequence[Path]], side: int
) -> FeatureFile:
    """`files` has for each split a pooled file, a spatial one, or both; a row for each sentence."""
    parts = {
        split: _read_split(split, paths, len(lists[split]), side) for split, paths in files.items()
    }
    places = {name: (s, row) for s in parts for row, name in enumerate(lists[s]) if name}
    if not places:
        return FeatureFile([], np.zeros((0, 0), np.float16), {})
    widths = {
        files[split][0]: (pooled.shape[1], *(() if grid is None else grid.shape[2:]))
        for split, (pooled, grid) in parts.items()
    }
    if len(set(widths.values())) > 1:
        listed = ", ".join(f"{path} has {' and '.join(map(str, w))}" for path, w in widths.items())
        raise InputError(f"the features of all splits must have one width: {listed}")
    order = list(places.values())
    grids = {split: grid for split, (_, grid) in parts.items() if grid is not None}
    shape = (len(order), *next(iter(grids.values())).shape[1:]) if grids else None
    grid = Grid(shape, lambda i: grids[order[i][0]][order[i][1]]) if shape else None
    origin = {
        "extractor": "resnet50" if all("-resnet50-" in p.name for p in widths) else "unknown",
        "weights": "ready-made",
        "transform": "unknown",
        "grid": side_of(grid),
    }
    matrix = np.stack([parts[split][0][row] for split, row in order])
    return FeatureFile(list(places), matrix, origin, grid=grid)


def _read_split(
    split: str, paths: Sequence[Path], count: int, side: int
) -> tuple[np.ndarray, Grid | None]:
    kinds: dict[str, Path] = {}
    for path in paths:
        shape = _open(path).shape
        if shape[0] != count:
            raise InputError(
                f"{path} has the shape {shape}, but {split} needs {(count, *shape[1:])}"
            )
        if (other := kinds.setdefault("pooled" if len(shape) == 2 else "spatial", path)) != path:
            raise InputError(f"the features of {split} could be {other} or {path}; remove one")
    if len(kinds) == 1:
        return read_features(paths[0], side)
    return read_matrix(kinds["pooled"]), read_features(kinds["spatial"], side)[1] if side else None


def _open(path: Path) -> np.ndarray:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, SyntaxError, TokenError):
        raise InputError(f"{path} is damaged, or is no .npy file of numbers") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{path} holds {array.dtype}, not numbers")
    if not 2 <= array.ndim <= 4 or 0 in array.shape[1:]:
        raise InputError(f"{path} has the shape {array.shape}, not one row for each image")
    return array


def _as_tokens(array: np.ndarray, path: Path) -> np.ndarray:
    """[images, patches, G], from channels first or last. Nothing is read."""
    count, first, *rest = array.shape
    if array.ndim == 4 and rest[0] == rest[1]:
        return array.reshape(count, first, rest[0] ** 2).swapaxes(1, 2)
    if array.ndim == 4 and first == rest[0]:
        return array.reshape(count, first**2, rest[1])
    if array.ndim == 3:
        could_be = [n - math.isqrt(n) ** 2 <= 1 for n in (first, rest[0])]
        # 1,024 channels could be 32 x 32 patches too.
        if could_be[1] and (not could_be[0] or (first >= 512 and first > rest[0])):
            return array.swapaxes(1, 2)
        if could_be[0]:
            return array
    raise InputError(f"{path} has the shape {array.shape}, which holds no square grid of patches")


def _finite(rows: np.ndarray, path: Path, start: int) -> np.ndarray:
    with np.errstate(over="ignore"):
        rows = rows.astype(np.float16)
    for row in np.flatnonzero(~np.isfinite(rows).all(tuple(range(1, rows.ndim)))):
        raise InputError(f"{path}, row {start + row + 1}: not finite in float16")
    return rows


def _averaging(before: int, after: int) -> np.ndarray:
    """[after ** 2, before ** 2]: torch's adaptive average pooling, as a matrix."""
    line = np.zeros((after, before), np.float32)
    for i in range(after):
        line[i, i * before // after : math.ceil((i + 1) * before / after)] = 1
    line /= line.sum(1, keepdims=True)
    return np.kron(line, line)
