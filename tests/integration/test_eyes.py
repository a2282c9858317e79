"""SigLIP's towers and tokenisers against transformers' own, and when they are loaded."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf

from pipeline.support.errors import InputError
from pipeline.vision import siglip
from pipeline.vision.eyes import Eyes

from ..bases import make_base, saved_siglip, tiny_siglip
from ..helpers import CPU, needs_int16

TEXTS = ["Ein roter Hund rennt.", "two men, sitting on a bench", "dog " * 40]
PHOTOS = list(np.random.default_rng(0).integers(255, size=(3, 20, 30, 3), dtype="uint8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The first SigLIP's layout, in which the tokeniser is a file of SentencePiece's."""
    folder = tmp_path_factory.mktemp("siglip")
    tokenizer = hf.SiglipTokenizer(str(make_base("marian", folder / "marian") / "source.spm"))
    model = tiny_siglip(tokenizer, hidden_size=32, intermediate_size=48, num_hidden_layers=2)
    for name, weight in model.state_dict().items():  # so that every weight tells, even a bias
        weight.normal_(1 if "norm" in name and "weight" in name else 0, 0.2)
    return saved_siglip(model, tokenizer, folder)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 0.003), pytest.param("int8", 0.02, marks=needs_int16)]
)
def test_logits_equal_transformers_whatever_the_batch(folder, precision, tolerance):
    options = {
        "padding": "max_length",
        "max_length": 24,
        "truncation": True,
        "return_tensors": "pt",
    }
    inputs = hf.AutoProcessor.from_pretrained(folder)(text=TEXTS, images=PHOTOS, **options)
    expected = hf.SiglipModel.from_pretrained(folder)(inputs.input_ids, inputs.pixel_values)
    eyes = Eyes(str(folder), CPU, precision)
    photos = eyes.photos(PHOTOS)
    found = photos @ torch.stack(eyes.texts(TEXTS)).T + eyes.bias
    torch.testing.assert_close(found, expected.logits_per_image, atol=tolerance, rtol=0)
    torch.testing.assert_close(eyes.photos(PHOTOS[1:2]), photos[1:2])


def test_known_texts_need_no_tower_and_photos_only_their_own(folder, monkeypatch):
    first = Eyes(str(folder), CPU).texts(TEXTS)
    monkeypatch.delattr(siglip.TextTower, "side")
    eyes = Eyes(str(folder), CPU)
    assert all(map(torch.equal, eyes.texts(TEXTS), first))
    assert eyes.photos(PHOTOS).shape == (3, 32)
    with pytest.raises(AttributeError):
        eyes.texts(["a new text"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "clip"}), "it is of the type clip"),
        ("model.safetensors", "cut off", "header"),
        ("tokenizer_config.json", "{}", "it lacks 'eos_token'"),
    ],
)
def test_a_folder_that_is_no_siglip_is_refused(folder, tmp_path, name, content, message):
    (shutil.copytree(folder, tmp_path / "copy") / name).write_text(content)
    with pytest.raises(InputError, match=f"copy cannot be loaded: .*{message}"):
        Eyes(str(tmp_path / "copy"), CPU).texts(["a dog"])
