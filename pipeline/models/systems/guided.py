"""A visual token, masked sources, a KL term to the frozen base and guidance, after ZeroMMT."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ...config.schema import Run
from ...config.types import Amount, Section, Share
from ...data.pairs import Batch
from ...ops.linear import Affine
from ...ops.residual import Dropout
from ...text.vocabulary import EOS, PAD, UNK, Vocabulary
from ..backbone import Context, Decoding
from ..system import Objective, System, Terms


class Guided(System):
    reads = ("images",)
    needs_image_at_test = True
    only_photographed = True

    class Settings(Section):
        masked: Share = 0.25  # of the source's pieces
        kl_weight: Amount = 0.1
        guidance: Amount = 1.25  # 0 ignores the photo, and 1 takes the model as it was trained
        dropout: Share = 0.1  # on the features
        without_image: Share = 0.1  # the share of training sentences whose image is withheld

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        self.prefix = len(vocabulary.frame.before)
        self.dropout = Dropout(self.settings.dropout)
        self.project = Affine(feature_size, run.model.width)

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        """affine(v) is added to the source's end-of-sentence token, which all its words attend to."""
        ids, layout = batch.source
        shown = self.shown(batch, self.settings.without_image)
        token = self.project(self.dropout(self.image(batch))).float() * shown[:, None]
        return self.backbone.encode(batch.source, layout.spread(token) * (ids == EOS)[:, None])

    def forward(self, batch: Batch, objective: Objective) -> Terms:
        """-log P(y | masked x, v) + kl_weight * KL(base(y | x) || P(y | x, v))"""
        ids, layout = batch.source
        words = (ids > EOS) & (layout.positions >= self.prefix)
        hidden = words & (torch.rand_like(ids, dtype=torch.float) < self.settings.masked)
        masked = replace(batch, source=batch.source._replace(ids=ids.masked_fill(hidden, UNK)))
        translation = self.translation_loss(self.condition(masked), batch, objective)

        with torch.no_grad(), self.backbone.untuned():
            base = self._predictions(self.backbone.encode(batch.source), batch)
        own = self._predictions(self.condition(batch), batch)
        each = F.kl_div(own, base, reduction="none", log_target=True).sum(1)
        drift = (each * (batch.target.ids != PAD)).sum()
        loss = translation + self.settings.kl_weight * drift
        return {"loss": loss, "translation": translation, "drift": drift}

    def _predictions(self, context: Context, batch: Batch) -> Tensor:
        return self.logits(self.backbone.decode(context, batch.target.shifted())).log_softmax(1)

    def _contexts(self, batch: Batch) -> list[Context]:
        return [self.backbone.encode(batch.source), self.condition(batch)]

    def start(self, batch: Batch, sample: bool = False) -> Decoding:
        text, seen = map(self.backbone.start, self._contexts(batch))
        return GuidedDecoding(text, seen, self.settings.guidance)

    def word_log_probabilities(self, batch: Batch) -> Tensor:
        inputs = batch.target.shifted()
        text, seen = (self.backbone.decode(c, inputs).float() for c in self._contexts(batch))
        logits = self.logits(text.lerp(seen, self.settings.guidance))
        return -F.cross_entropy(logits, batch.target.ids, reduction="none")


class GuidedDecoding:
    """text + guidance * (seen - text). The output layer is affine, so the logits mix likewise."""

    def __init__(self, text: Decoding, seen: Decoding, guidance: float) -> None:
        self.text, self.seen, self.guidance = text, seen, guidance

    def step(self, tokens: Tensor) -> Tensor:
        return self.text.step(tokens).float().lerp(self.seen.step(tokens).float(), self.guidance)

    def select(self, rows: Tensor) -> None:
        self.text.select(rows)
        self.seen.select(rows)
