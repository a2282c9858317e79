"""VMMT with a fixed prior (Calixto et al. 2019)."""

import torch

from ...config.schema import Run
from ...data.pairs import Batch
from ...ops.linear import Affine
from ...text.vocabulary import Vocabulary
from ..backbone import Context
from ..gaussian import Gaussian, GaussianNet
from ..latent import LatentSystem


class FixedPrior(LatentSystem):
    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        hidden = self.latent.hidden
        self.read_source = Affine(run.model.width, hidden)
        self.posterior_net = GaussianNet(hidden, hidden, self.latent.size, self.latent.activation)

    def prior(self, context: Context) -> Gaussian:
        """p(z) = N(0, I)"""
        zero = torch.zeros((), device=context.states.device)
        return Gaussian(zero, zero + 1)

    def posterior(self, context: Context, batch: Batch) -> Gaussian:
        """q(z|x), from detached encoder states."""
        return self.posterior_net(self.read_source(context.mean().detach()))

    def predictive(self, context: Context, batch: Batch) -> Gaussian:
        return self.posterior(context, batch)
