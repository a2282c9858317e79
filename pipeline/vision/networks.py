"""The networks that `features.extractor` names. timm and transformers are imported when needed."""

import difflib
import math
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub.errors import EntryNotFoundError
from PIL import Image
from torch import Tensor

from ..support.errors import InputError, suggestion
from .encoder import (
    Encoder,
    as_map,
    checksum,
    for_inference,
    load_network,
    loading,
    seeded,
)
from .photos import Transform
from .resnet import FoldedResNet
from .revisions import DEFAULT, pinned

SIGLIP = "google/siglip-base-patch16-224"
OPEN_CLIP = "open_clip_model.safetensors"
TOWERS = ("siglip", "siglip_vision_model")


def timm_transform(config: dict[str, Any], crop: int = 0) -> Transform:
    from timm.data import resolve_data_config

    data = resolve_data_config(pretrained_cfg=config)
    crop = crop or data["input_size"][-1]
    return Transform(
        max(crop, math.floor(crop / data["crop_pct"])),
        crop,
        {"squash": "squash", "border": "pad"}.get(data["crop_mode"], "resize"),
        data["interpolation"],
        tuple(data["mean"]),
        tuple(data["std"]),
    )


def load_timm(weights: str) -> Encoder:
    import timm

    name = weights.removesuffix(":random")
    if Path(name).is_dir():
        name = f"local-dir:{name}"
    elif Path(name).is_file():
        raise InputError(f"features.weights: timm needs a folder, with config.json beside {name}")
    elif "/" in name:
        name = "hf-hub:" + "@".join(filter(None, pinned(name.removeprefix("hf-hub:"))))
    elif not timm.is_model(name):
        near = difflib.get_close_matches(name, timm.list_pretrained(), 1, 0.8)
        raise InputError(
            f"features.weights: timm has no model {name}; "
            + (
                f"did you mean {near[0]}?"
                if near
                else "give a name from timm.list_pretrained(), or NAME:random"
            )
        )
    create = partial(timm.create_model, name, not weights.endswith(":random"), num_classes=0)
    with loading(weights), seeded():
        try:
            network: Any = create()
        except (
            EntryNotFoundError
        ):  # some copies of CLIP have only OpenCLIP's file, which timm reads
            network = create(pretrained_cfg_overlay={"hf_hub_filename": OPEN_CLIP})
    digest, transform = checksum(network), timm_transform(network.pretrained_cfg)
    # DINOv2 is published for 518 pixels, at six times the cost, but was mostly trained at 224.
    if transform.crop > 512 and hasattr(network, "set_input_size"):
        transform = timm_transform(network.pretrained_cfg, 224)
        network.set_input_size(img_size=(224, 224))

    def forward(images: Tensor) -> tuple[Tensor, Tensor]:
        last = network.forward_features(images)
        pooled = network.forward_head(last)
        if not isinstance(last, Tensor):  # it has several branches, and no one map
            return pooled, pooled.new_empty(*pooled.shape, 0, 0)
        if last.ndim == 3:
            return pooled, as_map(last)
        channels_last = last.shape[1] == last.shape[2] != last.shape[3]
        return pooled, last.permute(0, 3, 1, 2) if channels_last else last

    return Encoder(for_inference(network), weights, digest, transform, lambda _: forward)


def load_siglip(weights: str) -> Encoder:
    import transformers

    weights = SIGLIP if weights == DEFAULT else weights
    transformers.logging.set_verbosity_error()  # it lists the text tower's weights as unused
    transformers.logging.disable_progress_bar()
    network: Any
    with loading(weights), seeded():
        if weights == "random":
            small: Any = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2}
            network = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**small))
            processor = transformers.SiglipImageProcessor()
        else:
            name, revision = pinned(weights)
            source: dict[str, Any] = {"revision": revision or "main"}
            if transformers.AutoConfig.from_pretrained(name, **source).model_type not in TOWERS:
                raise InputError(f"features.weights: {weights} is no SigLIP model")
            network = transformers.SiglipVisionModel.from_pretrained(name, **source).float()
            processor = transformers.SiglipImageProcessor.from_pretrained(name, **source)
    size, method = network.config.image_size, Image.Resampling(processor.resample).name.lower()
    scaling = tuple(processor.image_mean), tuple(processor.image_std)

    def forward(images: Tensor) -> tuple[Tensor, Tensor]:
        output = network(pixel_values=images)
        return output.pooler_output, as_map(output.last_hidden_state)

    transform = Transform(size, size, "squash", method, *scaling)
    return Encoder(for_inference(network), weights, checksum(network), transform, lambda _: forward)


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
