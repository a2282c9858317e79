"""Dropout, and the step between two sublayers of a pre-norm Transformer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import native
from .precision import in_int8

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
            tensors = [native.floats(tensor) for tensor in (x, update, gain, bias)]
            mask = _seed() if rate else 0, float(rate)
            if torch.is_grad_enabled():
                return _AddNorm.apply(*tensors, *mask)
            return _add_norm(tensors, mask)[:2]  # decoding is spared autograd's bookkeeping
        x = x + F.dropout(update, rate)
        return x, super().forward(x)


def _seed() -> int:
    return int(torch.randint(2**32, (), device="cpu"))


def _add_norm(tensors: list[Tensor], mask: tuple[int, float]) -> tuple[Tensor, Tensor, Tensor]:
    """x, update, gain and bias -> the sum, its norm, and each row's moments."""
    x = tensors[0]
    width = x.shape[-1]
    rows = x.numel() // width
    outputs = torch.empty_like(x), torch.empty_like(x), x.new_empty(rows, 2)
    native.call("add_norm", *tensors, rows, width, *mask, *outputs)
    return outputs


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
        ctx.mask = seed, rate
        total, normed, moments = _add_norm([x, update, gain, bias], ctx.mask)
        ctx.save_for_backward(total, gain, moments)
        return total, normed

    @staticmethod
    def backward(ctx: Any, dtotal: Tensor, dnormed: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        total, gain, moments = ctx.saved_tensors
        dx, dupdate = torch.empty_like(total), torch.empty_like(total)
        rows, width = moments.shape[0], gain.shape[0]
        partial = total.new_zeros(_AddNorm.PARTS, 2, width)
        inputs = dtotal.contiguous(), dnormed.contiguous(), total, gain, moments, rows, width
        native.call("add_norm_backward", *inputs, *ctx.mask, dx, dupdate, partial, _AddNorm.PARTS)
        dgain, dbias = partial.sum(0)
        return dx, dupdate, dgain, dbias, None, None


def rms_norm(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    """x [rows, D] over each row's root mean square, times `gain` [D]. In int8 it is one pass."""
    if not in_int8.get() or native.tracked(x, gain):
        return gain * (x * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + epsilon))
    shape = len(x), len(gain)
    x, gain, out = native.dense(x, *shape), native.dense(gain, shape[1]), x.new_empty(shape)
    native.call("rms_norm", x, gain, *shape, float(epsilon), out)
    return out
