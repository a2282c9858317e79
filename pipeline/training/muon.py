"""Muon (Jordan et al. 2024): momentum, with each matrix's update made orthogonal."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from ..ops.orthogonal import orthogonalise

MOMENTUM = 0.95
SIZE = 0.2  # the root mean square of an update, which is about Adam's, so that they share a rate


class Muon:
    """Matrices of one shape are updated together."""

    def __init__(self, matrices: Sequence[Tensor], decay: float) -> None:
        self.decay = decay
        self.groups: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self.groups[_block(matrix)].append(matrix)
        self.momenta = [
            torch.zeros_like(_stacked(group, shape)) for shape, group in self.groups.items()
        ]

    @torch.no_grad()
    def step(self, rate: Tensor, excess: Tensor | float) -> None:
        """The gradients count as divided by `excess`."""
        for (shape, group), momentum in zip(self.groups.items(), self.momenta, strict=True):
            gradients = [torch.zeros_like(m) if m.grad is None else m.grad for m in group]
            gradient = _stacked(gradients, shape).div_(excess)
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalise(gradient.lerp_(momentum, MOMENTUM))  # Nesterov's
            update *= rate * SIZE * max(shape) ** 0.5
            torch._foreach_mul_(group, 1 - rate * self.decay)
            torch._foreach_sub_(group, update.flatten(0, 1).split([len(m) for m in group]))


def _block(matrix: Tensor) -> tuple[int, int]:
    """Square matrices that are stored as one, such as those of Q, K and V, are taken apart."""
    rows, columns = matrix.shape
    stacked = rows % columns == 0 and rows <= 8 * columns  # an adapter is far taller
    return columns if stacked else rows, columns


def _stacked(matrices: Sequence[Tensor], shape: tuple[int, int]) -> Tensor:
    return torch.cat(list(matrices)).view(-1, *shape)
