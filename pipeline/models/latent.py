"""The ELBO that the latent-variable systems share (Calixto et al. 2019)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor

from ..config.schema import Run
from ..data.pairs import Batch
from ..ops.distributed import total
from ..ops.linear import MLP
from ..ops.residual import Dropout
from ..text.vocabulary import PAD, Vocabulary
from .backbone import Context
from .gaussian import Gaussian, kl_divergence, unit_gaussian_nll
from .system import Diagnostic, Objective, System, Terms

ACTIVE_VARIANCE = 0.01
COLLAPSED = 0.1  # nats of validation KL


class LatentSystem(System):
    reads = ("images", "latent")
    has_z = True
    predicts_image: ClassVar[bool] = True
    diagnostics = {
        "kl": Diagnostic("KL (nats)"),
        "swap_loss": Diagnostic("loss from swapping z (nats)", headline=False),
        "active_units": Diagnostic("active units", 0, headline=False),
        "image_loss": Diagnostic("image loss", 0, headline=False),
        "image_loss_of_mean": Diagnostic("image loss of the mean vector", 0, headline=False),
        "train_floor_binds": Diagnostic("share of updates under the floor", headline=False),
    }

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        assert run.latent
        self.latent, self.free_bits = run.latent, run.kl_free_bits
        self.image_dropout = Dropout(run.model.dropout)
        if self.predicts_image:
            self.image_decoder = MLP(
                run.latent.size, run.latent.hidden, feature_size, run.latent.activation
            )

    def encode(self, batch: Batch) -> Context:
        """All that the prior may read."""
        return self.backbone.encode(batch.source)

    @abstractmethod
    def prior(self, context: Context) -> Gaussian: ...

    @abstractmethod
    def posterior(self, context: Context, batch: Batch) -> Gaussian: ...

    @abstractmethod
    def predictive(self, context: Context, batch: Batch) -> Gaussian:
        """The distribution of z at test time, which must not read the target."""

    def given(self, context: Context, z: Tensor) -> Context:
        """What the decoder sees of the source and of z."""
        return replace(context, z=z)

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        context = self.encode(batch)
        z = self.predictive(context, batch)
        return self.given(context, z.sample() if sample else z.location)

    def forward(self, batch: Batch, objective: Objective) -> Terms:
        """The negative ELBO, from one sample of z:

        -log P(y|x,z) + image weight * -log N(v | MLP(z), I) + kl_weight * max(free bits, KL(q || p))
        """
        context = self.encode(batch)
        q = self.posterior(context, batch)
        z = q.sample(twice=True) if objective.consistency else q.sample()
        terms = {"translation": self.translation_loss(self.given(context, z), batch, objective)}
        if self.predicts_image:
            terms["image"] = self.image_loss(z, batch)
        terms["kl"] = (kl_divergence(q, self.prior(context)) * batch.real).sum()

        sentences = batch.real.sum()
        binds = total(terms["kl"]) < self.free_bits * total(sentences)
        floored_kl = torch.where(binds, self.free_bits * sentences, terms["kl"])
        warmed = (objective.update / max(self.latent.kl_warmup, 1)).clamp(max=1)
        loss = terms["translation"] + self.image_weight * terms.get("image", 0)
        loss = loss + self.latent.kl_weight * warmed * floored_kl
        return {"loss": loss, **terms, "floor_binds": binds * sentences.float()}

    @property
    def image_weight(self) -> float:
        """At this weight, predicting the mean image costs the average pair `image_nats`."""
        scale = self.image_share * self.image_variance / 2
        return self.latent.image_weight + self.latent.image_nats / scale

    def image_loss(self, z: Tensor, batch: Batch) -> Tensor:
        """-log N(v | MLP(z), I), summed over the sentences that have an image."""
        return (unit_gaussian_nll(self.image(batch), self.image_decoder(z)) * batch.has_image).sum()

    def embed(self, batch: Batch) -> Tensor | None:
        return self.condition(batch).z

    def diagnose(self, batches: Sequence[Batch]) -> dict[str, float]:
        kls, means, losses = [], [], []
        for batch in batches:
            context = self.encode(batch)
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
            "swap_loss": self.swap_loss(batches),
        }
        if sum(map(len, losses)):
            figures["image_loss"], figures["image_loss_of_mean"] = (
                torch.cat(losses).mean(0).tolist()
            )
        return figures

    def swap_loss(self, batches: Sequence[Batch]) -> float:
        """How much worse a sentence's translation is predicted with another sentence's z."""
        contexts = list(map(self.encode, batches))
        own = [self.predictive(*each).location for each in zip(contexts, batches, strict=True)]
        z = torch.cat(own)
        order = torch.randperm(len(z), generator=torch.Generator().manual_seed(0)).to(z.device)
        others = z.index_copy(0, order, z[order.roll(1)]).split([len(b.real) for b in batches])
        lost = 0.0
        for batch, context, *both in zip(batches, contexts, own, others, strict=True):
            kept, swapped = (self.words_under(self.given(context, one), batch) for one in both)
            lost += float(((kept - swapped) * (batch.target.ids != PAD)).sum())
        return lost / len(z)

    def advise(self, selected: dict[str, float], history: Sequence[dict[str, float]]) -> list[str]:
        notes = []
        if selected.get("swap_loss", 0) >= COLLAPSED:
            pass  # z is read, and what the prior knows costs no KL
        elif selected["kl"] < COLLAPSED:
            also = ", or latent.image_nats to 100" if self.predicts_image else ""
            notes.append(
                f"z has collapsed: the validation KL is {selected['kl']:.2f} nats, so this model "
                f"is nmt in effect; raise kl_free_bits to 2 or more{also}"
            )
        elif selected.get("active_units") == 0:  # the floor lets a KL stand that carries nothing
            notes.append(
                "z has collapsed: despite its KL, it is the same for every sentence; "
                "set latent.activation to tanh, or lower the learning rate"
            )
        if self.free_bits and not any(row.get("train_floor_binds") for row in history):
            notes.append(
                f"kl_free_bits is {self.free_bits:g}, but the KL never fell below it, so it changed "
                "nothing in this run; a lighter image term lowers the KL"
            )
        return notes
