"""Dropout, and the step between two sublayers of a pre-norm Transformer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import native

EPSILON = 1e-5  # of the kernel's layer norm
MOST_ELEMENTS = 2**31 - 1  # the dropout kernel counts in 32 bits


class Dropout(nn.Dropout):
    """torch's CPU dropout draws its mask slowly; this one hashes it from one random number."""

    def forward(self, input: Tensor) -> Tensor:
        drops = self.training and 0 < self.p < 1 and not self.inplace
        if drops and native.handles(input) and input.numel() <= MOST_ELEMENTS:
            return _Dropout.apply(native.floats(input), _seed(), float(self.p))
        return super().forward(input)


class AddNorm(nn.LayerNorm):
    """Adds a sublayer's update to the residual stream, and normalises it for the next sublayer."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.rate = float(dropout)

    def forward(self, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """Two [..., D] -> x + dropout(update), and its layer norm."""
        rate, gain, bias = self.rate if self.training else 0.0, self.weight, self.bias
        shape = x.shape
        fits = shape == update.shape and shape[-1:] == gain.shape == bias.shape
        usual = shape and 0 not in shape and 0 <= rate < 1 and self.eps == EPSILON
        if fits and usual and native.handles(x, update, gain, bias):
            tensors = map(native.floats, (x, update, gain, bias))
            return _AddNorm.apply(*tensors, _seed() if rate else 0, float(rate))
        x = x + F.dropout(update, rate)
        return x, super().forward(x)


def _seed() -> int:
    return int(torch.randint(2**32, (), device="cpu"))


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
        width = x.shape[-1]
        ctx.size = rows, _ = x.numel() // width, width
        total, normed, moments = torch.empty_like(x), torch.empty_like(x), x.new_empty(rows, 2)
        native.call(
            "add_norm", x, update, gain, bias, *ctx.size, seed, rate, total, normed, moments
        )
        ctx.save_for_backward(total, gain, moments)
        ctx.mask = seed, rate
        return total, normed

    @staticmethod
    def backward(ctx: Any, dtotal: Tensor, dnormed: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        total, gain, moments = ctx.saved_tensors
        dx, dupdate = torch.empty_like(total), torch.empty_like(total)
        partial = total.new_zeros(_AddNorm.PARTS, 2, ctx.size[1])
        inputs = dtotal.contiguous(), dnormed.contiguous(), total, gain, moments, *ctx.size
        native.call("add_norm_backward", *inputs, *ctx.mask, dx, dupdate, partial, _AddNorm.PARTS)
        dgain, dbias = partial.sum(0)
        return dx, dupdate, dgain, dbias, None, None
