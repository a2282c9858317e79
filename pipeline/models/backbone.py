"""What a system, the trainer and the search may ask of an encoder-decoder."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

from torch import Tensor, nn

from ..data.pairs import Sentences
from ..ops.layout import Layout


class Context(NamedTuple):
    """All that the decoder is conditioned on."""

    states: Tensor  # [source rows, D]
    layout: Layout
    z: Tensor | None = None  # [B, Z]

    def mean(self) -> Tensor:
        """[B, D] the mean encoder state."""
        return self.layout.mean(self.states)


class Decoding(Protocol):
    """The decoder's cached state for R hypotheses, at first one for each sentence."""

    def step(self, tokens: Tensor) -> Tensor:
        """[R] latest tokens -> [R, D] inputs of the output layer."""

    def select(self, rows: Tensor) -> None:
        """Continue with these hypotheses; a row may be repeated or left out."""


class Backbone(nn.Module, ABC):
    @abstractmethod
    def encode(self, source: Sentences) -> Context: ...

    @abstractmethod
    def embed_target(self, ids: Tensor) -> Tensor:
        """[N] -> [N, D]"""

    @abstractmethod
    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        """[target rows, D] inputs of the output layer, for all positions at once."""

    @abstractmethod
    def start(self, context: Context) -> Decoding: ...

    @abstractmethod
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """Weight [outputs, D] and bias."""

    def initialise(self, module: nn.Module) -> None:
        """Give a system's own layers the backbone's initial weights, if it prescribes any."""
