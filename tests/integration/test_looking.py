"""The search in which a photo chooses among a word's senses."""

import hashlib
import json
import tarfile

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from pipeline import Translator
from pipeline.evaluation.contrastive import Contrasts
from pipeline.looking import looker as search
from pipeline.looking import senses
from pipeline.looking.looker import Change, Eyes
from pipeline.looking.senses import Sense, doubts, find_ding, read_ding, read_glossary, swaps
from pipeline.support.errors import InputError

from ..bases import make_base
from ..helpers import CPU, ROOT, TINY, make_workspace, shell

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
        return 5 * torch.stack(self.texts(pictures))

    def texts(self, lines):
        return [
            torch.tensor([w in senses.WORD.findall(x) for w in self.words]) * 1.0 for x in lines
        ]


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


def test_a_synonym_is_no_rival_and_an_inflected_word_is_recognised(ding):
    (doubt,) = doubts("The dog's ball", "Der Ball des Hundes", read_ding(ding))
    assert (doubt.written, doubt.rivals) == ("Hundes", ["Pferd"])
    assert doubt.put("The dog's ball", "Pferd") == "The Pferd's ball"


def test_a_sense_that_lists_the_drafts_word_anywhere_is_a_synonym():
    known = {"store": [Sense(("Laden", "Geschäft")), Sense(("Vorrat",))]}
    (doubt,) = doubts("A sports store", "Ein Sportgeschäft", known)
    assert doubt.rivals == ["Vorrat"]


def test_a_noun_left_over_stands_for_a_missing_word_but_not_for_a_participle():
    known = {"mole": [Sense(("Maulwurf",))], "walking": [Sense(("Gehen",))]}
    (doubt,) = doubts("A mole walking", "Ein Maulkorb, der läuft", known)
    assert (doubt.word, doubt.written) == ("mole", "Maulkorb")


def test_a_change_is_made_if_its_word_is_inflected_by_losing_a_letter():
    change = Change("officer", "Offizier", "Beamter", {})
    assert change._replace(translation="Der Beamte steht.").is_made("Der Offizier steht.")
    assert not change._replace(translation="Der Mann steht.").is_made("Der Offizier steht.")


def test_the_models_own_alternatives_differ_in_one_long_word():
    others = ["Ein Kran steht.", "Die Kräne steht.", "Das Pferd steht.", "Das Pferd liegt."]
    assert swaps(DRAFT, others) == [("Kran", "Pferd", "Das Pferd steht.")]


def test_a_glossary_names_its_bad_line(tmp_path):
    (path := tmp_path / "glossary").write_text("Crane: Kran; Kranich, Reiher\r\n\n")
    assert read_glossary(path) == {"crane": [Sense(("Kran",)), Sense(("Kranich", "Reiher"))]}
    path.write_text("crane: Kran\nbat Fledermaus\n")
    with pytest.raises(InputError, match="glossary, line 2"):
        read_glossary(path)


