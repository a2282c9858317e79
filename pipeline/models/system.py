"""The seam between a system, which says how the image is used, and the trainer and search."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..config.schema import Run
from ..config.types import Section
from ..data.pairs import Batch
from ..ops.linear import linear
from ..ops.softmax import cross_entropy, sampled_cross_entropy
from ..text.vocabulary import PAD, Vocabulary
from . import backbone_class
from .backbone import Backbone, Context, Decoding

Terms = dict[str, Tensor]  # sums over a batch's sentences: "loss" is minimised, and all are logged


class Objective(NamedTuple):
    """What a loss may depend on besides the batch."""

    update: Tensor  # the number of this update, from 1
    label_smoothing: float = 0.0
    word_chance: Tensor | None = None  # for `sampled_cross_entropy`
    consistency: float = 0.0  # if set, the batch holds its sentences twice over


class Diagnostic(NamedTuple):
    """How a figure from `diagnose` is shown. All reach the curves and the report."""

    label: str
    digits: int = 2
    headline: bool = True  # in metrics/val/SYSTEM.json too


class System(nn.Module):
    """Plain translation. A system overrides `condition`, `forward`, or both."""

    reads: ClassVar[tuple[str, ...]] = ()  # any of images, patches and latent
    needs_image_at_test = False
    has_z = False
    learns: ClassVar[bool] = True
    only_photographed: ClassVar[bool] = False  # it trains on no pair without an image
    control: ClassVar[str | None] = None  # in place of features.control
    diagnostics: ClassVar[dict[str, Diagnostic]] = {}
    Settings: ClassVar[type[Section]] = Section  # of the section with the file's name

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__()
        self.settings: Any = self.Settings.model_validate(run.settings)
        self.backbone = self.make_backbone(run, vocabulary)
        if run.images:
            self.register_buffer("image_mean", torch.zeros(feature_size))
            self.register_buffer("image_scale", torch.ones(feature_size))
            self.standardize = run.images.standardize
            self.image_share, self.image_variance = 1.0, float(feature_size)  # see `fit_images`

    @property
    def members(self) -> list["System"]:
        """The systems whose word probabilities the search averages."""
        return [self]

    def make_backbone(self, run: Run, vocabulary: Vocabulary) -> Backbone:
        backbone = backbone_class(run.model.backbone)
        return backbone(run.model, vocabulary, run.latent.size if run.latent else 0)

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        """What the decoder sees at test time. With `sample`, z is drawn rather than its mean."""
        return self.backbone.encode(batch.source)

    def start(self, batch: Batch, sample: bool = False) -> Decoding:
        """For the search. It must agree with `word_log_probabilities`."""
        return self.backbone.start(self.condition(batch, sample))

    def forward(self, batch: Batch, objective: Objective) -> Terms:
        translation = self.translation_loss(self.condition(batch), batch, objective)
        return {"loss": translation, "translation": translation}

    def length_limit(self, batch: Batch) -> Tensor:
        """[B] the most tokens that a translation may have, with its EOS."""
        return 2 * batch.source.layout.lengths + 10

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        """Figures of this system's own, over the whole validation set."""
        return {}

    def advise(self, selected: dict[str, float], history: Sequence[dict[str, float]]) -> list[str]:
        """What the user should know of a finished run, from its validations."""
        return []

    def look(self, batch: Batch) -> Tensor | None:
        """[B, source positions, patches] where each source token looks, for the report."""
        return None

    def embed(self, batch: Batch) -> Tensor | None:
        """[B, any] a vector for each sentence that is worth a picture in the report."""
        return None

    def translation_loss(self, context: Context, batch: Batch, objective: Objective) -> Tensor:
        """-log P(y | context), summed over the batch."""
        hidden = self.backbone.decode(context, batch.target.shifted())
        arguments = (
            hidden,
            *self.backbone.output_layer(),
            batch.target.ids,
            objective.label_smoothing,
        )
        if objective.word_chance is None:
            return cross_entropy(*arguments, objective.consistency)
        return sampled_cross_entropy(*arguments, objective.word_chance, objective.consistency)

    def log_probability(self, batch: Batch) -> Tensor:
        """[B] log P(y | x) under the test-time context."""
        ids, layout = batch.target
        return layout.unpack(self.word_log_probabilities(batch) * (ids != PAD)).sum(1)

    def word_log_probabilities(self, batch: Batch) -> Tensor:
        """[target rows] of each word, given those before it."""
        return self.words_under(self.condition(batch), batch)

    def words_under(self, context: Context, batch: Batch) -> Tensor:
        logits = self.logits(self.backbone.decode(context, batch.target.shifted()))
        return -nn.functional.cross_entropy(logits, batch.target.ids, reduction="none")

    def logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden, *self.backbone.scoring_layer()).float()

    def fit_images(self, features: Tensor, share: float = 1.0) -> None:
        """Store the statistics of the training features [images, F], which `share` of the pairs have."""
        mean, scale = statistics(features)
        self.get_buffer("image_mean").copy_(mean)
        self.get_buffer("image_scale").copy_(scale)
        variance = float(self.scale_image(features).var(0, correction=0).sum())
        self.image_share, self.image_variance = share, variance or 1.0

    def fit_patches(self, patches: Tensor) -> None:
        """A system that reads patches is shown some training images' [images, K, G] beforehand."""

    def scale_image(self, features: Tensor) -> Tensor:
        if not self.standardize:
            return features
        return (features - self.get_buffer("image_mean")) / self.get_buffer("image_scale")

    def image(self, batch: Batch) -> Tensor:
        """v [B, F], and zero for a sentence without an image."""
        return self.scale_image(batch.image) * batch.has_image[:, None]

    def shown(self, batch: Batch, withheld: float) -> Tensor:
        """[B] which sentences get their image. In training a share do not, to learn to do without."""
        if not self.training:
            return batch.has_image
        return batch.has_image & (torch.rand_like(batch.real, dtype=torch.float) >= withheld)


def statistics(features: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean and deviation. One that hardly varies in training is not blown up."""
    deviation = features.std(0, correction=0)
    return features.mean(0), deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6)
