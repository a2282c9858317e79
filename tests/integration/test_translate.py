"""Using a trained model, and opening what earlier releases stored."""

import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import torch

from pipeline import InputError, Translator
from pipeline.decoding import search as searching
from pipeline.vision.store import FeatureFile

from ..helpers import ROOT, shell, vmmt

# Written by release 0.1. Never regenerate these: every later release must open them as they are.
STORED = ROOT / "tests/fixtures/format_1"
MODEL = STORED / "vmmt_c-1"
SENTENCE, TRANSLATION = (
    "A woman wants to photograph a red box in the snow.",
    "Eine Frau will im Schnee eine rote Kiste fotografieren.",
)
LONG = "Someone has put a large blue tent in front of a yellow star on the beach."


@pytest.fixture(scope="module")
def translator():
    return Translator.load(MODEL)


def test_format_1_opens_whole(translator):
    assert translator.translate([SENTENCE]) == [TRANSLATION]
    assert translator.model.features["size"] == 2048
    features = FeatureFile.load(STORED / "features.h5")
    assert features.names == ["test-0.png", "test-1.png"]
    assert features.matrix.shape == (2, 2048)
    assert features.matrix.astype(float).sum() == pytest.approx(118.32, abs=0.01)
    assert features.origin["weights"] == "timm/resnet50.a1_in1k"
    assert features.coverage == {"test": {"sentences": 8, "with_image": 8}}


def test_one_line_out_for_each_line_in():
    lines = ["", LONG, SENTENCE.upper(), " ", 'Ω & "日本" <b>', SENTENCE]
    out = vmmt("translate", MODEL, stdin="\r\n".join(lines).encode("utf-8-sig")).stdout.split("\n")
    assert len(out) == 7
    assert [out[i] for i in (0, 2, 3, 5, 6)] == ["", TRANSLATION, "", TRANSLATION, ""]
    assert out[1].startswith("Jemand hat am Strand ein")
    assert out[4]
    assert not any(mark in out[4] for mark in ("@@", "&amp;", "&quot;", "<unk>"))


def test_nbest_scores_agree_with_scoring_given_pairs(tmp_path, translator):
    rows = [
        line.split("\t")
        for line in vmmt(
            "translate", MODEL, "--nbest", 3, "--length-penalty", 0, stdin=SENTENCE.encode()
        ).stdout.splitlines()
    ]
    scores = [float(row[1]) for row in rows]
    assert [row[0] for row in rows] == ["1"] * 3
    assert scores == sorted(scores, reverse=True)
    (tmp_path / "in").write_text(SENTENCE)
    (tmp_path / "out").write_text(rows[0][2], "utf-8")
    assert float(
        vmmt("translate", MODEL, "--input", tmp_path / "in", "--score", tmp_path / "out").stdout
    ) == pytest.approx(scores[0], abs=1e-3)
    good, bad = translator.score(
        [SENTENCE] * 2, [TRANSLATION, TRANSLATION.replace("rote", "blaue")]
    )
    assert good > bad + 2


def test_sampling_z_is_seeded(translator):
    mean, one, again, two = (translator.nbest([LONG], sample_seed=seed) for seed in (None, 1, 1, 2))
    assert mean != one == again != two


def test_threads_share_a_translator_and_leave_the_global_generator_alone(translator):
    def sample(seed):
        return translator.nbest([LONG, SENTENCE], sample_seed=seed)

    state = torch.get_rng_state()
    alone = list(map(sample, range(4)))
    assert torch.equal(torch.get_rng_state(), state)
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(sample, range(4))
        for _ in range(2000):
            torch.randn(8)
    assert list(together) == alone


def test_a_used_translator_can_be_pickled(translator):
    expected = translator.nbest([LONG], sample_seed=1)
    assert pickle.loads(pickle.dumps(translator)).nbest([LONG], sample_seed=1) == expected


@pytest.mark.parametrize("kind", [iter, tuple, np.array])
def test_any_iterable_is_as_good_as_a_list(translator, kind):
    assert translator.translate(kind([SENTENCE, ""])) == [TRANSLATION, ""]
    assert translator.score(kind([SENTENCE]), kind([TRANSLATION])) == translator.score(
        [SENTENCE], [TRANSLATION]
    )


def test_a_missing_value_is_refused_by_its_line(translator):
    with pytest.raises(InputError, match="the input, line 2: is float, not text"):
        translator.translate([SENTENCE, float("nan")])


@pytest.mark.parametrize("invisible", "\xad\u200b\u200d\u2060\ufeff\u202a")
def test_invisible_characters_change_nothing(translator, invisible):
    lines = [SENTENCE.replace("woman", f"wo{invisible}man"), invisible]
    assert translator.translate(lines) == [TRANSLATION, ""]


