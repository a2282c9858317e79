"""Raw sentences in, readable sentences out, with nothing but a model's folder."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias
from unicodedata import normalize

import numpy as np
import torch

from .config.types import PRECISIONS
from .data.pairs import NO_IMAGE, Pairs
from .decoding.search import rescore, search
from .models.ensemble import load_models
from .models.folder import TrainedModel
from .models.latent import LatentSystem
from .ops.precision import choose_device, computing_in
from .support.errors import InputError, suggestion
from .text.bpe import join_pieces
from .text.limits import require_short
from .text.readable import detokenize
from .text.tokenize import Tokenizer
from .text.truecase import Truecaser

if TYPE_CHECKING:
    from .vision.extract import Extractor

AnyPath: TypeAlias = str | PathLike[str]
# For each sentence a photo's path, or None; or else a matrix with a row of features for each.
Images: TypeAlias = Sequence[AnyPath | None] | np.ndarray | None


class Translation(NamedTuple):
    text: str
    score: float  # log-probability / length ** length_penalty


class Translator:
    def __init__(self, model: TrainedModel, device: torch.device, precision: str = "fp32") -> None:
        if precision not in PRECISIONS:
            raise InputError(
                f"unknown precision {precision!r}; {suggestion(precision, PRECISIONS)}"
            )
        self.model, self.device, self.precision = model, device, precision
        model.system.to(device)

    @classmethod
    def load(
        cls, path: AnyPath | Sequence[AnyPath], device: str = "auto", precision: str = "fp32"
    ) -> Self:
        """A model's folder, or a list of them for an ensemble."""
        folders = [path] if isinstance(path, str | PathLike) else path
        return cls(load_models(list(map(Path, folders))), choose_device(device), precision)

    def translate(
        self,
        sentences: Sequence[str],
        images: Images = None,
        *,
        beam: int = 5,
        length_penalty: float = 1.0,
        sample_seed: int | None = None,
    ) -> list[str]:
        """One translation for each sentence. With `sample_seed`, z is drawn rather than its mean."""
        found = self.nbest(
            sentences,
            images,
            n=1,
            beam=beam,
            length_penalty=length_penalty,
            sample_seed=sample_seed,
        )
        return [translations[0].text for translations in found]

    def nbest(
        self,
        sentences: Sequence[str],
        images: Images = None,
        *,
        n: int = 5,
        beam: int = 5,
        length_penalty: float = 1.0,
        sample_seed: int | None = None,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each sentence, best first. An empty sentence has one, empty."""
        run, sample = self.model.run, sample_seed is not None
        if not (1 <= n <= 100 and 1 <= beam <= 100):
            raise InputError("the beam and the number of translations must be from 1 to 100")
        if sample and not any(isinstance(m, LatentSystem) for m in self.model.system.members):
            raise InputError(f"{run.system} has no z to sample")
        sources = _tokenise(sentences, run.source, "the input")
        pairs = self._pairs(sources, None, images)
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus), computing_in(self.precision, self.device):
            torch.manual_seed(sample_seed or 0)
            found = search(
                self.model.system,
                pairs,
                max(beam, n),
                length_penalty,
                sample=sample,
                description="translating",
            )
        truecase, decode = Truecaser(self.model.truecase), self.model.vocabulary.decode
        results = []
        for source, hypotheses in zip(sources, found, strict=True):
            texts = detokenize((join_pieces(decode(h.ids)) for h in hypotheses[:n]), run.target)
            ranked = [
                Translation(truecase(text), h.score)
                for text, h in zip(texts, hypotheses, strict=False)
            ]
            results.append(ranked if source or run.system == "mlm" else [Translation("", 0.0)])
        return results

    def score(
        self, sentences: Sequence[str], translations: Sequence[str], images: Images = None
    ) -> list[float]:
        """The natural logarithm of each translation's probability, given its sentence."""
        if len(sentences) != len(translations):
            raise InputError(
                f"there are {len(sentences)} sentences, but {len(translations)} translations"
            )
        sources = _tokenise(sentences, self.model.run.source, "the input")
        targets = _tokenise(translations, self.model.run.target, "the translations")
        with computing_in(self.precision, self.device):
            return rescore(self.model.system, self._pairs(sources, targets, images))

    def _pairs(self, sources: list[str], targets: list[str] | None, images: Images) -> Pairs:
        encoded = None if targets is None else self.model.encode_targets(targets)
        return Pairs(
            self.model.encode_sources(sources),
            encoded,
            self.device,
            *self._features(images, len(sources)),
        )

    def _features(self, images: Images, count: int) -> tuple[np.ndarray, np.ndarray]:
        size = self.model.features.get("size", 0)
        matrix, rows = np.zeros((0, size), np.float16), np.full(count, NO_IMAGE)
        if images is None:
            return matrix, rows
        if not self.model.system.needs_image_at_test:
            raise InputError(
                f"{self.model.run.system} does not look at images when it translates; leave them out"
            )
        if len(images) != count:
            raise InputError(f"there are {count} sentences, but {len(images)} images")
        if isinstance(images, np.ndarray):
            if images.shape != (count, size) or not np.isfinite(images).all():
                raise InputError(f"the features must be finite, with the shape ({count}, {size})")
            return images.astype(np.float16), np.arange(count)
        photos = {Path(image): None for image in images if image}
        index = {photo: row for row, photo in enumerate(photos)}
        rows = np.array([index[Path(image)] if image else NO_IMAGE for image in images], np.int64)
        return self._extractor(list(photos)) if photos else matrix, rows

    @cached_property
    def _extractor(self) -> "Extractor":
        from .vision.extract import Extractor  # torchvision takes a second to load

        origin = self.model.features
        if "weights_sha256" not in origin:
            raise InputError(
                "this model was trained on ready-made features; give it those, not photos"
            )
        extractor = Extractor(origin["extractor"], origin["weights"], self.device, "fp32")
        if extractor.origin["weights_sha256"] != origin["weights_sha256"]:
            raise InputError(
                f"{origin['weights']} now holds other weights than this model was trained with"
            )
        return extractor


def _tokenise(sentences: Sequence[str], language: str, name: str) -> list[str]:
    if isinstance(sentences, str):
        raise InputError("give a list of sentences, not one string")
    require_short(sentences, name)
    tokenizer = Tokenizer(language)
    return [tokenizer(" ".join(normalize("NFC", sentence).split())) for sentence in sentences]
