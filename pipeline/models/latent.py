"""The ELBO that the latent-variable systems share (Calixto et al. 2019)."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from ..config.schema import Run
from ..data.pairs import Batch
from ..ops.distributed import total
from ..ops.linear import MLP
from ..ops.residual import Dropout
from ..text.vocabulary import Vocabulary
from .backbone import Context
from .gaussian import Gaussian, kl_divergence, unit_gaussian_nll
from .system import Objective, System, Terms

ACTIVE_VARIANCE = 0.01


class LatentSystem(System):
    predicts_image: ClassVar[bool] = True

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        assert run.latent
        self.latent, self.free_bits = run.latent, run.kl_free_bits
        self.image_dropout = Dropout(run.model.dropout)
        if self.predicts_image:
            self.image_decoder = MLP(run.latent.size, run.latent.hidden, feature_size)

    @abstractmethod
    def prior(self, context: Context) -> Gaussian: ...

    @abstractmethod
    def posterior(self, context: Context, batch: Batch) -> Gaussian: ...

    @abstractmethod
    def predictive(self, context: Context, batch: Batch) -> Gaussian:
        """The distribution of z at test time, which may read the source only."""

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        context = self.backbone.encode(batch.source)
        z = self.predictive(context, batch)
        return context._replace(z=z.sample() if sample else z.location)

    def forward(self, batch: Batch, objective: Objective) -> Terms:
        """The negative ELBO, from one sample of z:

        -log P(y|x,z) + image_weight * -log N(v | MLP(z), I) + kl_weight * max(free bits, KL(q || p))
        """
        context = self.backbone.encode(batch.source)
        q = self.posterior(context, batch)
        z = q.sample()
        terms = {"translation": self.translation_loss(context._replace(z=z), batch, objective)}
        if self.predicts_image:
            terms["image"] = self.image_loss(z, batch)
        terms["kl"] = (kl_divergence(q, self.prior(context)) * batch.real).sum()

        sentences = batch.real.sum()
        binds = total(terms["kl"]) < self.free_bits * total(sentences)
        floored_kl = torch.where(binds, self.free_bits * sentences, terms["kl"])
        warmed = (objective.update / max(self.latent.kl_warmup, 1)).clamp(max=1)
        loss = terms["translation"] + self.latent.image_weight * terms.get("image", 0)
        loss = loss + self.latent.kl_weight * warmed * floored_kl
        return {"loss": loss, **terms, "floor_binds": binds * sentences.float()}

    def image_loss(self, z: Tensor, batch: Batch) -> Tensor:
        """-log N(v | MLP(z), I), summed over the sentences that have an image."""
        return (unit_gaussian_nll(self.image(batch), self.image_decoder(z)) * batch.has_image).sum()

    def embed(self, batch: Batch) -> Tensor | None:
        return self.condition(batch).z

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        kls, means, losses = [], [], []
        for batch in batches:
            context = self.backbone.encode(batch.source)
            q = self.posterior(context, batch)
            kls.append(kl_divergence(q, self.prior(context)))
            means.append(q.location)
            if self.predicts_image:  # from the test-time z: a posterior that reads v could copy it
                predicted = self.image_decoder(self.predictive(context, batch).location)
                constant = self.scale_image(self.get_buffer("image_mean"))
                pair = [
                    unit_gaussian_nll(self.image(batch), guess) for guess in (predicted, constant)
                ]
                losses.append(torch.stack(pair, 1)[batch.has_image])
        figures = {
            "kl": float(torch.cat(kls).mean()),
            "active_units": float((torch.cat(means).var(0, correction=0) > ACTIVE_VARIANCE).sum()),
        }
        if sum(map(len, losses)):
            figures["image_loss"], figures["image_loss_of_mean"] = (
                torch.cat(losses).mean(0).tolist()
            )
        return figures
