"""Dropout, and the step between two sublayers of a pre-norm Transformer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import native


class Dropout(nn.Dropout):
    """torch's CPU dropout draws its mask slowly; this one hashes it from one random number."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and self.p and native.handles(input):
            return _Dropout.apply(native.floats(input), _seed(), float(self.p))
        return super().forward(input)


class AddNorm(nn.LayerNorm):
    """Adds a sublayer's update to the residual stream, and normalises it for the next sublayer."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.rate = float(dropout)

    def forward(self, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """Two [N, D] -> x + dropout(update), and its layer norm."""
        rate = self.rate if self.training else 0.0
        if native.handles(x):
            x, update = native.floats(x), native.floats(update)
            return _AddNorm.apply(x, update, self.weight, self.bias, _seed() if rate else 0, rate)
        x = x + F.dropout(update, rate)
        return x, super().forward(x)


def _seed() -> int:
    return int(torch.randint(2**32, ()))


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: int, rate: float) -> Tensor:
        ctx.mask = seed, rate
        out = torch.empty_like(x)
        native.call("dropout", x, x.numel(), seed, rate, out)
        return out

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return _Dropout.apply(dy.contiguous(), *ctx.mask), None, None


class _AddNorm(torch.autograd.Function):
    PARTS = 16  # sums over rows are split this way whatever the number of threads

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, update: Tensor, gain: Tensor, bias: Tensor, seed: int, rate: float
    ) -> tuple[Tensor, Tensor]:
        total, normed, moments = torch.empty_like(x), torch.empty_like(x), torch.empty(len(x), 2)
        native.call("add_norm", x, update, gain, bias, *x.shape, seed, rate, total, normed, moments)
        ctx.save_for_backward(total, gain, moments)
        ctx.mask = seed, rate
        return total, normed

    @staticmethod
    def backward(ctx: Any, dtotal: Tensor, dnormed: Tensor) -> tuple[Tensor | None, ...]:
        total, gain, moments = ctx.saved_tensors
        dx, dupdate = torch.empty_like(total), torch.empty_like(total)
        partial = torch.zeros(_AddNorm.PARTS, 2, len(gain))
        inputs = dtotal.contiguous(), dnormed.contiguous(), total, gain, moments, *total.shape
        native.call("add_norm_backward", *inputs, *ctx.mask, dx, dupdate, partial, len(partial))
        dgain, dbias = partial.sum(0)
        return dx, dupdate, dgain, dbias, None, None
