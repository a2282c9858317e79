"""A second model reranks the beam."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from pipeline import InputError, Translator
from pipeline.corpora.split import Split
from pipeline.models.stored import TrainedModel
from pipeline.notebook import train
from pipeline.support.files import read_lines
from pipeline.translating import judge

from ..helpers import CPU, ROOT, SMALL, TINY, make_workspace, run_stages

THINGS = {"dog": "Hund", "bird": "Vogel", "ball": "Ball", "tree": "Baum"}
COLOURS = {"red": "roter", "blue": "blauer", "green": "grüner"}
PAIRS = [
    (f"A {colour} {thing} is here.", f"Ein {farbe} {ding} ist hier.")
    for thing, ding in THINGS.items()
    for colour, farbe in COLOURS.items()
]
SWAPPED, SOURCES = [pair[::-1] for pair in PAIRS], [source for source, _ in PAIRS]


def trained(pairs, epochs, *more):
    recipe = f"finetune.epochs={epochs}", "finetune.validate_every=99", "finetune.lr=0.02"
    return train("nmt", pairs * 4, pairs[:2], *SMALL, *recipe, "finetune.warmup=0", *more)


def with_run(model, **changes):
    return replace(model, run=model.run.model_copy(update=changes))


@pytest.fixture(scope="module")
def unsure():
    return trained(PAIRS, 8, "corpus.tokenizer=sentencepiece")


@pytest.fixture(scope="module")
def forward():
    return trained(PAIRS + SWAPPED, 20)


@pytest.mark.parametrize("ways", ["forward", "backward", "both"])
def test_the_order_is_by_the_score_and_the_judges_mean_log_probabilities(
    unsure, forward, ways, monkeypatch
):
    monkeypatch.setattr(judge, "WEIGHT", 5)
    backward = with_run(forward, source="de", target="en")
    judges = {
        "forward": forward,
        "backward": backward,
        "both": with_run(backward, data="both_ways"),
    }
    plain, judged = (
        Translator(replace(unsure, judge=each), CPU).nbest(SOURCES, carry=False)
        for each in (None, judges[ways])
    )
    assert [each[0].text for each in plain] != [each[0].text for each in judged]
    for source, before, after in zip(SOURCES, plain, judged, strict=True):
        texts, scores = map(np.array, zip(*before, strict=True))
        sides = [source] * len(texts), texts.tolist()
        ahead = Translator(forward, CPU).perplexity(*sides)
        back = Translator(backward, CPU).perplexity(*sides[::-1])
        means = -np.log({"forward": [ahead], "backward": [back], "both": [ahead, back]}[ways])
        totals = scores + 5 * np.exp(means.mean(0).max()) * means.sum(0)
        expected = totals - totals.max() + scores[totals.argmax()]
        assert dict(after) == pytest.approx(dict(zip(texts, expected, strict=True)), abs=1e-3)
        assert after == sorted(after, key=lambda one: -one.score)


def test_a_judge_is_stored_and_pickled_with_its_model(unsure, forward, tmp_path):
    translator = Translator(replace(unsure, judge=forward), CPU)
    expected, lines = translator.nbest([*SOURCES, ""]), [*SOURCES, ""]
    translator.model.save(tmp_path)
    assert Translator.load(tmp_path, "cpu").nbest(lines) == expected
    assert pickle.loads(pickle.dumps(translator)).nbest(lines) == expected
    shutil.rmtree(tmp_path / "judge")
    alone = Translator.load(tmp_path, "cpu").nbest(lines)
    assert expected != alone == Translator(unsure, CPU).nbest(lines)


def test_a_model_saved_over_another_does_not_get_its_judge(unsure, forward, tmp_path):
    replace(unsure, judge=forward).save(tmp_path / "a")
    unsure.save(tmp_path / "b")
    (tmp_path / "b/judge").symlink_to(tmp_path / "a/judge")
    for name, left in (("b", True), ("a", False)):
        unsure.save(tmp_path / name)
        assert TrainedModel.load(tmp_path / name).judge is None
        assert (tmp_path / "a/judge").exists() == left


def test_an_ensemble_has_the_judges_of_all_its_members(unsure, forward, tmp_path, monkeypatch):
    def ranked(*names):
        found = Translator.load([tmp_path / name for name in names], "cpu").nbest(SOURCES[:3])
        return [one.score for each in found for one in each]

    monkeypatch.setattr(judge, "WEIGHT", 5)
    other = trained(PAIRS + SWAPPED, 5)
    for name, each in {"plain": None, "a": forward, "b": other, "unlike": unsure}.items():
        replace(unsure, judge=each).save(tmp_path / name)
    assert ranked("plain", "a") == pytest.approx(ranked("a"), abs=1e-4)
    assert ranked("a", "b") == pytest.approx(ranked("b", "a"), abs=1e-4)
    assert ranked("a", "b") != pytest.approx(ranked("a"), abs=1e-4)
    with pytest.raises(InputError, match=r"judge cannot form an ensemble: their vocabularies"):
        ranked("a", "unlike")


def test_a_model_records_what_it_and_its_start_were_trained_on(unsure, forward, tmp_path):
    new = ('It\'s a "grey" day & night.', "Ein grauer Tag ist hier.")
    test = Split(
        [new[0], SOURCES[0], "A red cow is here.", ""], ["", "", "", PAIRS[1][1]], [""] * 4
    )
    assert unsure.seen.lines_of(test) == forward.seen.lines_of(test) == [2, 4]
    forward.save(tmp_path)
    trained([new], 1, f"finetune.start={tmp_path}").save(tmp_path)
    assert TrainedModel.load(tmp_path).seen.lines_of(test) == [1, 2, 4]
    assert (tmp_path / "seen.bin").stat().st_size == 4 * 2 * (len(PAIRS) + 1)
    (tmp_path / "seen.bin").write_bytes(b"")
    with pytest.raises(InputError, match=r"seen\.bin is damaged"):
        TrainedModel.load(tmp_path)


def test_a_judge_of_other_languages_or_of_photos_is_refused(unsure, forward):
    with pytest.raises(InputError, match="judge/ knows en and fr, not en and de"):
        Translator(replace(unsure, judge=with_run(forward, target="fr")), CPU)
    seeing = TrainedModel.load(ROOT / "tests/fixtures/format_2/attention-1")
    with pytest.raises(InputError, match="attention needs photos"):
        Translator(replace(unsure, judge=seeing), CPU)


def test_the_graph_reranks_as_the_translator_does(forward, tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "WEIGHT", 1e4)  # it does not know the sample's words
    forward.save(tmp_path / "judge")
    recipe = "systems=[nmt]", "pretrain.epochs=0", "decode.beam=5", f"decode.judge={tmp_path}/judge"
    run_stages(folder := make_workspace(tmp_path / "workspace", *TINY, *recipe))
    model = TrainedModel.load(folder / "runs/models/nmt-1")
    sources = read_lines(folder / "data/corpus/training/val.en")
    plain, judged = (
        Translator(replace(model, judge=each), CPU).translate(sources, carry=False)
        for each in (None, forward)
    )
    assert plain != judged == read_lines(folder / "runs/translations/nmt-1/val.detok.txt")
