"""What a system, the trainer and the search may ask of an encoder-decoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor, nn

from ..data.pairs import Sentences
from ..ops.int8 import Int8Weight
from ..ops.layout import Layout

# Target embeddings [N, D] and the batch's sentence that each belongs to [N] -> [N, D]
Adapt = Callable[[Tensor, Tensor], Tensor]


def unchanged(embeddings: Tensor, sentences: Tensor) -> Tensor:
    return embeddings


@dataclass(frozen=True)
class Context:
    """All that the decoder is conditioned on."""

    states: Tensor  # [source rows, D]
    layout: Layout
    z: Tensor | None = None  # [B, Z]
    target: Adapt = unchanged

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
    """One in backbones/ is built from `Model`, the vocabulary, and the size of z or 0."""

    @abstractmethod
    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        """`added` [source rows, D] goes onto the embeddings."""

    @abstractmethod
    def embed_target(self, ids: Tensor) -> Tensor:
        """[N] -> [N, D]"""

    def decoder_embeddings(self, context: Context, inputs: Sentences) -> Tensor:
        """[target rows, D] as the system has changed them."""
        return context.target(self.embed_target(inputs.ids), inputs.layout.sentences)

    @abstractmethod
    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        """[target rows, D] inputs of the output layer, for all positions at once."""

    @abstractmethod
    def start(self, context: Context) -> Decoding: ...

    @abstractmethod
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """Weight [outputs, D] and bias."""

    def scoring_layer(self) -> tuple[Tensor | Int8Weight, Tensor | None]:
        """The same for `linear` and `best_words`, up to a shift that no softmax notices."""
        return self.output_layer()

    def untuned(self) -> AbstractContextManager[None]:
        """Within it, a backbone with adapters computes as its base does."""
        return nullcontext()

    def hidden_layers(self) -> list[nn.Module]:
        """Those whose matrices suit Muon."""
        return []

    def initialise(self, module: nn.Module) -> None:
        """Give a system's `Affine` and `Recurrent` layers the backbone's initial weights, if any."""
