"""Is a difference in BLEU real? sacrebleu's paired bootstrap, once for each seed."""

import logging
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sacrebleu.significance import PairedTest

from .overlap import bleu

RESAMPLES = 1000


def paired_test(
    system: Sequence[list[str]], baseline: Sequence[list[str]], references: list[str]
) -> dict[str, float]:
    """Each argument has one list of translations for each seed, in the same order.

    A difference counts only if every seed shows it: the p-value is the largest of the seeds', and 1
    if they disagree on the sign. `interval` is the half-width of the system's 95% interval.
    """
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    differences, p_values, intervals = [], [], []
    for ours, theirs in zip(system, baseline, strict=True):
        test = PairedTest(
            [("baseline", theirs), ("system", ours)],
            {"BLEU": bleu()},
            [references],
            "bs",
            RESAMPLES,
        )
        results: Any = test()[1]
        base, own = results["BLEU"]
        differences.append(own.score - base.score)
        p_values.append(own.p_value)
        intervals.append(float(own.ci))
    agree = (
        min(differences) > 0 or max(differences) < 0
    )  # sacrebleu calls identical outputs significant
    return {
        "difference": fmean(differences),
        "p_value": max(p_values) if agree else 1.0,
        "interval": fmean(intervals),
    }


def coverage_note(seeds: int) -> str:
    """What the test does and does not take into account."""
    if seeds == 1:
        return (
            "With one seed, the test covers the choice of sentences only, not the luck of training."
        )
    return f"The p-value is the largest over {seeds} seeds, and 1 where the seeds disagree on the sign."
