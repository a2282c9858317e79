"""Which image each sentence gets: its own, or for a control, something else."""

import numpy as np

from .pairs import NO_IMAGE


def apply_control(
    control: str, features: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Features and rows for training. The same sentences have an image as before."""
    present = rows != NO_IMAGE
    if control == "shuffle":
        rows = rows.copy()
        rows[present] = rng.permutation(rows[present])
    if control == "noise":
        real = features[np.unique(rows[present])].astype(np.float32)
        noise = rng.standard_normal(features.shape, np.float32)
        features = (real.mean(0) + real.std(0) * noise).astype(np.float16)
    return features, rows


class NoiseGrid:
    """Patches of noise, with the mean and variance of the `real` ones. A row never changes."""

    def __init__(self, real: np.ndarray, images: int, seed: int) -> None:
        self.shape, self.seed = (images, *real.shape[1:]), seed
        self.mean, self.deviation = real.mean((0, 1)), real.std((0, 1))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        generators = (np.random.default_rng([self.seed, row]) for row in rows)
        noise = np.stack([rng.standard_normal(self.shape[1:], np.float32) for rng in generators])
        return self.mean + self.deviation * noise


def wrong_images(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows in which every image is replaced by another of the same split."""
    images = rng.permutation(np.unique(rows[rows != NO_IMAGE]))
    replacement = dict(zip(images, np.roll(images, 1), strict=True))
    return np.array([replacement.get(row, NO_IMAGE) for row in rows], dtype=np.int64)
