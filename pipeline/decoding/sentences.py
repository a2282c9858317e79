"""Searches for the translations of sentences that have required words, or a z of their own."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from ..data.batching import sorted_batches
from ..data.pairs import Pairs
from ..models.system import System
from .next_word import NextWord
from .noise import OwnNoise
from .required import required_search
from .search import Hypothesis, plain_search, ranked

SENTENCES, HYPOTHESES = 200, 1000  # at most in a batch, and fewer of long sentences


@dataclass(frozen=True)
class SentenceSearch:
    system: System
    beam: int
    length_penalty: float
    sample_seed: int | None
    digits: Sequence[int]  # ids that a sentence with required words may not add

    def __call__(
        self, pairs: Pairs, lines: np.ndarray, required: Sequence[list[list[int]]]
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Each row of `pairs` with its hypotheses, best first, as batch after batch is done."""
        counts = np.array([len(words) for words in required])
        for count in np.unique(counts):
            group = np.flatnonzero(counts == count)
            size = np.clip(HYPOTHESES // (self._beam(count) * (count + 1)), 1, SENTENCES)
            for rows in (group[i] for i in sorted_batches(pairs.source.lengths[group], size)):
                found = self._batch(pairs, rows, lines[rows], [required[row] for row in rows])
                for row, hypotheses in zip(rows.tolist(), found, strict=True):
                    yield row, ranked(hypotheses, self.length_penalty)[: self.beam]

    def _beam(self, required: int) -> int:
        """With required words there are several beams, so each can be narrower."""
        return (self.beam + 1) // 2 if required else self.beam

    @torch.inference_mode()
    def _batch(
        self, pairs: Pairs, rows: np.ndarray, lines: np.ndarray, required: list[list[list[int]]]
    ) -> list[list[Hypothesis]]:
        batch, seed = pairs.batch(rows), self.sample_seed
        with nullcontext() if seed is None else OwnNoise(seed, lines.tolist()):
            next_word = NextWord(self.system, batch, sample=seed is not None)
        arguments = next_word, self.system.length_limit(batch), self._beam(len(required[0]))
        if not required[0]:
            return plain_search(*arguments)
        return required_search(*arguments, self.length_penalty, required, self.digits)
