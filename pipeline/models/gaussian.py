"""Diagonal Gaussians. Densities and divergences are summed over the last dimension."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..ops.linear import MLP


class Gaussian(NamedTuple):
    location: Tensor  # [B, Z]
    scale: Tensor  # [B, Z]

    def sample(self, twice: bool = False) -> Tensor:
        """z = u + eps * s. With `twice`, the second half of the rows has the eps of the first."""
        noise = torch.randn_like(self.scale)
        return self.location + (noise.chunk(2)[0].repeat(2, 1) if twice else noise) * self.scale


def kl_divergence(q: Gaussian, p: Gaussian) -> Tensor:
    """[B] KL(q || p)"""
    ratio, distance = q.scale / p.scale, (q.location - p.location) / p.scale
    return (0.5 * (ratio**2 + distance**2 - 1) - ratio.log()).sum(-1)


def unit_gaussian_nll(value: Tensor, location: Tensor) -> Tensor:
    """[B] -log N(value | location, I)"""
    return 0.5 * ((value - location.float()) ** 2 + math.log(2 * math.pi)).sum(-1)


class GaussianNet(nn.Module):
    """The location is an MLP, and the scale the softplus of another."""

    def __init__(self, inputs: int, hidden: int, size: int, activation: str = "relu") -> None:
        super().__init__()
        self.location = MLP(inputs, hidden, size, activation)
        self.scale = MLP(inputs, hidden, size, activation)

    def forward(self, x: Tensor) -> Gaussian:
        scale = F.softplus(self.scale(x).float()) + 1e-6  # keeps log(scale) finite
        return Gaussian(self.location(x).float(), scale)