def test_a_wide_beam_takes_fewer_sentences_at_a_time(translator, monkeypatch):
    search, sizes = searching.plain_search, []

    def counting(next_word, limits, beam, margin):
        sizes.append(len(limits))
        return search(next_word, limits, 1, margin)

    monkeypatch.setattr(searching, "plain_search", counting)
    translator.translate(
        [SENTENCE] * 20 + [" ".join([SENTENCE.lower().rstrip(".")] * 15)] * 4, beam=100, carry=False
    )
    assert (sizes[:2], max(sizes[2:])) == ([10, 10], 2)


@pytest.mark.parametrize("system", ["nmt", "vmmt_f", "vmmt_c", "model_g", "imagination", "gated"])
def test_every_system_translates_from_its_folder_alone(everything, tmp_path, system):
    translator = Translator.load(
        shutil.copytree(everything / f"runs/models/{system}-1", tmp_path / "model")
    )
    assert translator.translate([]) == []
    assert translator.translate([SENTENCE, LONG])[0] == translator.translate([SENTENCE])[0]


def test_several_folders_translate_as_an_ensemble(everything):
    folders = [everything / f"runs/models/{name}" for name in ("vmmt_c-1", "gated-2")]
    together = Translator.load(folders)
    done = vmmt("translate", *folders, stdin=SENTENCE.encode())
    assert done.stdout.splitlines() == together.translate([SENTENCE])
    # An empty translation is one token, the end of the sentence.
    alone = [Translator.load(folder).score([SENTENCE], [""]) for folder in folders]
    assert np.exp(together.score([SENTENCE], [""])) == pytest.approx(np.exp(alone).mean(), rel=1e-4)
    with pytest.raises(InputError, match="cannot form an ensemble: their vocabularies differ"):
        Translator.load([MODEL, folders[0]])


def test_gated_takes_photos_or_features(everything, tmp_path):
    model, features = (
        everything / "runs/models/gated-1",
        FeatureFile.load(everything / "data/features/tests.h5"),
    )
    shutil.copy(everything / "data/corpus/photos" / features.names[0], tmp_path / "a.png")
    (tmp_path / "images").write_text("a.png\n\n")
    rows = vmmt(
        "translate",
        model,
        "--images",
        tmp_path / "images",
        "--nbest",
        1,
        stdin=f"{SENTENCE}\n{SENTENCE}\n".encode(),
    ).stdout
    with_photo, without = (float(row.split("\t")[1]) for row in rows.splitlines())
    gated = Translator.load(model)
    assert without == pytest.approx(gated.nbest([SENTENCE])[0][0].score, abs=1e-3)
    assert with_photo == pytest.approx(
        gated.nbest([SENTENCE], features.matrix[:1])[0][0].score, abs=0.02
    )
    assert with_photo != without
    with pytest.raises(InputError, match="1 sentences, but 2 images"):
        gated.translate([SENTENCE], np.zeros((2, 2048)))


@pytest.mark.parametrize(
    ("stdin", "arguments", "message"),
    [
        (b"fine\n" + b"word " * 300, [], "standard input, line 2: over the limit of 250 words"),
        (b"caf\xe9\n", [], "standard input, line 1: not UTF-8"),
        (b"", ["--input", "nowhere.txt"], "nowhere.txt"),
    ],
)
def test_bad_input_is_refused_in_one_line(stdin, arguments, message):
    done = vmmt("translate", MODEL, *arguments, stdin=stdin, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


def test_help_does_not_load_torch():
    done = shell(ROOT, sys.executable, "-X", "importtime", "-m", "pipeline", "--help")
    assert "translate" in done.stdout
    assert "torch" not in done.stderr


@pytest.mark.parametrize("name", [path.name for path in MODEL.glob("*")])
def test_a_damaged_model_is_refused_by_name(tmp_path, name):
    path = shutil.copytree(MODEL, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match=f"{name}.*damaged"):
        Translator.load(path.parent)


def test_newer_formats_are_refused_by_name(tmp_path):
    path = shutil.copytree(MODEL, tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"model.json has format 99"):
        Translator.load(path.parent)
    with h5py.File(shutil.copy(STORED / "features.h5", tmp_path), "r+") as file:
        file.attrs["format"] = 99
    with pytest.raises(InputError, match=r"features.h5 has format 99"):
        FeatureFile.load(tmp_path / "features.h5")


@pytest.mark.parametrize("damage", ["cut off", "flipped bit"])
def test_a_damaged_feature_file_is_refused_by_name(tmp_path, damage):
    data = bytearray((STORED / "features.h5").read_bytes())
    with h5py.File(STORED / "features.h5") as file:
        data[file["features"].id.get_chunk_info(0).byte_offset + 9] ^= 1
    (tmp_path / "f.h5").write_bytes(data[:3000] if damage == "cut off" else data)
    with pytest.raises(InputError, match=r"f.h5 is damaged"):
        FeatureFile.load(tmp_path / "f.h5")
