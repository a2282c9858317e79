"""How a batch of sentences lies in a matrix with one row for each position."""

from functools import cached_property

import torch
from torch import Tensor


def all_below(values: Tensor, end: int) -> bool:
    """Whether every value lies in range(end). On a GPU, asking would wait for the device."""
    if not values.numel():
        return True
    low, high = values.aminmax()
    return int(low) >= 0 and int(high) < end


class Layout:
    """B sentences of at most T positions, as N rows.

    On a CPU the rows are the real positions only, so no arithmetic is spent on padding. Elsewhere
    padding keeps its rows (N = B * T), so that shapes are known without asking the device.
    """

    def __init__(self, lengths: Tensor, longest: int, padded: bool | None = None) -> None:
        if lengths.ndim != 1 or lengths.is_floating_point():
            raise ValueError("lengths must hold one integer for each sentence")
        if lengths.is_cpu and not all_below(lengths, longest + 1):
            raise ValueError(f"lengths must lie between 0 and {longest}")
        self.lengths = lengths.long().contiguous()
        self.padded = not lengths.is_cpu if padded is None else padded
        self.mask = torch.arange(longest, device=lengths.device) < lengths[:, None]
        if self.padded:
            self.cells = torch.arange(self.mask.numel(), device=lengths.device)
        else:
            self.cells = self.mask.flatten().nonzero().squeeze(1)

    @cached_property
    def starts(self) -> Tensor:
        """[B] the first row of each sentence."""
        if self.padded:
            return self.cells[:: self.mask.shape[1]]
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def positions(self) -> Tensor:
        """[N] each row's position in its sentence."""
        return self.cells % self.mask.shape[1]

    @cached_property
    def sentences(self) -> Tensor:
        """[N] each row's sentence."""
        return self.cells // self.mask.shape[1]

    def is_packed(self, x: Tensor, width: int) -> bool:
        """Whether x is [N, width], not empty and without padding: what the kernels work on."""
        shape = self.cells.shape[0], width
        return not self.padded and self.cells.is_cpu and x.shape == shape and 0 not in shape

    def pack(self, x: Tensor) -> Tensor:
        """[B, T, ...] -> [N, ...]"""
        return x.flatten(0, 1) if self.padded else x.flatten(0, 1).index_select(0, self.cells)

    def unpack(self, x: Tensor) -> Tensor:
        """[N, ...] -> [B, T, ...]"""
        if not self.padded:
            x = x.new_zeros(self.mask.numel(), *x.shape[1:]).index_copy_(0, self.cells, x)
        return x.unflatten(0, self.mask.shape)

    def spread(self, x: Tensor) -> Tensor:
        """[B, D] -> [N, D]: each sentence's vector at each of its positions."""
        return self.pack(x[:, None].expand(-1, self.mask.shape[1], -1))

    def mean(self, x: Tensor) -> Tensor:
        """[N, D] -> [B, D]: the average over each sentence's real positions."""
        return (self.unpack(x) * self.mask[..., None]).sum(1) / self.lengths[:, None]

    def reverse(self, x: Tensor) -> Tensor:
        """[N, ...] -> [N, ...]: each sentence back to front."""
        lengths = self.spread(self.lengths[:, None]).squeeze(1)
        shift = torch.where(self.positions < lengths, lengths - 1 - 2 * self.positions, 0)
        return x.index_select(0, torch.arange(len(x), device=x.device) + shift)
