"""A control: attention, trained with the images shuffled among the sentences."""

from .attention import Attention


class Shuffled(Attention):
    control = "shuffle"
