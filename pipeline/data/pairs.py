"""A corpus of ids and image features, held on the device that batches are built on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..ops.layout import Layout
from ..text.vocabulary import EOS, PAD

FILLER = -1  # a row number that stands for no sentence; it brings a batch up to a fixed size
NO_IMAGE = -1


class Sentences(NamedTuple):
    ids: Tensor  # [N], laid out by `layout`, each sentence ending in EOS
    layout: Layout

    def shifted(self) -> "Sentences":
        """The decoder's input: at each position, the token before it."""
        return self._replace(ids=self.ids.roll(1).masked_fill(self.layout.positions == 0, EOS))


@dataclass(frozen=True)
class Batch:
    source: Sentences
    target: Sentences
    real: Tensor  # [B] false for a filler
    image: Tensor  # [B, F]; meaningless without an image
    image_row: Tensor  # [B]
    patches: Tensor | None = None  # [M, K, G] of the batch's M different images
    patch_row: Tensor | None = None  # [B] each sentence's row of `patches`, if it has an image

    @property
    def has_image(self) -> Tensor:
        return self.image_row != NO_IMAGE


class Side:
    """All the sentences of one language, end to end."""

    def __init__(self, sentences: Sequence[Sequence[int]], device: torch.device) -> None:
        self.lengths = np.array([len(sentence) for sentence in sentences], dtype=np.int64)
        self.ids = torch.from_numpy(np.fromiter(chain.from_iterable(sentences), np.int64)).to(
            device
        )
        self._lengths = torch.from_numpy(self.lengths).to(device)
        self._starts = self._lengths.cumsum(0) - self._lengths

    def take(self, rows: Tensor, longest: int, padded: bool | None) -> Sentences:
        real = rows != FILLER
        layout = Layout(torch.where(real, self._lengths[rows], 1), longest, padded)
        cells = self._starts[rows, None] + torch.arange(longest, device=rows.device)
        ids = self.ids[cells.clamp(max=len(self.ids) - 1)]
        return Sentences(layout.pack(ids.masked_fill(~(layout.mask & real[:, None]), PAD)), layout)


class Pairs:
    """`image_rows` points each pair at a row of `features` and of `grid`, or at NO_IMAGE.

    The grid [images, K, G] stays where it is, which may be on disk: each batch reads its own rows.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[int]],
        targets: Sequence[Sequence[int]] | None,
        device: torch.device,
        features: np.ndarray | None = None,
        image_rows: np.ndarray | None = None,
        grid: Any = None,
    ) -> None:
        self.device, self.grid = device, grid
        self.source = Side(sources, device)
        self.target = Side([[EOS]] * len(sources) if targets is None else targets, device)
        if features is None or image_rows is None:
            features, image_rows = np.zeros((0, 0), np.float16), np.full(len(sources), NO_IMAGE)
        if not len(features):  # NO_IMAGE has to index something
            features = np.zeros((1, features.shape[1]), np.float16)
        self.features = torch.from_numpy(features).to(device)
        self.image_rows = torch.from_numpy(image_rows).to(device)

    def __len__(self) -> int:
        return len(self.source.lengths)

    def longest(self, rows: np.ndarray) -> tuple[int, int]:
        rows = rows[rows != FILLER]
        return int(self.source.lengths[rows].max(initial=1)), int(
            self.target.lengths[rows].max(initial=1)
        )

    def batch(self, rows: np.ndarray) -> Batch:
        return self.gather(torch.from_numpy(rows).to(self.device), self.longest(rows))

    def gather(self, rows: Tensor, longest: tuple[int, int], padded: bool | None = None) -> Batch:
        """Build a batch from rows that are already on the device, without waiting for it."""
        real = rows != FILLER
        image_row = torch.where(real, self.image_rows[rows], NO_IMAGE)
        return Batch(
            self.source.take(rows, longest[0], padded),
            self.target.take(rows, longest[1], padded),
            real,
            self.features[image_row].float(),
            image_row,
            *(() if self.grid is None else self._patches(image_row)),
        )

    def _patches(self, image_row: Tensor) -> tuple[Tensor, Tensor]:
        if not len(self.grid):
            return torch.zeros(1, *self.grid.shape[1:], device=self.device), image_row.clamp(0, 0)
        rows, index = image_row.clamp(min=0).unique(return_inverse=True)
        patches = torch.from_numpy(np.asarray(self.grid[rows.cpu().numpy()]))
        return patches.to(self.device).float(), index
