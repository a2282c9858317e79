"""Gated fusion (Wu et al. 2021): the image is added to the encoder states through a gate."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...config.schema import Run
from ...data.pairs import Batch
from ...ops.linear import Affine
from ...ops.residual import Dropout
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..system import Diagnostic, System


class Gated(System):
    reads = ("images",)
    needs_image_at_test = True
    diagnostics = {"gate": Diagnostic("mean gate", digits=3)}

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        self.dropout = Dropout(run.model.dropout)
        self.project = Affine(feature_size, run.model.width)
        self.gate = Affine(2 * run.model.width, run.model.width)

    def fuse(self, batch: Batch) -> tuple[Context, Tensor]:
        """h + sigmoid(affine([h; p])) * p with p = affine(v), and the gates [source rows, D]."""
        encoded = self.backbone.encode(batch.source)
        h, layout = encoded.states, encoded.layout
        p = layout.spread(self.project(self.dropout(self.image(batch))) * batch.has_image[:, None])
        gate = self.gate(torch.cat([h, p], 1)).sigmoid()
        return Context(h + gate * p, layout), gate

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        return self.fuse(batch)[0]

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        gates = torch.cat(
            [b.source.layout.mean(self.fuse(b)[1].float())[b.has_image] for b in batches]
        )
        return {"gate": float(gates.mean())} if len(gates) else {}
