"""What every image encoder offers, and how its weights are found, loaded and checked."""

import hashlib
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.nn.functional as F
import torchvision
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torchvision.models import ResNet

from ..ops.attention import self_attention
from ..ops.layout import Layout
from ..ops.linear import linear
from ..support.errors import InputError
from .photos import Transform
from .revisions import pinned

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


# timm keeps VGG's fc6 and fc7 as convolutions, under other names.
TIMM_NAMES = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3"}


def load_network(extractor: str, weights: str) -> tuple[nn.Module, str]:
    """The network, from images to pool5 or fc7, and a checksum of its weights."""
    with seeded():
        network = torchvision.models.get_model(extractor)
    if extractor == "vgg16":
        network.classifier = network.classifier[:5]
    else:
        network.fc = nn.Identity()
    if weights != "random":
        given = _read_weights(extractor, weights)
        for theirs, ours in TIMM_NAMES.items():
            if f"{theirs}.weight" in given:
                given[f"{ours}.weight"] = given[f"{theirs}.weight"].flatten(1)
                given[f"{ours}.bias"] = given[f"{theirs}.bias"]
        deeper = {name for name in given if name.startswith(("layer", "features."))}
        if extra := sorted(deeper - network.state_dict().keys()):
            raise InputError(
                f"features.weights: {weights} are not weights of a {extractor}, which has no "
                f"{extra[0]}; for another network, set features.extractor=timm"
            )
        try:
            network.load_state_dict(
                {name: given[name] for name in network.state_dict() if name in given}
            )
        except RuntimeError:
            raise InputError(
                f"features.weights: {weights} are not weights of a {extractor}"
            ) from None
    return network.eval().requires_grad_(False), checksum(network)


def checksum(network: nn.Module) -> str:
    total = hashlib.sha256()
    for parameter in network.parameters():
        total.update(parameter.detach().contiguous().numpy().data)
    return total.hexdigest()


@contextmanager
def seeded() -> Iterator[None]:
    """Random weights are always the same, and drawing them disturbs no one else's numbers."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


def _read_weights(extractor: str, weights: str) -> dict[str, Tensor]:
    named = {
        name: w
        for name, w in torchvision.models.get_model_weights(extractor).__members__.items()
        if name != "DEFAULT"
    }
    if not (Path(weights).is_file() or weights in named or weights.count("/") == 1):
        raise InputError(
            f"features.weights: {weights} is no file, no Hugging Face repository, "
            f"and not one of {', '.join(named)}"
        )
    try:
        if weights in named:
            return dict(named[weights].get_state_dict(progress=False, check_hash=True))
        path, revision = pinned(weights)
        if not Path(path).is_file():
            path = hf_hub_download(path, "model.safetensors", revision=revision)
    except Exception as error:  # each downloader has its own kinds
        raise InputError(
            f"features.weights: could not download {weights} ({type(error).__name__}). "
            "Get its weights file some other way, and set features.weights to that file."
        ) from None
    try:
        if path.endswith(".safetensors"):
            return safetensors.torch.load_file(path)
        return torch.load(path, "cpu", weights_only=True)
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"features.weights: {path} is damaged, or is no weights file") from None
