"""SigLIP or SigLIP 2, which says how well a text suits a photo."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from ..ops.precision import computing_in, fastest, resolve
from ..support.cache import code, versions
from ..support.download import from_hub
from ..support.errors import InputError
from ..support.files import read_json
from . import siglip
from .photos import Picture, Transform, load_crop
from .revisions import pinned
from .text_vectors import TextVectors

ROWS = 800  # positions in a batch
STORED_AT_ONCE = 10  # batches of texts
REMEMBERED = 10_000  # texts, or 30 MB
FILES = ("*.json", "*.model", "model*.safetensors")


class Eyes:
    """A photo's vector times a text's is their logit, less `bias`.

    Each tower is loaded when it is first needed, and a text is encoded once on a machine.
    """

    def __init__(self, name: str, device: torch.device, precision: str | None = None) -> None:
        """By default it computes in int8 where there is that, or else as `auto` says."""
        self.name, revision = pinned(name)
        if not (folder := Path(self.name)).is_dir():
            folder = from_hub("the image-text encoder", self.name, revision, _whole, *FILES)
        self.folder, self.device = folder, device
        self.precision = resolve(precision or fastest(device), device)
        with self._loading():
            if (kind := read_json(folder / "config.json")["model_type"]) != "siglip":
                raise ValueError(f"it is of the type {kind}, not siglip")
            weights = siglip.mapped(folder)
            self.bias, self.scale = (
                float(weights["logit_bias"]),
                weights["logit_scale"].float().exp(),
            )
        files = versions(path for pattern in FILES for path in folder.glob(pattern))
        self.stored = TextVectors((files, self.precision, code(__file__, siglip.__file__)))
        self.known: dict[str, Tensor] = {}

    def forget(self) -> None:
        """Between jobs, so that memory stays level over a long input."""
        if len(self.known) > REMEMBERED:
            self.known = {}  # not cleared: another thread may be reading it

    @torch.inference_mode()
    def photos(self, pictures: Sequence[Picture]) -> Tensor:
        (tower, transform), vectors = self._vision, []
        mean, deviation = (255 * torch.tensor(x) for x in (transform.mean, transform.deviation))
        size = self._batch_size(tower)
        with computing_in(self.precision, self.device):
            for start in range(0, len(pictures), size):
                crops = np.stack([load_crop(p, transform) for p in pictures[start : start + size]])
                vectors.append(
                    tower(((torch.from_numpy(crops) - mean) / deviation).to(self.device))
                )
        return _unit(torch.cat(vectors)) * self.scale

    @torch.inference_mode()
    def texts(self, lines: Sequence[str]) -> list[Tensor]:
        known = self.known
        if new := [line for line in dict.fromkeys(lines) if line not in known]:
            found = self.stored.read(new)
            for encoded in self._encoded([line for line in new if line not in found]):
                self.stored.write(encoded)
                found |= encoded
            known |= {line: torch.from_numpy(v.astype(np.float32)) for line, v in found.items()}
        return [known[line] for line in lines]

    def _encoded(self, lines: list[str]) -> Iterator[dict[str, np.ndarray]]:
        """Some at a time, and in float16 as they are stored, so that a later run gets the same."""
        if not lines:
            return
        tower, spell = self._text
        length, size = len(tower.places), self._batch_size(tower)
        for start in range(0, len(lines), size * STORED_AT_ONCE):
            part = lines[start : start + size * STORED_AT_ONCE]
            ended = ([*spell(line)[: length - 1], spell.end] for line in part)
            ids = torch.tensor([each + [spell.padding] * (length - len(each)) for each in ended])
            with computing_in(self.precision, self.device):
                vectors = _unit(torch.cat(list(map(tower, ids.split(size)))))
            yield dict(zip(part, vectors.half().numpy(), strict=True))

    def _batch_size(self, tower: siglip.Tower) -> int:
        return max(ROWS // len(tower.places), 1) * (1 if self.device.type == "cpu" else 8)

    @cached_property
    def _vision(self) -> tuple[siglip.VisionTower, Transform]:
        with self._loading():
            tower = siglip.VisionTower(self.folder, self.device, self.precision == "int8")
            if (own := self.folder / "preprocessor_config.json").exists():
                config = read_json(own)
            else:  # as transformers 5 saves it
                config = read_json(self.folder / "processor_config.json")["image_processor"]
            size, method = tower.config["image_size"], Image.Resampling(config["resample"]).name
            scaling = tuple(config["image_mean"]), tuple(config["image_std"])
            return tower, Transform(size, size, "squash", method.lower(), *scaling)

    @cached_property
    def _text(self) -> tuple[siglip.TextTower, siglip.Speller]:
        with self._loading():
            tower = siglip.TextTower(self.folder, self.device, self.precision == "int8")
            return tower, siglip.Speller(self.folder)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RuntimeError, KeyError, SafetensorError) as error:
            reason = "it lacks " * isinstance(error, KeyError) + str(error).partition("\n")[0]
            raise InputError(
                f"the image-text encoder {self.name} cannot be loaded: {reason}"
            ) from None


def _whole(folder: Path) -> bool:
    """One in shards never counts as whole, so the Hub is asked for any that are missing."""
    return all(
        any(folder.glob(part)) for part in ("model.safetensors", "tokenizer*", "*processor*")
    )


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float(), dim=1).cpu()
