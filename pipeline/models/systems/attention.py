"""Selective attention (Li et al. 2022): each source word attends to the patches, through a gate."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...config.schema import Run
from ...config.types import Section, Share, Size
from ...data.pairs import Batch
from ...ops.linear import Affine
from ...ops.residual import Dropout
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..system import Diagnostic, System, statistics


class Attention(System):
    reads = ("images", "patches")
    needs_image_at_test = True
    diagnostics = {"gate": Diagnostic("mean gate", digits=3)}

    class Settings(Section):
        heads: Size = 4
        dropout: Share = 0.3  # on the features
        without_image: Share = 0.1  # the share of training sentences whose image is withheld

    def __init__(
        self, run: Run, vocabulary: Vocabulary, feature_size: int, patch_size: int
    ) -> None:
        super().__init__(run, vocabulary, feature_size)
        width = run.model.width
        inner = width // self.settings.heads * self.settings.heads or self.settings.heads
        self.register_buffer("patch_mean", torch.zeros(patch_size))
        self.register_buffer("patch_scale", torch.ones(patch_size))
        self.dropout = Dropout(self.settings.dropout)
        self.project_pooled = Affine(feature_size, inner)
        self.project_patches = Affine(patch_size, inner)
        self.norm = nn.LayerNorm(inner)
        self.query = Affine(width, inner)
        self.output = Affine(inner, width)
        self.gate = Affine(2 * width, width)

    def fit_patches(self, patches: Tensor) -> None:
        if self.standardize:
            self.patch_mean, self.patch_scale = statistics(patches.flatten(0, 1))

    def keys(self, batch: Batch) -> Tensor:
        """P [B, 1 + K, D] = norm(affine(patches)), with the pooled vector as one more patch."""
        assert batch.patches is not None
        patches = self.dropout((batch.patches - self.patch_mean) / self.patch_scale)
        projected = self.project_patches(patches.flatten(0, 1)).unflatten(0, patches.shape[:2])
        pooled = self.project_pooled(self.dropout(self.image(batch)))
        return self.norm(torch.cat([pooled[:, None], projected[batch.patch_row]], 1).float())

    def fuse(self, batch: Batch) -> tuple[Context, Tensor, Tensor]:
        """h + sigmoid(affine([h; a])) * a, the gates [source rows, D] and weights [B, S, 1 + K]."""
        encoded = self.backbone.encode(batch.source)
        h, layout = encoded.states, encoded.layout
        q, p = (
            x.unflatten(2, (self.settings.heads, -1)).transpose(1, 2)
            for x in (layout.unpack(self.query(h)), self.keys(batch))
        )
        weights = (q @ p.mT * p.shape[-1] ** -0.5).softmax(-1)
        seen = self.shown(batch, self.settings.without_image)
        a = self.output(layout.pack((weights @ p).transpose(1, 2).flatten(2)).float())
        a = a * layout.spread(seen[:, None])
        gate = self.gate(torch.cat([h, a], 1)).sigmoid()
        return Context(h + gate * a, layout), gate, weights.mean(1)

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        return self.fuse(batch)[0]

    def look(self, batch: Batch) -> Tensor:
        return self.fuse(batch)[2][..., 1:]

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        gates = torch.cat(
            [b.source.layout.mean(self.fuse(b)[1].float())[b.has_image] for b in batches]
        )
        return {"gate": float(gates.mean())} if len(gates) else {}
