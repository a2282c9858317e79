"""The search in which a photo chooses among a word's senses."""

import hashlib
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from pipeline import Translator
from pipeline.config.params import defaults
from pipeline.config.schema import Look
from pipeline.evaluation.contrastive import Contrasts
from pipeline.translating.engine import Photo, Search
from pipeline.translating.photo import Looker
from pipeline.translating.records import Request
from pipeline.translating.terms import Terms
from pipeline.translating.way import Way
from pipeline.vision import eyes as siglip_eyes
from pipeline.vision.eyes import Eyes
from pipeline.words import ding as dictionary
from pipeline.words.glossary import Glossary
from pipeline.words.grammar import Grammar
from pipeline.words.lemmas import words_of
from pipeline.words.senses import Sense, read_ding

from ..bases import make_base
from ..helpers import CPU, ROOT, TINY, make_workspace, shell
from ..scripted import Scripted

DING = """# a comment
Kran {m} | Kräne {pl} :: crane | cranes
Kraniche {pl} (Gruidae) [ornith.] :: cranes (family)
Kranich {m} (Sternbild) :: Grus; Crane
Hund {m}; Köter {m} [pej.]; Rüde {m} :: dog
Rüde {m} :: dog; male dog
Pferd {n} :: dog
laufen {vi} :: to run
Essgabel {f}; Forke {f}; Gabel {f} :: table fork; fork
"""
LINE, DRAFT, BIRD = "The crane stands.", "Der Kran steht.", "Der Kranich steht."
SMALL_MODEL = ROOT / "pretrained/multi30k-en-de"


class WordEyes:
    """A photo is a word, and suits a text by 5 logits if the text has that word."""

    words, bias = ("Kran", "Kranich", "Hund", "Pferd"), -5

    def __init__(self, name, device):
        pass

    def forget(self):
        pass

    def photos(self, pictures):
        return 5 * torch.stack(self.texts([Path(picture).stem for picture in pictures]))

    def texts(self, lines):
        return [torch.tensor([w in words_of(x) for w in self.words]) * 1.0 for x in lines]


@pytest.fixture
def ding(tmp_path):
    (path := tmp_path / "de-en").write_text(DING, "utf-8")
    return path


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("siglip")
    tokenizer = hf.AutoTokenizer.from_pretrained(make_base("t5", folder / "t5"))
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    config = hf.SiglipConfig(
        text_config=tower | {"vocab_size": len(tokenizer), "max_position_embeddings": 24},
        vision_config=tower | {"image_size": 16, "patch_size": 8},
    )
    torch.manual_seed(0)
    hf.SiglipModel(config).save_pretrained(folder)
    images = hf.SiglipImageProcessor(size={"height": 16, "width": 16})
    hf.SiglipProcessor(images, tokenizer).save_pretrained(folder)
    return folder


def test_the_dictionary_gives_usual_single_words_and_the_singular_of_a_family(ding):
    found = read_ding(ding)
    assert found["crane"] == [Sense(("Kran",)), Sense(("Kranich",))]
    assert found["dog"][0] == Sense(("Hund", "Rüde"))
    assert found["run"] == [Sense(("laufen",), "verb")]
    assert found["fork"] == [Sense(("Gabel", "Essgabel", "Forke"))]


