"""Learning rates."""

from collections.abc import Sequence
from itertools import pairwise

from ..config.schema import Phase

FIRST_HALVED_EPOCH = 9


def learning_rate(
    phase: Phase, update: int, updates: int, epoch: int, history: Sequence[dict[str, float]]
) -> float:
    """The rate of an update, out of `updates`. Updates and epochs count from 1."""
    if update <= phase.warmup:
        return phase.lr * update / phase.warmup
    if phase.schedule == "linear":
        return phase.lr * (updates - update + 1) / (updates - phase.warmup)
    if phase.schedule == "inverse_sqrt":
        return phase.lr * (max(phase.warmup, 1) / update) ** 0.5
    if phase.schedule == "halving":  # each epoch, from the ninth or after perplexity first rises
        rises = [b["epoch"] + 1 for a, b in pairwise(history) if b["perplexity"] > a["perplexity"]]
        return phase.lr * 0.5 ** max(0, epoch + 1 - min([FIRST_HALVED_EPOCH, *rises]))
    return phase.lr