def test_a_cached_archive_is_unpacked(tmp_path, monkeypatch, ding):
    (archive := tmp_path / "vmmt" / senses.ARCHIVE).parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as files:
        files.add(ding, "ding-1.9/de-en.txt")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(senses, "INSTALLED", tmp_path / "absent")
    monkeypatch.setattr(senses, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    assert find_ding("auto", ("en", "de")).read_text("utf-8") == DING
    assert find_ding("auto", ("en", "fr")) is None


@pytest.mark.parametrize(
    ("photo", "again", "cost", "settings", "expected"),
    [
        ("Kranich", BIRD, 10, {}, BIRD),
        ("Kran", BIRD, 0, {}, None),  # the draft suits the photo
        ("Hund", BIRD, 0, {}, None),  # the photo says nothing of it
        ("Kranich", BIRD, 101, {}, None),  # the sentence has decided: 20 * 5 nats do not pay
        ("Kranich", BIRD, 10, {"margin": 5}, None),
        ("Kranich", BIRD, 10, {"margin": 5, "misfit": -4}, BIRD),  # the draft fits too badly
        ("Kranich", BIRD, 0, {"floor": -0.5}, None),  # the draft is far under it
        ("Kranich", BIRD, 0, {"floor": -1.5}, BIRD),
        ("Kranich", "Der Kran des Kranichs", 0, {}, None),  # the old word is still there
    ],
)
def test_a_change_needs_a_clear_photo_and_the_translators_consent(
    monkeypatch, ding, photo, again, cost, settings, expected
):
    monkeypatch.setattr(search, "Eyes", WordEyes)
    looker = search.Looker({"dictionary": str(ding), **settings}, ("en", "de"), CPU)
    changes = looker.revise(
        [LINE, LINE],
        [[DRAFT], [DRAFT]],
        looker.see([None, photo]),
        lambda rows, sources: [{"The Kranich stands.": again}[source] for source in sources],
        lambda rows, texts: [0 if text == DRAFT else -cost for text in texts],
    )
    assert {row: c.translation for row, c in changes.items()} == ({1: BIRD} if expected else {})
    if expected:
        assert str(changes[1]) == "crane: Kran -> Kranich (Kranich +5.0, Kran +0.0)"


@pytest.mark.parametrize(
    ("line", "floor", "changed"),
    [(LINE, -3, True), ("The Kranich stands.", -3, False), (LINE, -1.5, False)],
)
def test_an_alternative_must_reach_the_floor_and_be_no_copy(monkeypatch, line, floor, changed):
    monkeypatch.setattr(search, "Eyes", WordEyes)
    looker = search.Looker({"dictionary": "none", "margin": 1, "floor": floor}, ("en", "de"), CPU)
    changes = looker.revise(
        [line],
        [[DRAFT, BIRD]],
        [0.6 * looker.see(["Kranich"])[0]],  # the draft's logit is -5, and the other's -2
        lambda rows, sources: [],
        lambda rows, texts: [0] * len(texts),
    )
    assert bool(changes) == changed


def test_a_stored_text_model_takes_photos_and_prefers_by_the_searchs_score(monkeypatch, ding):
    monkeypatch.setattr(search, "Eyes", WordEyes)
    translator = Translator.load(SMALL_MODEL, look={"dictionary": str(ding)})
    lines, texts = ["A dog runs."] * 2, ["Ein Hund rennt.", "Ein Pferd rennt."]
    assert translator.translate(lines, ["Hund", None]) == translator.translate(lines)
    plain = translator.score(lines, texts, carry=False)
    assert translator.preference(lines, texts, "Pferd") == pytest.approx([plain[0], plain[1] + 100])
    changes = translator.revise(lines, [texts] * 2, ["Hund", "Pferd"])
    assert [(row, change.new) for row, change in changes.items()] == [(1, "Pferd")]


def test_the_encoders_logits_are_transformers_own(siglip):
    photo = Image.fromarray(np.random.default_rng(0).integers(255, size=(20, 30, 3), dtype="uint8"))
    texts, eyes = ["ein roter hund", "zwei männer"], Eyes(str(siglip), CPU)
    inputs = hf.AutoProcessor.from_pretrained(siglip)(
        text=texts, images=[photo], padding="max_length", max_length=24, return_tensors="pt"
    )
    model = hf.SiglipModel.from_pretrained(siglip)
    expected = model(inputs.input_ids, inputs.pixel_values).logits_per_image - model.logit_bias
    ours = eyes.photos([photo]) @ torch.stack(eyes.texts(texts)).T
    torch.testing.assert_close(ours, expected, atol=0.02, rtol=0)


def test_the_encoder_remembers_no_more_than_its_limit_between_jobs(siglip, monkeypatch):
    monkeypatch.setattr(search, "REMEMBERED", 2)
    looker = search.Looker({"encoder": str(siglip), "dictionary": "none"}, ("en", "de"), CPU)
    for text, remembered in (("ein", 1), ("roter", 2), ("hund", 0)):
        looker.eyes.texts([text])
        looker.see([None])
        assert len(looker.eyes.known) == remembered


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
