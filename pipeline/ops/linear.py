"""Affine maps, in int16 where that precision is on."""

from functools import cache, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import native
from .int8 import Int8Weight
from .native import dense, describe, is_fp32
from .precision import converted_weights, has_int16, in_int16


class Int16Weight:
    """A matrix [outputs, inputs], quantised and laid out once for any number of products."""

    def __init__(self, weight: Tensor) -> None:
        self.outputs, self.inputs = shape = weight.shape
        if 0 in shape or not is_fp32(weight):
            raise ValueError(f"int16 needs fp32 weights on the CPU, not {describe(weight)}")
        weight = _strided(weight)
        self.packed = weight.new_empty(_packed_size(*shape))
        native.call("matmul_pack", weight, *shape, *weight.stride(), self.packed)

    def __call__(
        self,
        x: Tensor,
        bias: Tensor | None = None,
        base: Tensor | None = None,
        relu: bool = False,
        sums: Tensor | None = None,
    ) -> Tensor:
        """x [rows, inputs] -> x W^T + bias + base, then ReLU if asked. `base` may be overwritten.

        The sum of each row of x is added to `sums`, which saves a bias's gradient a pass of its own.
        """
        rows, inputs = x.shape
        outputs = self.outputs
        if inputs != self.inputs or not is_fp32(x):
            raise ValueError(f"expected fp32 rows of {self.inputs} on the CPU, not {describe(x)}")
        if bias is not None:
            bias = dense(bias, outputs)
        if base is not None:
            base = dense(base, rows, outputs)
        if sums is not None and dense(sums, rows) is not sums:
            raise ValueError("sums must be contiguous")
        x, out = _strided(x), x.new_empty(rows, outputs) if base is None else base
        finish = bias, base, int(relu), out, sums
        native.call("matmul", x, rows, inputs, *x.stride(), self.packed, outputs, *finish)
        return out


class Fp32Weight:
    """The same without rounding, for the many small products of decoding."""

    def __init__(self, weight: Tensor) -> None:
        self.outputs, columns = len(weight), native.call("matmul_fp32_columns")
        rows = F.pad(weight, (0, 0, 0, -self.outputs % columns))
        self.panels = rows.unflatten(0, (-1, columns)).mT.contiguous()

    def __call__(self, x: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        x, out = x if x.stride(1) == 1 else x.contiguous(), x.new_empty(x.shape[0], self.outputs)
        finish = None if bias is None else bias.contiguous(), int(relu), out
        native.call("matmul_fp32", x, *x.shape, x.stride(0), self.panels, self.outputs, *finish)
        return out


@lru_cache(4096)
def _packed_size(outputs: int, inputs: int) -> int:
    return native.call("matmul_packed_size", outputs, inputs)


def _strided(matrix: Tensor) -> Tensor:
    return matrix if 1 in matrix.stride() else matrix.contiguous()


def _converted(weight: Tensor) -> Int16Weight | Fp32Weight:
    kept, key = converted_weights.get(), (weight.data_ptr(), weight.shape, weight.stride())
    if key not in kept:
        kind = Int16Weight if in_int16.get() else Fp32Weight
        kept[key] = weight, kind(weight)  # holding the weight keeps its address its own
    return kept[key][1]


class _Int16Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        y = Int16Weight(weight)(x, bias, relu=relu)
        ctx.save_for_backward(x, weight, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        x, weight, y = ctx.saved_tensors
        if y is not None:
            dy = torch.ops.aten.threshold_backward(dy, y, 0)
        needs_x, needs_weight, needs_bias, _ = ctx.needs_input_grad
        dx = Int16Weight(weight.T)(dy) if needs_x else None
        if not needs_weight:
            return dx, None, dy.sum(0) if needs_bias else None, None
        dbias = dy.new_zeros(dy.shape[1]) if needs_bias else None
        return dx, Int16Weight(x.T)(dy.T, sums=dbias), dbias, None


def linear(
    x: Tensor, weight: Tensor | Int8Weight, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    """x [..., inputs] -> x W^T + bias, then ReLU if asked. It takes all that `F.linear` takes."""
    if isinstance(weight, Int8Weight):
        rows = weight(x.reshape(-1, x.shape[-1]), bias, activation="relu" * relu)
        return rows.view(*x.shape[:-1], len(weight))
    if in_int16.get() and _is_ordinary(x, weight, bias):
        return _in_int16(x, weight, bias, relu)
    if _suits_panels(x, weight, bias):
        return _converted(weight)(x, bias, relu=relu)
    if _suits_onednn(x, weight, bias):
        bias = None if bias is None else bias.contiguous()
        rows = F.pad(x, (0, 0, 0, -len(x) % 8))  # oneDNN keeps code for every shape that it meets
        y = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")[: len(x)]
    else:
        y = F.linear(x, weight, bias)
    return y.relu_() if relu else y


def _is_ordinary(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """In fp32 on the CPU, with shapes that fit, nothing empty and nothing to broadcast."""
    shape, size = x.shape, weight.shape
    if not (shape and len(size) == 2 and shape[-1] == size[1] and size[0] and 0 not in shape):
        return False
    fits = bias is None or (bias.shape == (size[0],) and is_fp32(bias))
    return fits and is_fp32(x) and is_fp32(weight)


def _in_int16(x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
    if x.ndim != 2:
        rows = _in_int16(x.reshape(-1, x.shape[-1]), weight, bias, relu)
        return rows.view(*x.shape[:-1], -1)
    if torch.is_inference_mode_enabled():
        return _converted(weight)(x, bias, relu=relu)
    return _Int16Linear.apply(x, weight, bias, relu)


def _suits_panels(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """Inference inside `computing_in("fp32")`, with rows short enough for a panel to stay cached."""
    if not torch.is_inference_mode_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    fits = x.ndim == 2 and x.shape[1] <= 1024 and _is_ordinary(x, weight, bias)
    return fits and converted_weights.get(None) is not None and has_int16(x.device)


def _suits_onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """On a product as wide as an output layer, oneDNN can be twice as fast as torch's default."""
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    wide = x.ndim == weight.ndim == 2 and weight.shape[0] >= 2000
    return wide and _is_ordinary(x, weight, bias) and _onednn_beats_mkl()


@cache
def _onednn_beats_mkl() -> bool:
    on_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return torch.backends.mkldnn.is_available() and not on_intel


class Affine(nn.Linear):
    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        return linear(input, self.weight, self.bias, relu)


class MLP(nn.Module):
    """Affine, then relu or tanh, then affine."""

    def __init__(self, inputs: int, hidden: int, outputs: int, activation: str = "relu") -> None:
        super().__init__()
        self.relu = {"relu": True, "tanh": False}[activation]
        self.inner = Affine(inputs, hidden)
        self.outer = Affine(hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.outer(self.inner(x, relu=True) if self.relu else self.inner(x).tanh())
