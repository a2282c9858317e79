"""On the sample, the picture helps where it should, and only the right picture does.

The features here are silhouettes and colours taken from the pixels, which need no download.
"""

from itertools import permutations

import numpy as np
import pytest
from PIL import Image

from pipeline.corpora.sample import AMBIGUOUS
from pipeline.planning.presets import write_params
from pipeline.support.files import read_json, read_lines
from pipeline.vision.store import FeatureFile

from ..helpers import make_workspace, run_stages

BASE = [
    "training.precision=fp32",
    *("sample.pictures=500", "sample.pairs=3", "sample.held_out=100", "corpus.tests=[]"),
    *(
        "model.width=48",
        "model.heads=3",
        "model.encoder_layers=1",
        "model.decoder_layers=1",
        "model.dropout=0",
    ),
    *(
        "pretrain.epochs=0",
        "finetune.epochs=7",
        "finetune.lr=0.01",
        "finetune.validate_every=9",
        "decode.beam=1",
    ),
]


def pixel_features(path):
    pixels = np.asarray(Image.open(path)).astype(float)
    silhouette = (pixels != pixels[0, 0]).any(2)[65:225, 24:184].reshape(8, 20, 8, 20).mean((1, 3))
    features = np.concatenate([silhouette.ravel(), pixels[0, 0] / 255, pixels[125, 104] / 255])
    return np.tile(features, 8)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = make_workspace(tmp_path_factory.mktemp("images") / "x", *BASE)
    run_stages(folder, "corpus", "tokenize", "bpe", "mask")
    photos = sorted((folder / "data/corpus/photos").iterdir())
    matrix = np.stack([pixel_features(photo) for photo in photos]).astype(np.float16)
    grid = matrix[:, :64].reshape(-1, 4, 16)  # four bands of the silhouette
    FeatureFile([photo.name for photo in photos], matrix, {}, grid=grid).save(
        folder / "data/features/training.h5"
    )
    return folder


def train(folder, system, *arguments):
    write_params(folder, [*BASE, f"systems=[{system}]", *arguments])
    run_stages(folder, "configure", f"finetune {system}-1", f"translate {system}-1")
    return read_json(folder / f"runs/translations/{system}-1/figures.json")["selected"]


def senses(folder, output):
    """Of the ambiguous words, the shares translated with the right sense and with the other."""
    lines = read_lines(folder / "runs/translations" / output)
    references = read_lines(folder / "data/tokens/training/val.de")
    choices = [
        (right.german.lower() in line.split(), other.german.lower() in line.split())
        for line, reference in zip(lines, references, strict=True)
        for right, other in permutations(AMBIGUOUS, 2)
        if right.english == other.english and right.german.lower() in reference.split()
    ]
    assert len(choices) > 150
    return np.mean(choices, 0)


@pytest.mark.parametrize("system", ["gated", "attention"])
def test_only_the_right_picture_settles_ambiguous_words(workspace, system):
    assert 0 < train(workspace, system, "features.grid=2")["gate"] < 1
    assert senses(workspace, f"{system}-1/val.txt")[0] > 0.9
    assert senses(workspace, f"{system}-1/val.wrong_image.txt")[0] < 0.6  # a guess gets half


def test_lm_mlm_needs_the_right_picture_for_ambiguous_words(workspace):
    recipe = (
        "describe.width=64",
        "describe.dropout=0.1",
        "describe.lr=0.01",
        "describe.batch_size=30",
        "describe.epochs=20",
    )
    write_params(workspace, [*BASE, "systems=[]", "describe.variants=[lm_mlm]", *recipe])
    run_stages(
        workspace, "configure", "describe_source 1", "describe lm_mlm-1", "translate lm_mlm-1"
    )
    right, other = senses(workspace, "lm_mlm-1/val.txt")
    assert right > 0.6
    assert other < right / 9  # this small model's mistakes are other nouns, not the other sense
    assert senses(workspace, "lm_mlm-1/val.wrong_image.txt")[0] < 0.5


@pytest.mark.parametrize("system", ["vmmt_f", "vmmt_c"])
@pytest.mark.parametrize("control", ["none", "shuffle"])
def test_z_predicts_the_image_unless_the_images_are_shuffled(workspace, system, control):
    figures = train(workspace, system, f"features.control={control}")
    gain = figures["image_loss_of_mean"] - figures["image_loss"]
    if control == "none":
        assert gain > 3
        assert figures["kl"] > 1
    else:
        assert gain < 0.5


def test_imagination_ranks_the_right_image_far_above_chance(workspace):
    figures = train(workspace, "imagination")
    assert figures["ranked_images"] == 100
    assert figures["median_rank"] <= 10  # chance is 50
