"""VMMT with a conditional prior (Calixto et al. 2019)."""

import torch
from torch import nn

from ...config.schema import Run
from ...data.pairs import Batch
from ...ops.linear import MLP, Affine
from ...ops.recurrent import Bidirectional, embedded
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..gaussian import Gaussian, GaussianNet
from ..latent import LatentSystem


class ConditionalPrior(LatentSystem):
    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        width, hidden, size = run.model.width, self.latent.hidden, self.latent.size
        activation = self.latent.activation
        self.prior_net = GaussianNet(width, hidden, size, activation)
        self.read_source = Affine(width, hidden)
        self.read_target = Bidirectional("lstm", width, hidden)
        self.read_image = MLP(feature_size, hidden, hidden, activation)
        self.no_image = nn.Parameter(torch.zeros(hidden))
        self.posterior_net = GaussianNet(3 * hidden, hidden, size, activation)

    def prior(self, context: Context) -> Gaussian:
        """p(z|x)"""
        return self.capped(self.prior_net(context.mean()))

    def posterior(self, context: Context, batch: Batch) -> Gaussian:
        """q(z|x,y,v), from detached encoder states and target embeddings."""
        ids, layout = batch.target
        x = self.read_source(context.mean().detach())
        with torch.no_grad():
            words = embedded(self.backbone.embed_target, ids)
        y = layout.mean(self.read_target([words], layout))
        v = self.read_image(self.image_dropout(self.image(batch)))
        v = torch.where(batch.has_image[:, None], v, self.no_image)
        return self.capped(self.posterior_net(torch.cat([x, y, v], 1)))

    def predictive(self, context: Context, batch: Batch) -> Gaussian:
        return self.prior(context)

    def capped(self, z: Gaussian) -> Gaussian:
        """A learnt prior leaves z without a unit: widening both Gaussians lowers their KL, until z
        is so large that it saturates the decoder."""
        return Gaussian(z.location, z.scale.clamp(max=self.latent.max_scale or torch.inf))
