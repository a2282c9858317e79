"""SigLIP or SigLIP 2, which says how well a text suits a photo."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from ..ops.linear import Affine
from ..ops.precision import computing_in
from ..support.download import from_hub
from ..support.errors import InputError
from .encoder import pinned
from .photos import Picture, open_photo

BATCH = 8
REMEMBERED = 10_000  # texts, or 30 MB
FILES = ("*.json", "*.model", "model*.safetensors")


class Eyes:
    """A photo's vector times a text's is their logit, less `bias`."""

    def __init__(self, name: str, device: torch.device) -> None:
        name, revision = pinned(name)
        transformers.logging.set_verbosity_error()  # it warns of ids that SigLIP never uses
        if not (folder := Path(name)).is_dir():
            folder = from_hub("the image-text encoder", name, revision, _whole, *FILES)
        try:
            transformers.logging.disable_progress_bar()  # the download's is the one worth seeing
            network: Any = transformers.SiglipModel.from_pretrained(folder)
            self.processor = transformers.AutoProcessor.from_pretrained(folder)
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the image-text encoder {name} cannot be loaded: {reason}") from None
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = Affine
        self.network, self.device = network.float().to(device), device
        self.bias = network.logit_bias.item()
        self.known: dict[str, Tensor] = {}

    def forget(self) -> None:
        """Between jobs, so that memory stays level over a long input."""
        if len(self.known) > REMEMBERED:
            self.known = {}  # not cleared: another thread may be reading it

    @torch.inference_mode()
    def photos(self, pictures: Sequence[Picture]) -> Tensor:
        vectors = []
        with computing_in("auto", self.device):
            for start in range(0, len(pictures), BATCH):
                images = [open_photo(picture) for picture in pictures[start : start + BATCH]]
                pixels = self.processor.image_processor(images, return_tensors="pt").pixel_values
                vectors.append(self.network.vision_model(pixels.to(self.device)).pooler_output)
        return _unit(torch.cat(vectors)) * self.network.logit_scale.exp().cpu()

    @torch.inference_mode()
    def texts(self, lines: Sequence[str]) -> list[Tensor]:
        """SigLIP was trained on lower-cased texts padded to one length, and reads the padding."""
        known = self.known
        if not (new := [line for line in dict.fromkeys(lines) if line not in known]):
            return [known[line] for line in lines]
        longest = self.network.config.text_config.max_position_embeddings
        options = {"truncation": True, "max_length": longest, "padding": "max_length"}
        with computing_in("auto", self.device):
            for start in range(0, len(new), BATCH):
                part = new[start : start + BATCH]
                ids = self.processor.tokenizer(list(map(str.lower, part)), **options).input_ids
                found = self.network.text_model(torch.tensor(ids, device=self.device))
                known.update(zip(part, _unit(found.pooler_output), strict=True))
        return [known[line] for line in lines]


def _whole(folder: Path) -> bool:
    """One in shards never counts as whole, so the Hub is asked for any that are missing."""
    return all(
        any(folder.glob(part)) for part in ("model.safetensors", "tokenizer*", "preprocessor*")
    )


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float(), dim=1).cpu()
