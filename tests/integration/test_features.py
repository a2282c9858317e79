"""Gathering features, continuing an extraction, ready-made features, and the feature file."""

import fcntl
import shutil
import tracemalloc

import h5py
import numpy as np
import pytest
import torch

from pipeline.support.errors import InputError
from pipeline.vision import collect as collecting
from pipeline.vision.extract import Extractor
from pipeline.vision.inventory import Inventory
from pipeline.vision.ready_made import read_features
from pipeline.vision.store import FeatureFile, Grid

from ..helpers import ROOT, SHARED, needs_shared, settings
from .test_vision import VIT, write_photos

STORED = ROOT / "tests/fixtures/format_2/features.h5"
SETTINGS = settings("features.extractor=timm", f"features.weights={VIT}").features


@pytest.fixture
def collect(tmp_path):
    def run(lists, folder=tmp_path, work="work", **changes):
        Inventory.take(lists, folder).save(tmp_path / "inventory.json")
        chosen = SETTINGS.model_copy(update={"batch_size": 1} | changes)
        inventory = Inventory.load(tmp_path / "inventory.json")
        collecting.collect(inventory, chosen, "cpu", tmp_path / work).save(tmp_path / f"{work}.h5")
        return FeatureFile.load(tmp_path / f"{work}.h5")

    return run


@pytest.fixture
def extracted(monkeypatch):
    """The photos whose features were made. Each batch is a chunk."""
    seen, features = [], Extractor.features

    def watched(self, photos):
        found = features(self, photos := list(photos))
        seen.extend(photo.stem for photo in photos)
        return found

    monkeypatch.setattr(collecting, "CHUNK", 1)
    monkeypatch.setattr(Extractor, "features", watched)
    return seen


def random(*shape):
    return np.random.default_rng(0).random(shape).astype(np.float16)


def test_the_file_records_coverage_and_origin_and_batch_size_only_rounds(tmp_path, collect):
    write_photos(tmp_path, 3)
    lists = {"train": ["2.jpg", "gone.jpg", "", "2.jpg"], "val": ["0.jpg", "1.jpg"]}
    stored, batched = collect(lists, grid=2), collect(lists, work="b", grid=2, batch_size=3)
    assert stored.rows(lists["train"]).tolist() == [0, -1, -1, 0]
    assert stored.coverage["train"] == {"sentences": 4, "with_image": 2}
    assert (stored.origin["weights"], stored.origin["grid"]) == (VIT, 2)
    assert "centre crop 160" in stored.origin["transform"]
    np.testing.assert_allclose(batched.matrix, stored.matrix, atol=0.02)
    np.testing.assert_allclose(batched.grid, stored.grid, atol=0.02)


def test_bad_photos_are_named_together_and_lose_no_finished_work(tmp_path, collect, extracted):
    photos = write_photos(tmp_path, 6)
    lists = {"train": [photo.name for photo in photos]}
    for photo in photos[2], photos[4]:
        photo.write_bytes(photo.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"(?s)2.jpg: not a readable image.*4.jpg: not a"):
        collect(lists, grid=2)
    assert not (tmp_path / "work.h5").exists()
    photos[2].unlink()
    photos[4].unlink()
    lists["train"].reverse()
    resumed = collect(lists, grid=2, batch_size=2)
    assert extracted == ["0", "1", "5", "3"]
    np.testing.assert_allclose(resumed.grid, collect(lists, work="b", grid=2).grid, atol=0.02)


@pytest.mark.parametrize("damage", ["cut off", "flipped bit"])
def test_a_damaged_chunk_is_made_again(tmp_path, collect, extracted, capsys, damage):
    lists = {"train": [photo.name for photo in write_photos(tmp_path, 3)]}
    whole, chunk = collect(lists), next((tmp_path / "work").glob("*.chunk"))
    data = chunk.read_bytes()
    chunk.write_bytes(data[:50] if damage == "cut off" else data[:-1] + bytes([data[-1] ^ 1]))
    assert (collect(lists).matrix == whole.matrix).all()
    assert len(extracted) == 4
    assert f"{chunk} is damaged" in capsys.readouterr().out


def test_other_settings_start_clean(tmp_path, collect, extracted, capsys):
    lists = {"train": [photo.name for photo in write_photos(tmp_path, 1)]}
    assert collect(lists).grid is None
    assert collect(lists, grid=2).grid.shape == (1, 4, 64)
    assert "starting clean: grid changed" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "width"), [("train-resnet50-avgpool", 2048), ("train", 5)])
def test_ready_made_features_follow_the_image_list(tmp_path, collect, name, width):
    np.save(tmp_path / f"{name}.npy", matrix := random(2, width))
    found = collect({"train": ["a", "b"], "mono": ["b", "a", "b"], "val": ["c"]})
    assert (found.matrix[found.rows(["b", "a"])] == matrix[::-1]).all()
    assert [counts["with_image"] for counts in found.coverage.values()] == [2, 3, 0]
    with pytest.raises(InputError, match=rf"shape \(2, {width}\), but train needs \(3, {width}\)"):
        collect({"train": ["a", "b", "c"]})
    with pytest.raises(InputError, match="has pooled features alone"):
        collect({"train": ["a", "b"]}, grid=2)
    np.save(tmp_path / "val.npy", random(1, 3))
    with pytest.raises(InputError, match=r"one width.*val.npy has 3"):
        collect({"train": ["a", "b"], "val": ["c"]})


