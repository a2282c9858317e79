"""The distribution of the next word, under one system or an ensemble, without words that loop."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.pairs import Batch, Sentences
from ..models.system import System
from ..ops.linear import linear
from ..ops.softmax import best_words
from ..text.vocabulary import EOS, PAD, UNK

COPIES = 2  # of the same words in a row: German has "die die", and "banana" may be b an an a


class Hypothesis(NamedTuple):
    ids: list[int]  # ending in EOS
    score: float  # log-probability / length ** length_penalty


class Repeats:
    """Follows R sequences of t tokens. Column p - 1 is about blocks of p tokens."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.recent = torch.zeros(count, 0, dtype=torch.long, device=device)  # [R, t] newest first
        self.runs = self.recent  # [R, t] how many of the latest tokens equal the one p before them

    def append(self, tokens: Tensor) -> None:
        runs = (self.runs + 1) * (self.recent == tokens[:, None])
        self.runs = torch.nn.functional.pad(runs, (0, 1))
        self.recent = torch.cat([tokens[:, None], self.recent], 1)

    def select(self, rows: Tensor) -> None:
        self.recent, self.runs = self.recent[rows], self.runs[rows]

    def barred(self, copies: Tensor) -> Tensor:
        """[R, t] the tokens that would complete one more than `copies` [R], and otherwise PAD."""
        sizes = torch.arange(1, self.runs.shape[1] + 1, device=copies.device)
        return self.recent.masked_fill(self.runs + 1 < copies[:, None] * sizes, PAD)


def allowed_copies(source: Sentences) -> Tensor:
    """[B] COPIES, or more where the source itself has more, as "ha ha ha" or a million does."""
    ids = source.layout.unpack(source.ids)
    words = (ids > EOS) & source.layout.mask
    copies = torch.full_like(source.layout.lengths, COPIES)
    for size in range(1, ids.shape[1] // (COPIES + 1) + 1):
        same = (ids[:, size:] == ids[:, :-size]) & words[:, size:]
        total = same.cumsum(1)
        runs = total - (total * ~same).cummax(1).values
        copies = copies.maximum(runs.amax(1) // size + 1)
    return copies


class NextWord:
    """Follows R hypotheses, at first one for each sentence. With `sample`, z is drawn.

    A word that would make a loop, or an empty translation, is never offered. The others keep the
    model's own probabilities, so a hypothesis has the score that rescoring gives it.
    """

    def __init__(
        self, system: System, batch: Batch, sample: bool = False, unknown: bool = False
    ) -> None:
        self.decodings = [m.start(batch, sample) for m in system.members]
        self.layers = [m.backbone.scoring_layer() for m in system.members]
        self.first = UNK if unknown else EOS  # the lowest id that may be written
        self.choices = len(self.layers[0][0]) - self.first
        self.copies = allowed_copies(batch.source)
        self.repeats = Repeats(len(self.copies), self.copies.device)

    def best(self, tokens: Tensor, k: int, must_end: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids [R, k] of the likeliest words after the latest `tokens` [R]."""
        hidden, barred = self._step(tokens)
        if len(hidden) == 1:
            scores, words = best_words(hidden[0], *self.layers[0], self.first, k)
            again = must_end | (words[:, :, None] == barred[:, None]).flatten(1).any(1)
        else:
            scores, words = hidden[0].new_empty(len(tokens), k).float(), barred[:, :1].repeat(1, k)
            again = torch.ones_like(must_end)
        if again.any():
            allowed = self._allowed([h[again] for h in hidden], barred[again], must_end[again])
            scores[again], best = allowed[:, self.first :].topk(k)
            words[again] = best + self.first
        return scores, words

    def all(self, tokens: Tensor, must_end: Tensor) -> Tensor:
        """[R, outputs] the log-probability of every word, or -inf where it may not come next."""
        return self._allowed(*self._step(tokens), must_end)

    def select(self, rows: Tensor) -> None:
        """Continue with these hypotheses; a row may be repeated or left out."""
        for decoding in self.decodings:
            decoding.select(rows)
        self.repeats.select(rows)
        self.copies = self.copies[rows]

    def _step(self, tokens: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each member's [R, D] input of its output layer, and [R, t] words that may not follow."""
        self.repeats.append(tokens)
        barred = self.repeats.barred(self.copies)
        if barred.shape[1] == 1 and self.choices > 1:
            barred.fill_(EOS)
        return [decoding.step(tokens) for decoding in self.decodings], barred

    def _allowed(self, hidden: list[Tensor], barred: Tensor, must_end: Tensor) -> Tensor:
        members = zip(hidden, self.layers, strict=True)
        scores = _log_mean([linear(h, *layer).float() for h, layer in members])
        scores[:, : self.first] = -torch.inf
        scores[must_end, UNK] = scores[must_end, EOS + 1 :] = -torch.inf
        return scores.scatter_(1, barred, -torch.inf)


def _log_mean(logits: list[Tensor]) -> Tensor:
    """The log of the members' mean probabilities. Adding those is ten times as fast as `logsumexp`."""
    if len(logits) == 1:
        return logits[0].log_softmax(1)
    mean = reduce(Tensor.add_, (one.softmax(1) for one in logits)).div_(len(logits))
    return mean.clamp_(min=torch.finfo(mean.dtype).tiny).log_()