def test_a_cached_archive_is_unpacked(tmp_path, monkeypatch, ding):
    (archive := tmp_path / "vmmt" / dictionary.ARCHIVE).parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as files:
        files.add(ding, "ding-1.9/de-en.txt")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(dictionary, "INSTALLED", tmp_path / "absent")
    monkeypatch.setattr(dictionary, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    assert dictionary.locate("auto").read_text("utf-8") == DING
    assert dictionary.locate("none") is None


def looked(engine, line, photo, ding=None, terms=None, **settings):
    words = (read_ding(ding), dictionary.grammar(ding)) if ding else ({}, Grammar())
    looker = Looker(engine, Look(**defaults()["look"] | settings), WordEyes("", CPU), *words)
    way = Way(engine, [Terms(engine), looker], Glossary(engine.languages, "none"))
    requests = [Request(line, each, terms=terms or {}) for each in (None, Photo(photo))]
    return way.answer(requests, Search(), lambda done: None)


@pytest.mark.parametrize(
    ("photo", "again", "cost", "settings", "expected"),
    [
        ("Kranich", BIRD, 10, {}, BIRD),
        ("Kran", BIRD, 0, {}, None),  # the draft suits the photo
        ("Hund", BIRD, 0, {}, None),  # the photo says nothing of it
        ("Kranich", BIRD, 101, {}, None),  # the sentence has decided: 20 * 5 nats do not pay
        ("Kranich", BIRD, 10, {"margin": 5}, None),
        ("Kranich", BIRD, 10, {"margin": 5, "misfit": -4}, BIRD),  # the draft fits too badly
        ("Kranich", BIRD, 10, {"margin": 5, "misfit": 1}, None),  # but so does the other sense
        ("Kranich", BIRD, 0, {"floor": -0.5}, None),  # the draft is far under it
        ("Kranich", BIRD, 0, {"floor": -1.5}, BIRD),
        ("Kranich", "Der Kran des Kranichs", 0, {}, None),  # the old word is still there
    ],
)
def test_a_change_needs_a_clear_photo_and_the_translators_consent(
    ding, photo, again, cost, settings, expected
):
    engine = Scripted({LINE: [DRAFT], "The [der Kranich] stands.": [again]}, {again: -cost})
    without, seen = looked(engine, LINE, photo, ding, **settings)
    assert (without.translation, seen.translation) == (DRAFT, expected or DRAFT)
    explained = ["crane: Kran -> Kranich (Kranich +5.0, Kran +0.0)"] * bool(expected)
    assert list(map(str, seen.changes)) == explained


def test_a_synonym_is_no_rival_and_an_inflected_word_is_recognised(ding):
    engine = Scripted({"The dog's ball": ["Der Ball des Hundes"]}, default=["Der Ball des Pferd"])
    _, seen = looked(engine, "The dog's ball", "Pferd", ding)
    assert [(change.old, list(change.fits)) for change in seen.changes] == [
        ("Hundes", ["Hundes", "Pferd"])
    ]


def test_a_word_that_no_sense_names_is_found_by_alignment(ding):
    line, draft = "Here the crane stands by a house.", "Bei einem Haus steht hier der Krabbe."
    engine = Scripted(
        {line: [draft]}, default=["Hier steht der Kranich."], links={"crane": "Krabbe."}
    )
    assert looked(engine, line, "Kranich", ding)[1].changes[0][:3] == ("crane", "Krabbe", "Kranich")


@pytest.mark.parametrize(
    ("senses", "expected"), [("Kran", DRAFT), ("Kran; Pferd", DRAFT), ("Kran; Kranich", BIRD)]
)
def test_a_word_in_the_glossary_has_its_senses_and_no_others(ding, senses, expected):
    script = {f"The [{w}] stands.": [f"Der {w} steht."] for w in ("Kran", "Kranich", "Pferd")}
    engine = Scripted(script, {BIRD: -9, "Der Pferd steht.": -9})
    without, seen = looked(engine, LINE, "Kranich", ding, {"crane": senses})
    assert (without.translation, seen.translation) == (DRAFT, expected)


@pytest.mark.parametrize(
    ("line", "floor", "changed"),
    [(LINE, -1.5, True), ("The Kranich stands.", -1.5, False), (LINE, 0.5, False)],
)
def test_an_alternative_must_reach_the_floor_and_be_no_copy(line, floor, changed):
    _, seen = looked(Scripted({line: [DRAFT, BIRD]}), line, "Kranich", floor=floor)
    assert seen.translation == (BIRD if changed else DRAFT)


def test_a_photo_changes_what_a_stored_text_model_writes(monkeypatch, tmp_path):
    monkeypatch.setattr(siglip_eyes, "Eyes", WordEyes)
    monkeypatch.setattr(WordEyes, "words", ("Hund", "Pferd"))
    (ding := tmp_path / "ding").write_text("Hund {m} :: dog\nPferd {n} :: dog\n")
    for word in WordEyes.words:
        Image.new("RGB", (8, 8)).save(tmp_path / f"{word}.png")
    dog, horse = tmp_path / "Hund.png", tmp_path / "Pferd.png"
    translator = Translator.load(SMALL_MODEL, look={"dictionary": ding})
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


def test_the_graph_looks_with_right_and_wrong_photos_and_scores_contrasts(tmp_path, siglip, ding):
    looking = "look.enabled=true", f"look.encoder={siglip}", f"look.dictionary={ding}"
    contrasts = f"evaluate.contrasts={contrast_set(tmp_path / 'set', range(4))}"
    settings = (
        *TINY,
        "systems=[nmt]",
        "pretrain.epochs=0",
        *looking,
        "look.margin=0",
        "look.floor=-99",
        contrasts,
    )
    workspace = make_workspace(tmp_path / "work", *settings)
    shell(workspace, "dvc", "repro")
    assert (workspace / "runs/translations/nmt-1/val.wrong_image.txt").exists()
    figures = json.loads((workspace / "metrics/contrasts/nmt.json").read_text())
    assert (figures["lines"], figures["seeds"]) == (4, 1)
    assert "A &lt;b&gt;red&lt;/b&gt; ball." in (workspace / "report/index.html").read_text()
