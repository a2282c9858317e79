"""Is a difference real? A test of means over seeds, against the luck of sentences and of seeds.

docs/comparing.md gives the method, and benchmarks/significance.py its error rates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

RESAMPLES, SEED = 1000, 12345  # sacrebleu's, so that both draw the same sentences
LEVEL, POWER = 0.05, 0.8


@dataclass
class Comparison:
    """Of two means over seeds, with the 95% interval of their difference."""

    difference: float
    low: float
    high: float
    detectable: float  # the smallest true difference that would show four times in five
    p_value: float
    p_uncorrected: float

    @property
    def significant(self) -> bool:
        """sacrebleu's p-value is in effect one-sided, so the interval has a say too."""
        return self.p_value < LEVEL and not self.low <= 0 <= self.high

    @property
    def shown_p(self) -> float:
        return max(round(self.p_value, 3), 0.001)


class Scores(NamedTuple):
    """One metric, for each seed of one system."""

    observed: np.ndarray  # [seeds]
    resampled: np.ndarray  # [RESAMPLES, seeds]


def resample(counts: Sequence[np.ndarray], formula: Callable[[np.ndarray], np.ndarray]) -> Scores:
    """`counts` has [sentences, k] for each seed. All sets of one size get the same draws."""
    flat = np.hstack(counts).astype(float)
    sums = np.vstack([part @ flat for part in np.split(_draws(len(flat)), 10)])
    observed = formula(flat.sum(0).reshape(len(counts), -1))
    resampled = formula(sums.reshape(RESAMPLES, len(counts), -1))
    return Scores(observed, np.where(np.isnan(resampled), observed, resampled))


@lru_cache(4)
def _draws(sentences: int) -> np.ndarray:
    """[RESAMPLES, sentences]: how often each resample holds each sentence."""
    rng = np.random.default_rng(SEED)
    picks = (rng.integers(sentences, size=sentences) for _ in range(RESAMPLES))
    return np.stack([np.bincount(row, minlength=sentences).astype(np.uint8) for row in picks])


def compare(ours: Scores, theirs: Scores, same_models: bool = False) -> Comparison:
    """Both are on the same sentences. With `same_models`, seed i of each is one trained model."""
    difference = float(ours.observed.mean() - theirs.observed.mean())
    resampled = ours.resampled.mean(1) - theirs.resampled.mean(1)
    sides = [ours.observed - theirs.observed] if same_models else [ours.observed, theirs.observed]
    error, freedom = _standard_error(resampled, sides)
    one_run = len(ours.observed) == len(theirs.observed) == 1
    if abs(difference) < 1e-9:
        difference, p = 0.0, 1.0
    elif one_run:  # sacrebleu's paired bootstrap
        beyond = np.abs(resampled) - np.abs(resampled).mean() > abs(difference)
        p = (beyond.sum() + 1) / (RESAMPLES + 1)
    else:
        p = 2 * stdtr(freedom, -abs(difference) / error) if error else 0.0
    margin = float(stdtrit(freedom, 1 - LEVEL / 2) * error)
    detectable = margin + float(stdtrit(freedom, POWER) * error)
    low, high = difference - margin, difference + margin
    return Comparison(difference, low, high, detectable, float(p), float(p))


def interval(scores: Scores) -> float:
    """Half the width of the 95% interval of the mean over seeds."""
    error, freedom = _standard_error(scores.resampled.mean(1), [scores.observed])
    return float(stdtrit(freedom, 1 - LEVEL / 2) * error)


def _standard_error(resampled: np.ndarray, sides: list[np.ndarray]) -> tuple[float, float]:
    """Of a mean or of a difference of means, and its degrees of freedom (Satterthwaite).

    Resampling n seeds needs no draws: it gives their mean exactly their variance, over n. That
    variance is pooled over the sides, so a side with a single run borrows the other's.
    """
    deviations = np.concatenate([seeds - seeds.mean() for seeds in sides])
    of_seeds = deviations.var() * sum(1 / len(seeds) for seeds in sides)
    variance = resampled.var() + of_seeds
    if of_seeds < 1e-18:
        return variance**0.5, 1e9
    return variance**0.5, (len(deviations) - len(sides)) * (variance / of_seeds) ** 2


def holm(tests: Sequence[Comparison]) -> None:
    """Correct each `p_value` for the number of tests."""
    highest = 0.0
    for rank, test in enumerate(sorted(tests, key=lambda test: test.p_uncorrected)):
        test.p_value = highest = max(highest, min(1.0, (len(tests) - rank) * test.p_uncorrected))


def coverage_note(seeds: int) -> str:
    """What the test does and does not take into account."""
    covers = (
        "With one seed, the test is sacrebleu's paired bootstrap, which covers the choice of "
        "sentences only, not the luck of training."
        if seeds == 1
        else "The test is of the means over seeds, and covers the choice of sentences and of seeds."
    )
    return f"{covers} P-values are corrected for the number of systems in a table (Holm)."
