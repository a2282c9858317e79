"""The significance test: against sacrebleu, closed forms, and simulation."""

import numpy as np
import pytest
from sacrebleu.significance import PairedTest
from scipy.stats import ttest_ind, ttest_rel

from benchmarks.significance import World, simulate
from pipeline.evaluation.forms import Forms
from pipeline.evaluation.formulas import bleu
from pipeline.evaluation.metrics import Scorer
from pipeline.evaluation.significance import (
    RESAMPLES,
    Comparison,
    Scores,
    compare,
    holm,
    interval,
    resample,
)
from pipeline.support.files import read_json, read_lines

from ..helpers import ROOT, SHARED, needs_shared
from ..scored import sentences, spoilt

REFERENCES = sentences(150)
(BLEU,) = Scorer(["bleu"], "de").measures([Forms(REFERENCES, REFERENCES)])


def scores(*runs):
    return resample([BLEU.counter(lines) for lines in runs], BLEU.formula)


def steady(*seeds):
    """Scores that no choice of sentences changes."""
    return Scores(np.array(seeds), np.tile(seeds, (RESAMPLES, 1)))


@pytest.mark.parametrize("rate", [0.3, 0.28, 0.26, 0.1])
def test_one_seed_gives_sacrebleus_p_value_and_interval(rate):
    ours, theirs = spoilt(REFERENCES, rate, 1), spoilt(REFERENCES, 0.3, 2)
    paired = PairedTest([("a", theirs), ("b", ours)], {"BLEU": bleu()}, [REFERENCES], "bs", 1000)
    base, own = paired()[1]["BLEU"]
    test = compare(scores(ours), scores(theirs))
    assert (test.p_value, test.difference) == pytest.approx((own.p_value, own.score - base.score))
    assert interval(scores(ours)) == pytest.approx(own.ci, rel=0.08)


def test_the_same_outputs_do_not_differ():
    runs = [spoilt(REFERENCES, 0.3, seed) for seed in range(2)]
    for ours, theirs in ((runs[:1], runs[:1]), (runs, runs[::-1])):
        test = compare(scores(*ours), scores(*theirs))
        assert (test.difference, test.p_value) == (0, 1)


@pytest.mark.parametrize(
    ("ours", "same_models", "peer", "shrunk"),
    [([31.0, 32.5], False, ttest_ind, 3 / 5), ([31.0, 32.5, 31.2], True, ttest_rel, 2 / 3)],
)
def test_seeds_alone_give_a_t_interval_with_the_bootstraps_variance(
    ours, same_models, peer, shrunk
):
    theirs = [30.0, 30.9, 29.4]
    test = compare(steady(*ours), steady(*theirs), same_models)
    low, high = peer(ours, theirs).confidence_interval()
    assert test.high - test.low == pytest.approx((high - low) * shrunk**0.5)
    assert test.detectable > test.high - test.difference


def test_false_alarms_are_rare_and_power_rises_with_seeds():
    world = World([spoilt(REFERENCES, 0.3, seed) for seed in range(9)], REFERENCES)
    noise = world.spread_by_sentences()  # as in real runs, half of the seeds' variance
    two, three, five = simulate(world, noise, 3.5 * noise, 250, [(2, 2), (3, 3), (5, 5)]).values()
    assert three["false_alarms"] <= 7
    assert three["interval_holds_the_truth"] >= 93
    assert two["power"] + 5 < three["power"] < five["power"] - 5
    assert five["power"] > 80


def test_holm_multiplies_by_rank_and_keeps_the_order():
    tests = [Comparison(1, 0, 2, 1, p, p) for p in (0.04, 0.01, 0.03, 0.6)]
    holm(tests)
    assert [test.p_value for test in tests] == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert tests[0].p_uncorrected == 0.04


def test_an_interval_around_zero_is_never_called_significant():
    assert Comparison(1, 0.1, 2, 1, 0.04, 0.04).significant
    assert not Comparison(1, -0.1, 2, 1, 0.04, 0.04).significant


@needs_shared
def test_the_committed_translations_give_the_committed_p_value():
    folder, split = ROOT / "benchmarks/results/controls", "test_2016_flickr"
    references = read_lines(SHARED / f"multi30k/data/task1/tok/{split}.lc.norm.tok.de")
    (measure,) = Scorer(["bleu"], "de").measures([Forms(references, references)])
    runs = (folder.glob(f"translations/{system}-*/{split}.txt") for system in ("vmmt_c", "nmt"))
    ours, theirs = (
        resample([measure.counter(read_lines(f)) for f in files], measure.formula) for files in runs
    )
    committed = read_json(folder / f"metrics/{split}/vmmt_c.json")["p_value"]
    assert round(compare(ours, theirs).p_value, 3) == committed
