"""Matrices that never change, in 8-bit integers: for decoding and for encoding photos."""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import torch
from torch import Tensor

from ..support.cache import code, kept
from . import native

ACTIVATIONS = {"": 0, "relu": 1, "gelu_tanh": 2}  # that a product can apply itself
RUN = 128  # numbers in a row that share a scale


@dataclass(frozen=True, eq=False)
class Int8Weight:
    """A matrix [outputs, inputs], rounded and laid out for this machine's kernel."""

    packed: Tensor
    gain: Tensor  # [inputs] what the matrix was divided by, and so each input is multiplied by
    shape: tuple[int, int]

    @classmethod
    def of(cls, weight: Tensor, sizes: Tensor | None = None) -> Self:
        """`sizes` says how large each input tends to be, if that is known.

        Inputs and columns are scaled until they are equally uneven, as in SmoothQuant.
        """
        if weight.ndim != 2 or 0 in weight.shape or not native.is_fp32(weight):
            raise ValueError(f"int8 needs an fp32 matrix on the CPU, not {native.describe(weight)}")
        outputs, inputs = weight.shape
        gain = _floored(weight.detach().square().mean(0).sqrt())
        gain = (gain if sizes is None else gain / _floored(native.dense(sizes, inputs))).sqrt()
        gain = gain / gain.mean()
        packed = torch.zeros(native.call("int8_packed_size", outputs, inputs), dtype=torch.uint8)
        native.call("int8_pack", weight.contiguous(), 1 / gain, outputs, inputs, packed)
        return cls(packed, gain, (outputs, inputs))

    def __len__(self) -> int:
        return self.shape[0]

    def __call__(
        self,
        x: Tensor,
        bias: Tensor | None = None,
        base: Tensor | None = None,
        activation: str = "",
        overwrite: bool = False,
    ) -> Tensor:
        """x [rows, inputs] -> activation(x W^T + bias + base), with no gradient.

        With `overwrite`, the result may take the place of `base`.
        """
        (rows, width), inputs = x.shape, self.shape[1]
        if width != inputs or not native.is_fp32(x):
            raise ValueError(f"expected fp32 rows of {inputs} on the CPU, not {native.describe(x)}")
        x = x if x.stride(1) == 1 else x.contiguous()
        rest = self._rest(rows, bias, base, activation, overwrite)
        native.call("int8_matmul", x, rows, x.stride(0), *rest)
        return rest[-1]

    def convolve(
        self, x: Tensor, size: int, stride: int, bias: Tensor | None, relu: bool
    ) -> Tensor:
        """[B, H, W, C] -> [B, h, w, outputs], over patches of an odd `size` with a border of zeros.

        The matrix's columns go pixel by pixel, and C must be a multiple of RUN.
        """
        (images, *sides, channels), pixels = x.shape, size * size
        if channels % RUN or channels * pixels != self.shape[1] or not size % 2 or stride < 1:
            raise ValueError(f"{list(self.shape)} is no {size} x {size} filter for {list(x.shape)}")
        shape = images, *(-(-side // stride) for side in sides)
        rest = self._rest(math.prod(shape), bias, None, "relu" * relu, False)
        native.call(
            "int8_convolution", native.dense(x, *x.shape), images, *sides, size, stride, *rest
        )
        return rest[-1].view(*shape, len(self))

    def _rest(
        self, rows: int, bias: Tensor | None, base: Tensor | None, activation: str, overwrite: bool
    ) -> tuple[Any, ...]:
        """The last arguments of either kernel, ending in room for the result."""
        outputs, inputs = self.shape
        bias = None if bias is None else native.dense(bias, outputs)
        base = None if base is None else native.dense(base, rows, outputs)
        out = base if overwrite and base is not None else self.gain.new_empty(rows, outputs)
        return self.gain, inputs, self.packed, outputs, bias, base, ACTIVATIONS[activation], out


def _floored(sizes: Tensor) -> Tensor:
    return sizes.abs().clamp(min=0.02 * float(sizes.abs().mean()) + 1e-20)


def kept_int8(key: object, weights: Callable[[], Iterable[Int8Weight]]) -> list[Int8Weight]:
    """They are made once for each `key`, and afterwards mapped from the cache."""

    def make() -> list[tuple[Any, ...]]:
        return [(each.packed, each.gain, each.shape) for each in weights()]

    read = partial(torch.load, mmap=True, weights_only=True)
    key = key, native.recipe()[1], code(__file__)
    return [Int8Weight(*each) for each in kept(key, make, torch.save, read)]


@cache
def is_sound() -> bool:
    """Whether this machine has the kernel, and it agrees with torch on a tile of every height."""
    if not hasattr(native.library(), "int8_matmul"):
        return False
    numbers = torch.Generator().manual_seed(0)
    x, weight = (torch.rand(rows, 300, generator=numbers) - 0.3 for rows in (12, 70))
    product, exact = Int8Weight.of(weight), (x[:, None] * weight).sum(2)
    if all((product(x[:rows]) - exact[:rows]).abs().max() < 1 for rows in range(7, 13)):
        return True
    print("note: the int8 kernel fails its check on this CPU, so it is not used", file=sys.stderr)
    return False
