"""The networks that `features.extractor` names."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from torch import Tensor

from ..support.errors import InputError, suggestion
from .encoder import Encoder
from .libraries import load_siglip, load_timm, timm_transform
from .resnet import FoldedResNet
from .transform import Transform
from .weights import DEFAULT, load_network


def load_encoder(extractor: str, weights: str) -> Encoder:
    if extractor not in LOADERS:
        raise InputError(f"unknown extractor {extractor!r}; {suggestion(extractor, LOADERS)}")
    with redirect_stdout(sys.stderr):  # torch hub announces its downloads on standard output
        return LOADERS[extractor](weights)


def _resnet50(weights: str) -> Encoder:
    network, digest = load_network("resnet50", weights)
    return Encoder(
        network, weights, digest, _published(weights), lambda p: FoldedResNet(network, p)
    )


def _vgg16(weights: str) -> Encoder:
    network: Any
    network, digest = load_network("vgg16", weights)

    def forward(images: Tensor) -> tuple[Tensor, Tensor]:
        last = network.features(images)
        return network.classifier(network.avgpool(last).flatten(1)), last

    return Encoder(network, weights, digest, _published(weights), lambda _: forward)


def _published(weights: str) -> Transform:
    """timm's weights come with their transform. All others get torchvision's."""
    if weights == DEFAULT:  # known here, since timm takes seconds to import
        return Transform(235, 224, interpolation="bicubic")
    if not weights.startswith("timm/") or Path(weights).exists():
        return Transform()
    import timm

    config = timm.get_pretrained_cfg(weights.removeprefix("timm/").partition("@")[0])
    return timm_transform(config.to_dict()) if config else Transform()


LOADERS = {"resnet50": _resnet50, "vgg16": _vgg16, "timm": load_timm, "siglip": load_siglip}
