"""Keeps a translation from looping."""

import torch
from torch import Tensor

from ..data.pairs import Sentences
from ..text.vocabulary import EOS, PAD

COPIES = 2  # of the same words in a row: German has "die die", and "banana" may be b an an a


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
