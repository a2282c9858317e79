"""What every image encoder offers, and what their loaders share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from torch import Tensor, nn
from torchvision.models import ResNet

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