@pytest.mark.parametrize("width", [6, 1024])
@pytest.mark.parametrize("layout", ["GHW", "HWG", "PG", "GP"])
def test_spatial_features_in_each_layout(tmp_path, layout, width):
    maps = random(2, width, 7, 7)
    patches = maps.reshape(2, width, 49).swapaxes(1, 2)
    saved = {
        "GHW": maps,
        "HWG": maps.transpose(0, 2, 3, 1),
        "PG": patches,
        "GP": patches.swapaxes(1, 2),
    }
    np.save(tmp_path / "a.npy", saved[layout])
    pooled, grid = read_features(tmp_path / "a.npy")
    assert (grid[:] == patches).all()
    np.testing.assert_allclose(pooled, maps.astype(float).mean((2, 3)), atol=1e-3)
    coarse = torch.nn.functional.adaptive_avg_pool2d(torch.tensor(maps).float(), 3).flatten(2).mT
    np.testing.assert_allclose(read_features(tmp_path / "a.npy", 3)[1], coarse, atol=1e-3)


def test_a_class_token_or_a_second_file_gives_the_pooled_vector(tmp_path, collect):
    tokens, lists = random(2, 5, 6), {"train": ["a", "b"]}
    np.save(tmp_path / "train.npy", tokens)
    found = collect(lists, grid=2)
    assert (found.matrix == tokens[:, 0]).all()
    assert (found.grid[:] == tokens[:, 1:]).all()
    np.save(tmp_path / "train-resnet50-avgpool.npy", random(2, 3))
    found = collect(lists, grid=2)
    assert (found.matrix.shape, found.grid.shape) == ((2, 3), (2, 4, 6))
    assert collect(lists).grid is None


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(4), "not one row for each image"),
        (np.zeros((2, 7, 8)), "no square grid"),
        (np.array([["a"]]), "not numbers"),
        (np.array([[{}]]), "no .npy file of numbers"),
        (np.array([[1], [1e6]]), "row 2: not finite"),
        (np.array([0, np.nan]).reshape(2, 1, 1, 1), "row 2: not finite"),
    ],
)
def test_bad_ready_made_features_are_named(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=f"a.npy.*{message}"):
        read_features(tmp_path / "a.npy")


@needs_shared
def test_multi30ks_own_feature_file(collect):
    names = (SHARED / "multi30k/data/task1/image_splits/test_2016_flickr.txt").read_text().split()
    assert collect({"test_2016_flickr": names}, SHARED / "features").matrix.shape == (1000, 2048)


def test_format_2_opens_whole():
    stored = FeatureFile.load(STORED)
    assert stored.names == ["a.jpg", "b.jpg", "ü.png"]
    assert (stored.matrix == np.arange(15).reshape(3, 5)).all()
    assert (stored.grid[:] == np.arange(72).reshape(3, 4, 6) / 4).all()
    assert stored.coverage == {"test": {"sentences": 4, "with_image": 3}}
    assert (stored.origin["grid"], stored.origin["weights"]) == (2, VIT)
    assert type(stored.origin["grid"]) is int  # a model stores it as JSON


def test_a_grid_is_written_and_read_without_being_in_memory(tmp_path):
    grid = Grid((400, 49, 512), lambda row: np.full((49, 512), row))  # 20 MB
    rows = np.array([399, 0, 7, 7, -1])
    tracemalloc.start()
    FeatureFile(list(map(str, range(400))), random(400, 2), {}, grid=grid).save(tmp_path / "f.h5")
    read = FeatureFile.load(tmp_path / "f.h5").grid[rows]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    assert (read.dtype, read.shape) == (np.float16, (5, 49, 512))
    assert (read == rows[:, None, None] % 400).all()
    with h5py.File(tmp_path / "f.h5") as file:
        assert (file["grid"][:, -1, -1] == np.arange(400)).all()


def test_damaged_patches_are_noticed(tmp_path):
    data, path = bytearray(STORED.read_bytes()), tmp_path / "f.h5"
    with h5py.File(STORED) as file:
        start = file["grid"].id.get_offset()
    data[start + 50] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"f.h5 is damaged: the patches in row 2"):
        FeatureFile.load(path).grid[[0, 1]]
    (tmp_path / "g.h5").write_bytes(data[: start + 50])
    with pytest.raises(InputError, match=r"g.h5 is damaged"):
        FeatureFile.load(tmp_path / "g.h5")


def test_a_file_that_cannot_be_locked_opens(tmp_path):
    path = tmp_path / "f.h5"
    shutil.copy(STORED, path)
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert len(FeatureFile.load(path).names) == 3
