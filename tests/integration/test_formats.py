"""Model folders of formats 2 to 4, as they were first written, open whole."""

import numpy as np
import pytest

from pipeline import Translator
from pipeline.data.pairs import Pairs
from pipeline.decoding.search import rescore
from pipeline.models.stored import TrainedModel

from ..bases import ENGLISH, GERMAN
from ..helpers import CPU, ROOT


def test_model_format_2_opens_whole():
    model = TrainedModel.load(ROOT / "tests/fixtures/format_2/attention-1")
    assert (model.run.tokenizer, model.run.settings["heads"]) == ("sentencepiece", 4)
    assert (model.features["grid"], model.vocabulary.tokens[-1]) == (2, "<colour>")
    sources = model.encode_sources(["There is a ball next to a box in the snow."] * 2)
    targets = model.encode_targets(["Im Schnee gibt es einen Ball neben einer Kiste."] * 2)
    waves = np.sin(np.arange(5 * 64)).reshape(1, 5, 64).astype(np.float16)
    pairs = Pairs(sources, targets, CPU, waves[:, 0], np.array([-1, 0]), waves[:, 1:])
    assert rescore(model.system, pairs) == pytest.approx([-39.6255, -41.0350], abs=1e-3)


def test_a_model_from_before_the_cap_on_z_keeps_its_wider_scales():
    model = TrainedModel.load(ROOT / "tests/fixtures/format_1/vmmt_c-1")
    batch = Pairs(model.encode_sources(["a man rides a bike ."]), None, CPU).batch(np.arange(1))
    assert model.system.prior(model.system.encode(batch)).scale.max() > 1


def test_model_format_3_opens_whole(monkeypatch):
    monkeypatch.chdir(ROOT / "tests/fixtures/format_3")  # where its base is
    translator = Translator.load("nmt-1", "cpu", "fp32")
    assert (translator.model.run.model.rank, translator.model.vocabulary.tokens[-1]) == (
        2,
        "<colour>",
    )
    scores = translator.score(ENGLISH, GERMAN, carry=False)
    assert scores == pytest.approx([-62.8237, -100.5489, -79.0071], abs=1e-3)


def test_model_format_4_opens_whole(monkeypatch):
    monkeypatch.chdir(ROOT / "tests/fixtures/format_3")  # it has that format's base
    translator = Translator.load("../format_4/nmt-1", "cpu", "fp32")
    model = translator.model
    assert translator.engine.knows_terms and "Ö" in model.vocabulary.ids
    assert (model.unsure, len(model.seen.data)) == (pytest.approx(-4.0766, abs=1e-3), 32)
    scores = translator.score([ENGLISH[0], "Oil for {name}."], [GERMAN[0], "Öl für {name}."])
    assert scores == pytest.approx([-66.8972, -48.4916], abs=1e-3)
