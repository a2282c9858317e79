"""Features that were extracted elsewhere, as .npy files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..support.errors import InputError
from .store import FeatureFile


def ready_made_files(folder: Path) -> dict[str, Path]:
    """Multi30k's feature files by split."""
    suffix = "-resnet50-avgpool.npy"
    return {path.name.removesuffix(suffix): path for path in sorted(folder.rglob(f"*{suffix}"))}


def read_matrix(path: Path) -> np.ndarray:
    """A .npy file with a row of features for each image."""
    try:
        matrix = np.load(path).astype(np.float16)
    except (ValueError, EOFError, AttributeError):
        raise InputError(f"{path} is damaged, or is no .npy file") from None
    if matrix.ndim != 2:
        raise InputError(f"{path} has the shape {matrix.shape}, not one row for each image")
    if len(broken := np.flatnonzero(~np.isfinite(matrix).all(1))):
        raise InputError(f"{path}, row {broken[0] + 1}: not finite")
    return matrix


def from_npy(lists: Mapping[str, list[str]], folder: Path) -> FeatureFile:
    rows: dict[str, np.ndarray] = {}
    for split, path in ready_made_files(folder).items():
        if split not in lists:
            continue
        matrix = read_matrix(path)
        if matrix.shape != (len(lists[split]), 2048):
            raise InputError(
                f"{path} has the shape {matrix.shape}, but {split} needs ({len(lists[split])}, 2048)"
            )
        rows |= {name: row for name, row in zip(lists[split], matrix, strict=True) if name}
    if not rows:
        return FeatureFile([], np.zeros((0, 0), np.float16), {})
    origin = {"extractor": "resnet50", "weights": "ready-made", "transform": "unknown"}
    return FeatureFile(list(rows), np.stack(list(rows.values())), origin)
