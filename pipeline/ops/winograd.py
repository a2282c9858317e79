"""A 3 x 3 convolution in int16, with a quarter of the multiplications (Lavin and Gray 2016)."""

import torch
from torch import Tensor

from . import native
from .linear import Int16Weight

POINTS = 0, 0.5**0.5, -(0.5**0.5), 2**0.5, -(2**0.5)  # the kernel's, besides infinity


class Winograd:
    """relu(conv(x) + bias), with a stride of 1 and a border of zeros. It has no gradient."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.outputs, self.inputs = weight.shape[:2]
        points = torch.tensor(POINTS)
        gaps = (points[:, None] - points).fill_diagonal_(1).prod(1, keepdim=True)
        spread = torch.cat([torch.linalg.vander(points, N=3) / gaps, torch.eye(3)[2:]])
        taps = torch.einsum("ia,jb,ocab->ijoc", spread, spread, weight.detach()).flatten(0, 1)
        self.packed = torch.cat([Int16Weight(tap).packed for tap in taps])
        self.bias = native.floats(bias.detach().view(self.outputs))

    def __call__(self, x: Tensor) -> Tensor:
        """[B, H, W, inputs] -> [B, H, W, outputs]"""
        images, height, width, inputs = x.shape
        if inputs != self.inputs or not x.is_cpu:
            raise ValueError(f"expected {self.inputs} channels on the CPU, not {list(x.shape)}")
        x, tiles = native.floats(x), images * -(-height // 4) * -(-width // 4)
        room = x.new_empty(36, tiles, inputs), x.new_empty(36, tiles, self.outputs)
        y = x.new_empty(images, height, width, self.outputs)
        native.call("winograd", x, *x.shape, self.packed, self.outputs, self.bias, *room, y)
        return y
