"""The networks that `features.extractor` names, behind one interface."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub.errors import EntryNotFoundError
from PIL import Image
from torch import Tensor, nn

from ..ops.linear import linear
from ..support.errors import InputError, suggestion
from .resnet import FoldedResNet
from .transform import Transform
from .weights import DEFAULT, checksum, load_network, pinned, seeded

SIGLIP = "google/siglip-base-patch16-224"
OPEN_CLIP = "open_clip_model.safetensors"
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
    def convolutional(self) -> bool:
        """Whether its work is mostly convolutions, rather than linear layers."""
        kinds = [type(module) for module in self.network.modules()]
        return sum(issubclass(kind, nn.Conv2d) for kind in kinds) > kinds.count(_Linear)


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
    if not weights.startswith("timm/") or Path(weights).exists():
        return Transform()
    import timm

    config = timm.get_pretrained_cfg(weights.removeprefix("timm/").partition("@")[0])
    return _timm_transform(config.to_dict()) if config else Transform()


def _timm_transform(config: dict[str, Any], crop: int = 0) -> Transform:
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


def _timm(weights: str) -> Encoder:
    import timm

    name = weights.removesuffix(":random")
    if Path(name).is_dir():
        name = f"local-dir:{name}"
    elif "/" in name:
        name = "hf-hub:" + "@".join(filter(None, pinned(name.removeprefix("hf-hub:"))))
    elif not timm.is_model(name):
        near = suggestion(name, timm.list_pretrained()).partition("choose from")[0]
        raise InputError(
            f"features.weights: timm has no model {name}; "
            + (near or "name one, such as vit_small_patch14_dinov2.lvd142m, or NAME:random")
        )
    create = partial(timm.create_model, name, not weights.endswith(":random"), num_classes=0)
    with _loading(weights), seeded():
        try:
            network: Any = create()
        except (
            EntryNotFoundError
        ):  # some copies of CLIP have only OpenCLIP's file, which timm reads
            network = create(pretrained_cfg_overlay={"hf_hub_filename": OPEN_CLIP})
    digest, transform = checksum(network), _timm_transform(network.pretrained_cfg)
    # DINOv2 is published for 518 pixels, at six times the cost, but was mostly trained at 224.
    if transform.crop > 512 and hasattr(network, "set_input_size"):
        transform = _timm_transform(network.pretrained_cfg, 224)
        network.set_input_size(img_size=(224, 224))

    def forward(images: Tensor) -> tuple[Tensor, Tensor]:
        last = network.forward_features(images)
        pooled = network.forward_head(last)
        if last.ndim == 3:
            return pooled, _as_map(last)
        channels_last = last.shape[1] == last.shape[2] != last.shape[3]
        return pooled, last.permute(0, 3, 1, 2) if channels_last else last

    return Encoder(_for_inference(network), weights, digest, transform, lambda _: forward)


def _siglip(weights: str) -> Encoder:
    try:
        import transformers
    except ImportError:
        raise InputError("siglip needs transformers: pip install 'vmmt[siglip]'") from None
    weights = SIGLIP if weights == DEFAULT else weights
    transformers.logging.set_verbosity_error()  # it lists the text tower's weights as unused
    transformers.logging.disable_progress_bar()
    network: Any
    with _loading(weights), seeded():
        if weights == "random":
            small = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2}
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
        return output.pooler_output, _as_map(output.last_hidden_state)

    transform = Transform(size, size, "squash", method, *scaling)
    return Encoder(
        _for_inference(network), weights, checksum(network), transform, lambda _: forward
    )


def _as_map(tokens: Tensor) -> Tensor:
    """[B, T, G] -> [B, G, h, h], without the class and register tokens that come first."""
    side = math.isqrt(tokens.shape[1])
    return tokens[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)


class _Linear(nn.Linear):
    """Follows `computing_in`, int16 included."""

    def forward(self, input: Tensor) -> Tensor:
        rows = linear(input.reshape(-1, input.shape[-1]), self.weight, self.bias)
        return rows.view(*input.shape[:-1], -1)


def _for_inference(network: nn.Module) -> nn.Module:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear
    return network.eval().requires_grad_(False)


@contextmanager
def _loading(weights: str) -> Iterator[None]:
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


TOWERS = ("siglip", "siglip_vision_model")
LOADERS = {"resnet50": _resnet50, "vgg16": _vgg16, "timm": _timm, "siglip": _siglip}
