"""VMMT whose prior sees the photo too, so that z holds something that the source lacks."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from ...config.schema import Run
from ...config.types import Section, Share
from ...data.pairs import Batch
from ...ops.linear import Affine
from ...ops.recurrent import Bidirectional
from ...ops.residual import Dropout
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..gaussian import Gaussian, GaussianNet
from ..latent import LatentSystem

QUIET = 0.1  # the prior's scale is times this, so that at first z is more signal than noise


@dataclass(frozen=True)
class Seen(Context):
    image: Tensor = field(kw_only=True)  # [B, Z] affine(v), or 0 without a photo


class VisualPrior(LatentSystem):
    needs_image_at_test = True

    class Settings(Section):
        dropout: Share = 0.3  # on the features
        without_image: Share = 0.1  # the share of training sentences whose image is withheld

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        width, hidden, size = run.model.width, self.latent.hidden, self.latent.size
        self.image_dropout = Dropout(self.settings.dropout)
        self.read_image = Affine(feature_size, size)
        self.prior_net = GaussianNet(width + size, hidden, size, self.latent.activation)
        self.read_target = Bidirectional("lstm", width, hidden)
        self.posterior_net = GaussianNet(size + hidden, hidden, size, self.latent.activation)
        self.step = nn.Parameter(torch.zeros(size))  # how far q may move from p
        self.to_states = Affine(size, width)
        self.gate = Affine(2 * width, width)

    def encode(self, batch: Batch) -> Seen:
        encoded = self.backbone.encode(batch.source)
        shown = self.shown(batch, self.settings.without_image)
        image = self.read_image(self.image_dropout(self.image(batch))).float() * shown[:, None]
        return Seen(encoded.states, encoded.layout, image=image)

    def prior(self, context: Context) -> Gaussian:
        """p(z|x,v), which without a photo is p(z|x)."""
        assert isinstance(context, Seen)
        location, scale = self.prior_net(torch.cat([context.mean(), context.image], 1))
        return Gaussian(location + context.image, QUIET * scale)

    def posterior(self, context: Context, batch: Batch) -> Gaussian:
        """q(z|x,y,v), as a correction of the prior: what the photo says then costs no KL."""
        (ids, layout), p = batch.target, self.prior(context)
        y = layout.mean(self.read_target(self.backbone.embed_target(ids).detach(), layout))
        shift, stretch = self.posterior_net(torch.cat([p.location.detach(), y], 1))
        return Gaussian(p.location + p.scale * self.step * shift, p.scale * stretch**self.step)

    def given(self, context: Context, z: Tensor) -> Context:
        """z also enters the encoder's states through a gate, so that a hidden word can take it up."""
        h, layout = context.states, context.layout
        added = layout.spread(self.to_states(z))
        return Context(h + self.gate(torch.cat([h, added], 1)).sigmoid() * added, layout, z)

    def predictive(self, context: Context, batch: Batch) -> Gaussian:
        return self.prior(context)
