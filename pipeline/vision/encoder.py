"""What every image encoder offers, and what their loaders share."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torchvision.models import ResNet

from ..ops.attention import self_attention
from ..ops.layout import Layout
from ..ops.linear import linear
from ..support.errors import InputError
from .transform import Transform

# Normalised images [B, 3, H, W] -> pooled vectors [B, F] and the last map [B, G, h, w]
Forward = Callable[[Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Encoder:
    network: nn.Module
    weights: str
    checksum: str
    transform: Transform
    prepare: Callable[[str], Forward]  # for a precision, once the network is on its device

    @property
    def has_int16(self) -> bool:
        return any(isinstance(module, _Linear | ResNet) for module in self.network.modules())

    @property
    def convolutional(self) -> bool:
        """Whether its work is mostly convolutions, rather than linear layers."""
        kinds = [type(module) for module in self.network.modules()]
        return sum(issubclass(kind, nn.Conv2d) for kind in kinds) > kinds.count(_Linear)


def as_map(tokens: Tensor) -> Tensor:
    """[B, T, G] -> [B, G, h, h], without the class and register tokens that come first."""
    side = math.isqrt(tokens.shape[1])
    return tokens[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)


class _Linear(nn.Linear):
    """Follows `computing_in`, int16 included."""

    def forward(self, input: Tensor) -> Tensor:
        rows = linear(input.reshape(-1, input.shape[-1]), self.weight, self.bias)
        return rows.view(*input.shape[:-1], -1)


class OwnAttention(TorchFunctionMode):
    """Inside it, plain self-attention runs on our kernel, which is twice as fast as torch's."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if func is not F.scaled_dot_product_attention or not _is_plain(args, options):
            return func(*args, **options)
        images, heads, tokens, size = args[0].shape
        rows = torch.stack([x.transpose(1, 2) for x in args], 2).view(images * tokens, -1)
        mixed = self_attention(rows, Layout(torch.full([images], tokens), tokens), heads, False)
        return mixed.view(images, tokens, heads, size).transpose(1, 2)


def _is_plain(args: Sequence[Tensor], options: dict[str, Any]) -> bool:
    """Queries, keys and values of one shape [B, heads, T, size], no mask, and the usual scale."""
    if len(args) != 3 or args[0].ndim != 4 or len({x.shape for x in args}) > 1:
        return False
    usual = {"scale": args[0].shape[3] ** -0.5}
    return all(
        value is None or (not isinstance(value, Tensor) and value == usual.get(name, 0))
        for name, value in options.items()
    )


def for_inference(network: nn.Module) -> nn.Module:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear
    return network.eval().requires_grad_(False)


@contextmanager
def loading(weights: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library and downloader has its own kinds
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"features.weights: could not load {weights} ({type(error).__name__}: {reason}). "
            "Without a network, set features.weights to a folder that holds the repository's files."
        ) from None
