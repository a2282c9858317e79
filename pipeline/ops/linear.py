"""Affine maps, in int16 where that precision is on."""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import native
from .precision import converted_weights, in_int16


class Int16Weight:
    """A matrix [outputs, inputs], quantised and laid out once for any number of products."""

    def __init__(self, weight: Tensor) -> None:
        weight = _strided(weight)
        self.outputs = len(weight)
        self.packed = torch.empty(native.call("matmul_packed_size", *weight.shape))
        native.call("matmul_pack", weight, *weight.shape, *weight.stride(), self.packed)

    def __call__(
        self, x: Tensor, bias: Tensor | None = None, base: Tensor | None = None, relu: bool = False
    ) -> Tensor:
        """x [rows, inputs] -> x W^T + bias + base, then ReLU if asked. `base` is overwritten."""
        x = _strided(x)
        out = torch.empty(len(x), self.outputs) if base is None else base
        native.call(
            "matmul", x, *x.shape, *x.stride(), self.packed, self.outputs, bias, base, relu, out
        )
        return out


def _converted(weight: Tensor) -> Int16Weight:
    kept, key = converted_weights.get(), (weight.data_ptr(), weight.shape, weight.stride())
    if key not in kept:
        kept[key] = weight, Int16Weight(weight)  # holding the weight keeps its address its own
    return kept[key][1]


def _strided(matrix: Tensor) -> Tensor:
    return matrix if 1 in matrix.stride() else matrix.contiguous()


class _Int16Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        y = Int16Weight(weight)(x, bias, relu=relu)
        ctx.save_for_backward(x, weight, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, y = ctx.saved_tensors
        if y is not None:
            dy = torch.ops.aten.threshold_backward(dy, y, 0)
        needs_x, needs_weight, needs_bias, _ = ctx.needs_input_grad
        return (
            Int16Weight(weight.T)(dy) if needs_x else None,
            Int16Weight(x.T)(dy.T) if needs_weight else None,
            dy.sum(0) if needs_bias else None,
            None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """x [rows, inputs] -> x W^T + bias, then ReLU if asked."""
    if in_int16.get() and torch.is_inference_mode_enabled():
        return _converted(weight)(x, bias, relu=relu)
    if in_int16.get():
        return _Int16Linear.apply(x, weight, bias, relu)
    if _suits_onednn(x, weight):
        y = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    else:
        y = F.linear(x, weight, bias)
    return y.relu_() if relu else y


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    """On a product as wide as an output layer, oneDNN can be twice as fast as torch's default."""
    plain = x.is_cpu and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    return plain and len(weight) >= 2000 and len(x) > 0 and _onednn_beats_mkl()


@cache
def _onednn_beats_mkl() -> bool:
    on_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return torch.backends.mkldnn.is_available() and not on_intel


class Affine(nn.Linear):
    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        return linear(input, self.weight, self.bias, relu)


class MLP(nn.Module):
    """Affine, ReLU, affine."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.inner = Affine(inputs, hidden)
        self.outer = Affine(hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.outer(self.inner(x, relu=True))
