"""Photos with a stored model and a real encoder, in Python and in the graph."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from pipeline import Translator
from pipeline.evaluation.contrastive import Contrasts
from pipeline.sensing.posterior import Weights
from pipeline.vision import eyes as siglip_eyes
from pipeline.vision.eyes import Eyes

from ..bases import make_base, saved_siglip, tiny_siglip
from ..helpers import CPU, ROOT, TINY, make_workspace, shell
from .test_senses import DING, WEIGHTS, WordEyes

SMALL_MODEL = ROOT / "pretrained/multi30k-en-de"


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("siglip")
    tokenizer = hf.AutoTokenizer.from_pretrained(make_base("t5", folder / "t5"))
    model = tiny_siglip(tokenizer, hidden_size=16, intermediate_size=16, num_hidden_layers=1)
    return saved_siglip(model, tokenizer, folder)


def test_a_photo_changes_what_a_stored_text_model_writes(monkeypatch, tmp_path):
    monkeypatch.setattr(siglip_eyes, "Eyes", WordEyes)
    (ding := tmp_path / "ding").write_text("Hund {m} :: dog\nPferd {n} :: dog\n")
    dog, horse = tmp_path / "Hund.png", tmp_path / "Pferd.png"
    for path in (dog, horse):
        Image.new("RGB", (8, 8)).save(path)
    translator = Translator.load(SMALL_MODEL, look={"dictionary": ding, "encoder": "words"})
    translator.senses = replace(translator.senses, weights=WEIGHTS)
    lines, texts = ["A dog runs."] * 2, ["Ein Hund rennt.", "Ein Pferd rennt."]
    assert translator.translate(lines, [dog, None]) == [texts[0]] * 2
    assert translator.translate(lines, [dog, horse])[1].startswith("Ein Pferd ")
    plain = translator.score(lines, texts, carry=False)
    assert translator.preference(lines, texts, horse) == pytest.approx([plain[0], plain[1] + 100])


def test_the_encoders_logits_are_transformers_own(siglip):
    photo = Image.fromarray(np.random.default_rng(0).integers(255, size=(20, 30, 3), dtype="uint8"))
    texts, eyes = ["ein roter hund", "zwei männer"], Eyes(str(siglip), CPU, "fp32")
    inputs = hf.AutoProcessor.from_pretrained(siglip)(
        text=texts, images=[photo], padding="max_length", max_length=24, return_tensors="pt"
    )
    model = hf.SiglipModel.from_pretrained(siglip)
    expected = model(inputs.input_ids, inputs.pixel_values).logits_per_image - model.logit_bias
    ours = eyes.photos([photo]) @ torch.stack(eyes.texts(texts)).T
    torch.testing.assert_close(ours, expected, atol=0.02, rtol=0)


def test_the_encoder_remembers_no_more_than_its_limit_between_jobs(siglip, monkeypatch):
    monkeypatch.setattr(siglip_eyes, "REMEMBERED", 2)
    eyes = Eyes(str(siglip), CPU)
    for text, remembered in (("ein", 1), ("roter", 2), ("hund", 0)):
        eyes.texts([text])
        eyes.forget()
        assert len(eyes.known) == remembered


def contrast_set(folder, photos):
    folder.mkdir()
    columns = {
        "src.en": ["A <b>red</b> ball."] * 4,
        "correct.de": ["Ein Ball.", "Eine Kugel."] * 2,
        "incorrect.de": ["Eine Kugel.", "Ein Ball."] * 2,
        "img.order": [f"{i}.png" for i in range(4)],
    }
    for name, lines in columns.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    for i in photos:
        Image.new("RGB", (32, 32), (60 * i, 0, 0)).save(folder / f"{i}.png")
    return folder


def test_a_pair_without_a_photo_is_skipped_and_a_tie_is_officially_wrong(tmp_path):
    folder = contrast_set(tmp_path / "set", [0, 1, 3])
    run = {"written": ["Ein Ball.", "Ein Ball."], "right": [0, 1], "wrong": [0, 0]}
    figures = Contrasts.read(folder, ("en", "de"), folder).figures([run])
    assert (figures["lines"], figures["skipped"]) == (2, 2)
    assert (figures["accuracy"], figures["official_accuracy"]) == (75, 50)
    assert figures["intervals"]["generated_accuracy"] == [50, 50]  # the one pair stays together


def test_the_graph_fits_weights_and_looks_with_right_and_wrong_photos(tmp_path, siglip):
    (ding := tmp_path / "ding").write_text(DING + "Ball {m} :: ball\nKugel {f} :: ball\n")
    folder = contrast_set(tmp_path / "set", range(4))
    (table := tmp_path / "set" / "mine.csv").write_text("image,en,de\n0.png,A crane.,Ein Kran.\n")
    looking = "look.enabled=true", f"look.encoder={siglip}", f"look.dictionary={ding}"
    sets = f"evaluate.contrasts={folder}", f"look.fit=[{folder},{table}]"
    settings = *TINY, "systems=[nmt]", "pretrain.epochs=0", *looking, *sets
    workspace = make_workspace(tmp_path / "work", *settings)
    shell(workspace, "dvc", "repro")
    senses = Translator.load(workspace / "runs/weighed/nmt-1/model").model.senses
    assert senses["cross_validated"].keys() == {"commute", "mine", "val"}
    assert senses["encoder"] == str(siglip) and len(senses["usual_photo"]) == 16
    assert senses["weights"] != Weights.of(None).values
    assert (workspace / "runs/translations/nmt-1/val.wrong_image.txt").exists()
    figures = json.loads((workspace / "metrics/contrasts/nmt.json").read_text())
    assert (figures["lines"], figures["seeds"]) == (4, 1)
    assert "A &lt;b&gt;red&lt;/b&gt; ball." in (workspace / "report/index.html").read_text()
