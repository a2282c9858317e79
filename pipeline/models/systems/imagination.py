"""The objective of Elliott and Kádár's (2017) Imagination: translate, and pick out the image."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...config.schema import Run
from ...config.types import Amount, Section, Share
from ...data.pairs import NO_IMAGE, Batch
from ...ops.linear import Affine
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..system import Diagnostic, Objective, System, Terms


def cosines(imagined: Tensor, images: Tensor) -> Tensor:
    """S[i, j] = cos(vhat_i, v_j)"""
    return (F.normalize(imagined.float()) @ F.normalize(images).T).float()


def ranking_loss(similarity: Tensor, image_row: Tensor, margin: float) -> Tensor:
    """The mean of both hinges over pairs of sentences that have different images."""
    present = image_row != NO_IMAGE
    negative = present[:, None] & present & (image_row[:, None] != image_row)
    right = similarity.diagonal()
    hinges = (margin - right[:, None] + similarity).relu() + (margin - right + similarity).relu()
    return (hinges * negative).sum() / negative.sum().clamp(min=1)


class Imagination(System):
    reads = ("images",)
    diagnostics = {
        "median_rank": Diagnostic("median rank of the image", 1),
        "ranked_images": Diagnostic("images ranked", 0, headline=False),
    }

    class Settings(Section):
        weight: Share = 0.5  # loss = (1 - weight) * translation + weight * ranking
        margin: Amount = 0.1
        nats: Amount = 10  # what ranking at chance costs a sentence, besides `weight`

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        self.to_image = Affine(run.model.width, feature_size)

    def imagine(self, context: Context) -> Tensor:
        """vhat [B, F]"""
        return self.to_image(context.mean()).tanh()

    def forward(self, batch: Batch, objective: Objective) -> Terms:
        context = self.condition(batch)
        translation = self.translation_loss(context, batch, objective)
        similarity = cosines(self.imagine(context), self.image(batch))
        weight, margin = self.settings.weight, self.settings.margin
        ranking = ranking_loss(similarity, batch.image_row, margin) * batch.real.sum()
        at_chance = 2 * margin or 1.0
        loss = (1 - weight) * translation + (weight + self.settings.nats / at_chance) * ranking
        return {"loss": loss, "translation": translation, "ranking": ranking}

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        imagined = torch.cat([self.imagine(self.condition(b))[b.has_image] for b in batches])
        if not len(imagined):
            return {}
        images = torch.cat([self.image(b)[b.has_image] for b in batches])
        rows, right = torch.cat([b.image_row[b.has_image] for b in batches]).unique(
            return_inverse=True
        )
        candidates = images.new_zeros(len(rows), images.shape[1]).index_copy_(0, right, images)
        similarity = cosines(imagined, candidates)
        ranks = (similarity >= similarity.gather(1, right[:, None])).sum(1)
        return {
            "median_rank": float(ranks.float().quantile(0.5)),
            "ranked_images": float(len(rows)),
        }
