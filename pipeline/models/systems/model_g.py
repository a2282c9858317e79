"""The objective of Toyama et al.'s (2016) model G."""

from .vmmt_c import ConditionalPrior


class ModelG(ConditionalPrior):
    """The posterior reads the image, but nothing has to predict it."""

    predicts_image = False
