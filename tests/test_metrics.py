"""The metrics against reference values, and the significance test."""

import json
import random

import pytest
from sacrebleu.significance import PairedTest

from pipeline.evaluation.beer import Beer
from pipeline.evaluation.metrics import Scorer
from pipeline.evaluation.overlap import bleu
from pipeline.evaluation.results import over_seeds
from pipeline.evaluation.significance import paired_test
from pipeline.support.errors import InputError
from pipeline.support.files import read_lines

from .helpers import ROOT, SHARED, needs_java, needs_shared, vmmt

VAL = SHARED / "multi30k/data/task1/tok/val.lc.norm.tok.de"
# From sacrebleu, the Meteor jar and the original BEER program.
REFERENCE = {
    "decinit": {"bleu": 39.16, "chrf3": 63.33, "meteor_noparaphrase": 56.63, "beer": 67.99},
    "trgmul": {"bleu": 39.06, "chrf3": 63.45, "meteor_noparaphrase": 56.81, "beer": 67.79},
    "hierattn": {"bleu": 37.31, "chrf3": 59.93, "meteor_noparaphrase": 54.48, "beer": 65.62},
}


@needs_shared
@needs_java
@pytest.mark.parametrize("system", REFERENCE)
def test_all_four_metrics_match_their_reference_values(system):
    done = vmmt(
        "score",
        SHARED / f"outputs/{system}.hyp.de",
        VAL,
        "--metrics",
        "bleu,chrf3,meteor,beer",
        "--beer",
        SHARED / "beer",
    )
    scores = json.loads(done.stdout)
    assert scores.pop("signatures").keys() == scores.keys()
    assert scores == pytest.approx(REFERENCE[system], abs=0.05)


@needs_shared
def test_beer_matches_the_original_for_each_sentence():
    ours = map(
        Beer(SHARED / "beer"), read_lines(SHARED / "outputs/decinit.hyp.de"), read_lines(VAL)
    )
    assert list(ours) == pytest.approx(
        [float(line) for line in read_lines(SHARED / "outputs/decinit.beer")], abs=1e-3
    )


@needs_java
def test_meteor_counts_a_stem_as_a_partial_match():
    scorer = Scorer(["meteor"], "de")
    same, stem, other = (
        scorer([f"zwei {word} laufen"], ["zwei hunde laufen"])["meteor_noparaphrase"]
        for word in ("hunde", "hunden", "bär")
    )
    assert 100 == same > stem > other


def test_lists_of_different_lengths_are_refused(tmp_path):
    with pytest.raises(InputError, match="has 1, the references has 2"):
        Scorer(["bleu"], "de")(["a"], ["a", "b"])
    (tmp_path / "hyp").write_text("a\n")
    (tmp_path / "ref").write_text("a\nb\n")
    done = vmmt("score", tmp_path / "hyp", tmp_path / "ref", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert (
        done.stderr
        == f"error: these must have the same number of lines: {tmp_path}/hyp has 1, {tmp_path}/ref has 2\n"
    )


def test_raw_text_can_be_scored_like_tokenised_text(tmp_path):
    (tmp_path / "hyp").write_text("ein hund läuft , und bellt .\n", "utf-8")
    (tmp_path / "ref").write_text("Ein Hund läuft, und bellt.\n", "utf-8")
    assert "add --tokenize" in vmmt("score", tmp_path / "hyp", tmp_path / "ref").stderr
    assert (
        json.loads(vmmt("score", tmp_path / "hyp", tmp_path / "ref", "--tokenize").stdout)["bleu"]
        == 100
    )


def test_spread_over_seeds():
    assert over_seeds([{"bleu": 1}, {"bleu": 3}]) == {"bleu": 2, "bleu_std": pytest.approx(2**0.5)}
    assert over_seeds([{"bleu": 1}]) == {"bleu": 1}


def test_a_gain_is_significant_only_if_every_seed_shows_it():
    rng = random.Random(0)
    references = [" ".join(rng.choices("abcdefgh", k=12)) for _ in range(150)]

    def noisy(rate):
        return [
            " ".join("x" if rng.random() < rate else word for word in line.split())
            for line in references
        ]

    good, bad, also_bad = noisy(0.1), noisy(0.3), noisy(0.3)
    gain, noise = (paired_test([ours], [bad], references) for ours in (good, also_bad))
    assert gain["p_value"] < 0.01 < 0.05 < noise["p_value"]
    assert gain["difference"] > 3 * gain["interval"] > 0
    theirs = PairedTest(
        [("a", bad), ("b", also_bad)], {"BLEU": bleu()}, [references], "bs", 1000
    )()[1]["BLEU"][1]
    assert noise["p_value"] == theirs.p_value
    assert paired_test([good, bad], [bad, good], references)["p_value"] == 1
    assert paired_test([good], [good], references)["p_value"] == 1


@needs_shared
@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("benchmarks/results/**/metrics/*/*.json")),
    ids=lambda p: p.relative_to(ROOT / "benchmarks/results").as_posix(),
)
def test_committed_translations_give_the_committed_bleu(path):
    split, scores = path.parent.name, []
    references = read_lines(VAL.with_name(f"{split}.lc.norm.tok.de"))
    for file in (path.parents[2] / "translations").glob(f"*/{split}.txt"):
        if file.parent.name.split("-")[0] != path.stem:
            continue
        pairs = [pair for pair in zip(read_lines(file), references, strict=True) if pair[0]]
        scores.append(Scorer(["bleu"], "de")(*map(list, zip(*pairs, strict=True))))
    # One line of val is tokenised differently in the official file.
    assert over_seeds(scores)["bleu"] == pytest.approx(
        json.loads(path.read_text())["bleu"], abs=0.1 if split == "val" else 0.006
    )
