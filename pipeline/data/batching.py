"""Which pairs go into which batch, and which image each gets: its own, or a control."""

import numpy as np

from .pairs import FILLER, NO_IMAGE, Pairs


def epoch_batches(
    pairs: Pairs, groups: list[np.ndarray], size: int, unit: str, rng: np.random.Generator
) -> list[np.ndarray]:
    """One epoch of length-sorted batches, in random order.

    Every batch takes equally many pairs from each group of rows. An epoch sees the largest group
    once, and the others as often as that takes.
    """
    count = max(map(len, groups))
    length = np.maximum(pairs.source.lengths, pairs.target.lengths)
    columns = []
    for group in groups:
        rows = rng.permutation(np.resize(rng.permutation(group), count))
        columns.append(rows[np.argsort(length[rows], kind="stable")])
    table = np.stack(columns, 1)
    cost = pairs.target.lengths[table].sum(1) if unit == "tokens" else np.full(count, len(groups))
    batches = [part.ravel() for part in _cut(table, cost, size)]
    return [batches[i] for i in rng.permutation(len(batches))]


def sorted_batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Rows by length for decoding: `size` at a time, and fewer where sentences are very long."""
    rows = np.argsort(lengths, kind="stable")
    return _cut(rows, np.maximum(lengths[rows] / 32, 1), size)


def fixed_shape(pairs: Pairs, rows: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Rows with fillers, and padded lengths, rounded up so that few shapes occur."""
    longest = _round_up(max(pairs.longest(rows)), least=2, parts=16)
    count = _round_up(len(rows), least=8, parts=8)
    return np.pad(rows, (0, count - len(rows)), constant_values=FILLER), (longest, longest)


def _cut(rows: np.ndarray, cost: np.ndarray, size: int) -> list[np.ndarray]:
    number = (np.cumsum(cost) - cost) // size
    return np.split(rows, np.flatnonzero(np.diff(number)) + 1) if len(rows) else []


def _round_up(value: int, least: int, parts: int) -> int:
    """In steps that cut the next power of two into `parts`, and are `least` or more."""
    step = max(least, 2 ** value.bit_length() // parts)
    return -(-value // step) * step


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
