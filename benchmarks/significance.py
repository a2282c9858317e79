"""How often the significance test is wrong, by simulation from real translations.

    python -m benchmarks.significance MULTI30K

The nine runs of benchmarks/results/controls give nine translations of each sentence of test 2016.
A trial draws a test set from those sentences, and a run draws one translation of each. A run that
is to be better or worse leans towards the better or the worse ones, so the truth is known.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline.evaluation import formulas
from pipeline.evaluation.forms import Forms
from pipeline.evaluation.metrics import Scorer
from pipeline.evaluation.significance import LEVEL, Scores, compare, resample
from pipeline.support.files import read_lines, write_json

HERE = Path(__file__).parent
SPLIT, TRIALS, GAIN, SPREADS = "test_2016_flickr", 2000, 1.0, (0.4, 0.6)
SEEDS = ((1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (1, 3), (2, 5))  # the system's, the baseline's


class World:
    def __init__(self, translations: list[list[str]], references: list[str]) -> None:
        (bleu,) = Scorer(["bleu"], "de").measures([Forms(references, references)])
        self.counts = np.stack([bleu.counter(lines) for lines in translations], 1)
        matched = self.counts[..., 2:6].sum(-1)
        merit = matched - matched.mean(1, keepdims=True)
        leans = np.linspace(-0.25, 0.25, 501)
        self.chances = np.exp(leans[:, None, None] * merit)  # [leans, sentences, translations]
        self.chances /= self.chances.sum(-1, keepdims=True)
        truth = formulas.bleu_of_counts(np.einsum("lst,stk->lk", self.chances, self.counts))
        self.gains, self.chances = truth - truth[len(truth) // 2], self.chances.cumsum(-1)
        self.rng = np.random.default_rng(0)

    def runs(self, sentences: np.ndarray, gains: np.ndarray) -> Scores:
        """One run for each gain, which is in BLEU over all possible test sets."""
        counts = []
        for gain in gains:
            below = self.chances[np.abs(self.gains - gain).argmin(), sentences, :-1]
            picks = (below < self.rng.random((len(sentences), 1))).sum(1)
            counts.append(self.counts[sentences, picks])
        return resample(counts, formulas.bleu_of_counts)

    def spread_by_sentences(self) -> float:
        """The standard deviation, on one test set, of runs that are equally good."""
        return float(self.runs(np.arange(len(self.counts)), np.zeros(200)).observed.std())


def simulate(
    world: World, luck: float, gain: float, trials: int, seeds: Sequence[tuple[int, int]]
) -> dict[str, dict[str, float]]:
    """Shares of trials, in percent. `luck` is the spread of the seeds' true quality, in BLEU."""
    rng, size, most = world.rng, len(world.counts), max(map(max, seeds))
    tallies = {pair: Counter[str]() for pair in seeds}
    for _ in range(trials):
        sentences = rng.integers(size, size=size)
        base, same, better = (
            world.runs(sentences, rng.normal(g, luck, most)) for g in (0, 0, gain)
        )
        for (ours, theirs), tally in tallies.items():
            against = _first(base, theirs)
            null, real = (compare(_first(side, ours), against) for side in (same, better))
            tally["false_alarms"] += null.significant
            tally["false_alarms_by_p_alone"] += null.p_value < LEVEL
            tally["power"] += real.significant and real.difference > 0
            tally["interval_holds_the_truth"] += real.low <= gain <= real.high
    return {
        f"{ours} against {theirs}": {name: round(100 * n / trials, 1) for name, n in tally.items()}
        for (ours, theirs), tally in tallies.items()
    }


def _first(scores: Scores, seeds: int) -> Scores:
    return Scores(scores.observed[:seeds], scores.resampled[:, :seeds])


def main(multi30k: str) -> None:
    references = read_lines(Path(multi30k, f"data/task1/tok/{SPLIT}.lc.norm.tok.de"))
    files = sorted((HERE / "results/controls").glob(f"**/{SPLIT}.txt"))
    world = World([read_lines(f) for f in files if "free_bits" not in f.parts], references)
    noise = world.spread_by_sentences()
    cases = {
        f"seeds vary by {spread} BLEU": simulate(
            world, (spread**2 - noise**2) ** 0.5, GAIN, TRIALS, SEEDS
        )
        for spread in SPREADS
    }
    facts = {"trials": TRIALS, "gain": GAIN, "spread_by_sentences": round(noise, 2)}
    write_json(HERE / "significance.json", facts | cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
