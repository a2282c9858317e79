"""The distribution of the next word, under one system or the members of an ensemble."""

import torch
from torch import Tensor

from ..data.pairs import Batch
from ..models.ensemble import log_mean
from ..models.system import System
from ..ops.linear import linear
from ..ops.softmax import best_words
from ..text.vocabulary import EOS


class NextWord:
    """Follows R hypotheses, at first one for each sentence. With `sample`, z is drawn."""

    def __init__(self, system: System, batch: Batch, sample: bool = False) -> None:
        self.decodings = [m.backbone.start(m.condition(batch, sample)) for m in system.members]
        self.layers = [m.backbone.output_layer() for m in system.members]
        self.choices = len(self.layers[0][0]) - EOS  # padding and the unknown word are no choice

    def best(self, tokens: Tensor, k: int, must_end: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids [R, k] of the likeliest words after the latest `tokens` [R]."""
        hidden = [decoding.step(tokens) for decoding in self.decodings]
        if len(hidden) == 1:
            scores, words = best_words(hidden[0], *self.layers[0], EOS, k)
        else:
            scores, words = self._all(hidden)[:, EOS:].topk(k)
            words += EOS
        if must_end.any():
            scores[must_end], words[must_end] = -torch.inf, EOS
            scores[must_end, 0] = self._all([h[must_end] for h in hidden])[:, EOS]
        return scores, words

    def select(self, rows: Tensor) -> None:
        """Continue with these hypotheses; a row may be repeated or left out."""
        for decoding in self.decodings:
            decoding.select(rows)

    def _all(self, hidden: list[Tensor]) -> Tensor:
        members = zip(hidden, self.layers, strict=True)
        return log_mean([linear(h, *layer).float().log_softmax(1) for h, layer in members])
