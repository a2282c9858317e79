"""Runs a base's matrices and their adapters as fast products."""

from typing import Any

import torch
from torch import Tensor

from ..ops import native
from ..ops.int8 import Int8Weight
from ..ops.linear import Int16Weight, linear
from ..ops.precision import in_int8, in_int16
from .network import Layer


class Projection:
    """Layers that read the same input, as one product. The first one's output is times `gain`.

    Training multiplies by the frozen matrix, laid out once, and adds the adapters' term. Decoding
    merges the two, with the adapters scaled by `strength`.
    """

    def __init__(self, *layers: Layer, gain: float = 1.0) -> None:
        self.layers, self.gains = layers, [gain] + [1.0] * (len(layers) - 1)
        self.adapted = bool(layers[0].scaling)
        self.strength, self.untuned = 1.0, False
        self.frozen: dict[bool, Any] = {}  # by whether it is in int16
        self.merged: dict[bool, Any] = {}
        self.int8: Int8Weight | None = None  # merged too; the backbone finds them all at once

    @property
    def decoding(self) -> bool:
        return not (torch.is_grad_enabled() or self.layers[0].training or self.untuned)

    def __call__(self, x: Tensor, relu: bool = False, onto: Tensor | None = None) -> Tensor:
        """With a ReLU after it, or added `onto` a tensor that stays as it is."""
        if self.int8 and in_int8.get() and self.decoding:
            return self.int8(x, self._joined("bias"), onto, "relu" * relu)
        return self._product(x, relu) if onto is None else onto + self._product(x, relu)

    def _product(self, x: Tensor, relu: bool) -> Tensor:
        int16, bias = in_int16.get(), self._joined("bias")
        if self.decoding:
            if int16 not in self.merged:
                self.merged[int16] = Int16Weight(self.merge()) if int16 else self.merge()
            weight = self.merged[int16]
            return weight(x, bias, relu=relu) if int16 else linear(x, weight, bias, relu)
        if not self.adapted:
            return linear(x, self._weight(), bias, relu)
        if int16 not in self.frozen:
            weight = self._weight()
            self.frozen[int16] = (Int16Weight(weight), Int16Weight(weight.T)) if int16 else weight
        strength = 1.0 if self.layers[0].training else self.strength
        down, up = self._adapters(0.0 if self.untuned else strength)
        if int16:
            return _Int16Adapted.apply(x, down, up, bias, *self.frozen[True], relu)
        y = linear(x, self.frozen[False], bias) + x @ down.T @ up
        return y.relu() if relu else y

    def _weight(self) -> Tensor:
        weight = self._joined("weight")
        assert weight is not None
        return weight

    def _joined(self, name: str) -> Tensor | None:
        if (first := getattr(self.layers[0], name)) is None or self.gains == [1.0]:
            return first
        parts = [getattr(layer, name) for layer in self.layers]
        return torch.cat([part * gain for part, gain in zip(parts, self.gains, strict=True)])

    def _adapters(self, strength: float) -> tuple[Tensor, Tensor]:
        """[ranks, inputs] and [ranks, outputs]"""
        ups = [
            layer.lora_B.default.weight.T * (layer.scaling * gain * strength)
            for layer, gain in zip(self.layers, self.gains, strict=True)
        ]
        downs = [layer.lora_A.default.weight for layer in self.layers]
        return torch.cat(downs), torch.block_diag(*ups)

    def merge(self) -> Tensor:
        if not self.adapted:
            return self._weight()
        down, up = self._adapters(self.strength)
        with torch.autocast(up.device.type, enabled=False):
            return torch.addmm(self._weight(), up.T, down)


class _Int16Adapted(torch.autograd.Function):
    """x (W^T + down^T up) + bias, with no gradient for W or the bias.

    Every thin matrix has its ranks as rows, which makes MKL's products with it three times as fast.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        down: Tensor,
        up: Tensor,
        bias: Tensor | None,
        weight: Int16Weight,
        transposed: Int16Weight,
        relu: bool,
    ) -> Tensor:
        low = down @ x.T
        y = weight(x, bias, base=low.T @ up, relu=relu)
        ctx.transposed = transposed
        ctx.save_for_backward(x, down, up, low, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        x, down, up, low, y = ctx.saved_tensors
        if y is not None:
            dy = torch.ops.aten.threshold_backward(dy, y, 0)
        dlow = up @ dy.T
        dx = ctx.transposed(dy, base=dlow.T @ down) if ctx.needs_input_grad[0] else None
        return dx, dlow @ x, low @ dy, None, None, None, None
