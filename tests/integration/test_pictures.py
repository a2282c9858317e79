"""The forms in which images reach a model, and vmmt contrast."""

import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from pipeline import InputError, Translator
from pipeline.cli import app
from pipeline.data.pairs import Pairs
from pipeline.models.stored import TrainedModel
from pipeline.models.systems import build
from pipeline.text.vocabulary import Vocabulary
from pipeline.training.step import Step
from pipeline.vision.extract import Extractor

from ..helpers import CPU, SHARED, needs_shared, small_run
from .test_translate import MODEL

SOURCE, TARGETS, COLOURS = "a bat", ["eine fledermaus", "ein schläger"], ["black", "white"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two drawn pictures, a model that has learnt what each makes of SOURCE, and their features."""
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "images").mkdir()
    for colour in COLOURS:
        Image.new("RGB", (40, 30), colour).save(folder / f"images/{colour}.png")
    extractor = Extractor("resnet50", "random", CPU, "fp32", grid=2)
    pooled, grid = extractor.features(photos(folder))
    np.savez(folder / "features.npz", pooled, grid)
    run, vocabulary = small_run("attention"), Vocabulary.build([SOURCE], TARGETS)
    torch.manual_seed(0)
    system = build(run, vocabulary, 2048, 2048)
    system.fit_images(torch.from_numpy(pooled).float())
    system.fit_patches(torch.from_numpy(grid).float())
    sides = [list(map(vocabulary.encode, side)) for side in ([SOURCE] * 2, TARGETS)]
    step = Step(system, Pairs(*sides, CPU, pooled, np.arange(2), grid), run)
    for update in range(1, 80):
        step(np.arange(2), update, 0.005)
    origin = extractor.origin | {"size": 2048, "patch_size": 2048}
    TrainedModel(system.eval(), run, vocabulary, "", {}, origin).save(folder / "model")
    return folder


def photos(folder):
    return [folder / f"images/{colour}.png" for colour in COLOURS]


def run(*arguments, stdin=""):
    done = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def write_commute(folder, right, names):
    files = {"src.en": [SOURCE] * 2, "correct.de": right, "incorrect.de": right[::-1]}
    for name, lines in (files | {"img.order": names}).items():
        (folder / name).write_text("\n".join(lines), "utf-8")


def test_paths_pixels_and_features_give_the_same(folder):
    translator = Translator.load(folder / "model")

    def scores(images):
        return translator.score([SOURCE] * 2, [TARGETS[0]] * 2, images)

    features = tuple(np.load(folder / "features.npz").values())
    expected, (black, white) = scores(features), map(Image.open, photos(folder))
    assert expected[0] > expected[1] + 1
    pixels = np.stack([black, white])
    for images in (
        iter([str(photos(folder)[0]), white]),
        pixels,
        torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255,
        tuple(map(torch.from_numpy, features)),
    ):
        assert scores(images) == pytest.approx(expected, abs=0.02)
    assert scores(pixels[1]) == pytest.approx([expected[1]] * 2, abs=0.02)
    assert scores([None, float("nan")]) == scores(None)
    copy = pickle.loads(pickle.dumps(translator))
    assert copy.translate([SOURCE] * 2, features) == ["Eine fledermaus", "Ein schläger"]
    with pytest.raises(InputError, match="reads patches too"):
        scores(features[0])
    with pytest.raises(InputError, match="2 sentences, but 1 images"):
        scores([black])


def test_the_command_takes_one_photo_a_list_or_features(folder, tmp_path):
    def translate(images):
        return run(
            "translate", folder / "model", "--images", images, stdin=f"{SOURCE}\n" * 2 + "\n"
        )

    assert translate(folder / "images/WHITE.png") == "Ein schläger\nEin schläger\n\n"
    (folder / "list").write_text("images/Black.PNG\nimages/white.png\n\n\n\n")
    np.save(tmp_path / "grid.npy", np.load(folder / "features.npz")["arr_1"])
    for images in (folder / "list", tmp_path / "grid.npy"):
        assert translate(images) == "Eine fledermaus\nEin schläger\n\n"
    (folder / "list").write_text("\nimages/grey.png\n")
    with pytest.raises(InputError, match=r"list, line 2: there is no .*grey.png"):
        translate(folder / "list")


@pytest.mark.parametrize(
    ("names", "accuracy"),
    [(["black.png", "white.png"], 100), (["white.png", "black.png"], 0), (["black.png"] * 2, 50)],
)
def test_contrast_counts_the_lines_that_the_image_decides(folder, names, accuracy):
    write_commute(folder, TARGETS, names)
    figures = json.loads(run("contrast", folder / "model", folder))
    assert (figures["accuracy"], figures["generated_accuracy"]) == (accuracy, accuracy)
    assert (figures["lines"], figures["skipped"]) == (2, 0)


def test_contrast_counts_a_tie_as_half_and_names_what_is_missing(tmp_path):
    write_commute(tmp_path, ["Eine Kiste.", "eine kiste ."], [])
    assert json.loads(run("contrast", MODEL, tmp_path, "--no-look"))["accuracy"] == 50
    (tmp_path / "correct.de").unlink()
    with pytest.raises(InputError, match=r"has no correct.de"):
        run("contrast", MODEL, tmp_path)


@needs_shared
def test_a_model_that_ignores_the_image_scores_50_on_commute():
    figures = json.loads(run("contrast", MODEL, SHARED / "probes/commute", "--no-look"))
    assert (figures["accuracy"], figures["generated_accuracy"], figures["lines"]) == (50, 50, 300)
