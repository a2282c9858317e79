"""Photos and their features."""

import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import Image
from torchvision.transforms import functional as T

from pipeline.support.errors import InputError
from pipeline.vision import collect as collecting
from pipeline.vision.collect import collect
from pipeline.vision.extract import Extractor
from pipeline.vision.photos import find_photos, load_crop
from pipeline.vision.store import FeatureFile
from pipeline.vision.transform import DEVIATION, MEAN

from .helpers import CPU, SHARED, needs_int16, needs_shared, settings

RANDOM = settings("features.weights=random", "features.batch_size=1").features


def picture(seed=0, size=(300, 260)):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), np.uint8)
    return Image.fromarray(blocks).resize(size, Image.Resampling.BICUBIC)


def write_photos(folder, count):
    for i in range(count):
        picture(i).save(folder / f"{i}.jpg")
    return [folder / f"{i}.jpg" for i in range(count)]


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize("size", [(300, 260), (224, 224), (333, 500), (40, 30)])
def test_the_crop_is_torchvisions(tmp_path, size):
    picture(size=size).save(tmp_path / "a.png")
    assert (
        difference(
            load_crop(tmp_path / "a.png"), T.center_crop(T.resize(picture(size=size), 256), 224)
        )
        < 0.05
    )


@pytest.mark.parametrize("kind", ["grey", "palette", "alpha", "cmyk", "16-bit", "rotated", "large"])
def test_photos_are_read_as_a_person_sees_them(tmp_path, kind):
    seen, path, options = picture(), tmp_path / "a.png", {}
    if kind in ("grey", "16-bit"):
        seen = seen.convert("L")
        saved = (
            seen if kind == "grey" else Image.fromarray(np.asarray(seen).astype(np.uint16) * 257)
        )
    elif kind == "palette":
        saved = seen.quantize()
    elif kind == "alpha":
        saved, seen = seen.convert("RGBA"), seen.copy()
        saved.paste((0, 0, 0, 0), (0, 0, 150, 260))
        seen.paste("white", (0, 0, 150, 260))
    else:
        path, options = tmp_path / "a.JPG", {"quality": 95, "exif": Image.Exif()}
        saved = {
            "cmyk": seen.convert("CMYK"),
            "rotated": seen.rotate(90, expand=True),
            "large": seen.resize((3000, 2600)),
        }[kind]
        options["exif"][0x0112] = 6 if kind == "rotated" else 1
    saved.save(path, **options)
    seen.convert("RGB").save(tmp_path / "seen.png")
    assert difference(load_crop(path), load_crop(tmp_path / "seen.png")) < 6


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_large_an_image_is_refused_from_its_header(tmp_path):
    Image.new("1", (13000, 13000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a.png: over the limit of 150 megapixels"):
        load_crop(tmp_path / "a.png")


def test_finding_photos(tmp_path):
    for name in ("deep/er/a.JPG", "b.png", "x/c.jpg", "y/c.jpg", "x/d.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    found = find_photos(tmp_path, ["a.jpg", "b.jpg", "y/c.jpg", "y/d.jpg", "missing.jpg", ""])
    assert found == {
        "a.jpg": tmp_path / "deep/er/a.JPG",
        "b.jpg": tmp_path / "b.png",
        "y/c.jpg": tmp_path / "y/c.jpg",
    }
    with pytest.raises(InputError, match=r"c.jpg could be"):
        find_photos(tmp_path, ["c.jpg"])


@pytest.mark.parametrize(
    ("precision", "cosine"),
    [("fp32", 0.999999), ("bf16", 0.995), pytest.param("int16", 0.9999, marks=needs_int16)],
)
def test_features_equal_torchvisions_pool5(tmp_path, precision, cosine):
    torch.manual_seed(3)
    network, photos = torchvision.models.resnet50(), write_photos(tmp_path, 2)
    network(torch.randn(2, 3, 64, 64))  # gives batch norm some statistics to fold
    safetensors.torch.save_file(network.state_dict(), tmp_path / "w.safetensors")
    network.fc = torch.nn.Identity()
    theirs = network.eval()(
        torch.stack(
            [T.normalize(T.to_tensor(load_crop(p).copy()), MEAN, DEVIATION) for p in photos]
        )
    ).detach()
    ours = torch.tensor(
        Extractor("resnet50", str(tmp_path / "w.safetensors"), CPU, precision)(photos)
    ).float()
    assert torch.cosine_similarity(ours, theirs).min() > cosine
    assert ours.norm().item() == pytest.approx(theirs.norm().item(), rel=0.02)


def test_vgg16_gives_fc7(tmp_path):
    extractor = Extractor("vgg16", "random", CPU)
    features = extractor(write_photos(tmp_path, 1))
    assert features.shape == (1, 4096)
    assert features.min() == 0 < features.max()


@pytest.mark.parametrize(
    ("weights", "message"),
    [("DEFAULT", "not one of IMAGENET1K_V1"), ("w.pt", "not weights of a resnet50")],
)
def test_wrong_weights_are_named(tmp_path, monkeypatch, weights, message):
    monkeypatch.chdir(tmp_path)
    torch.save({"conv1.weight": torch.zeros(3)}, "w.pt")
    with pytest.raises(InputError, match=message):
        Extractor("resnet50", weights, CPU)


def test_the_file_records_coverage_and_origin_and_batch_size_only_rounds(tmp_path):
    write_photos(tmp_path, 3)
    lists = {"train": ["2.jpg", "gone.jpg", "", "2.jpg"], "val": ["0.jpg", "1.jpg"]}
    collect(lists, tmp_path, RANDOM, "cpu", tmp_path / "a").save(tmp_path / "f.h5")
    stored = FeatureFile.load(tmp_path / "f.h5")
    assert stored.rows(lists["train"]).tolist() == [0, -1, -1, 0]
    assert stored.coverage["train"] == {"sentences": 4, "with_image": 2}
    assert stored.origin["weights"] == "random"
    assert "centre crop 224" in stored.origin["transform"]
    batched = collect(
        lists, tmp_path, RANDOM.model_copy(update={"batch_size": 3}), "cpu", tmp_path / "b"
    )
    np.testing.assert_allclose(
        batched.matrix, stored.matrix, rtol=0.02, atol=0.01 * stored.matrix.max()
    )


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_photo_is_named(tmp_path, kept):
    (path,) = write_photos(tmp_path, 1)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"0.jpg: not a readable image"):
        collect({"train": ["0.jpg"]}, tmp_path, RANDOM, "cpu", tmp_path / "work")


def test_extraction_resumes(tmp_path, monkeypatch):
    lists, seen, extract = (
        {"train": [p.name for p in write_photos(tmp_path, 3)]},
        [],
        Extractor.__call__,
    )

    def mortal(self, photos):
        seen.append(photos[0].name)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return extract(self, photos)

    monkeypatch.setattr(collecting, "CHUNK", 1)
    monkeypatch.setattr(Extractor, "__call__", mortal)
    with pytest.raises(KeyboardInterrupt):
        collect(lists, tmp_path, RANDOM, "cpu", tmp_path / "work")
    assert (
        len(np.unique(collect(lists, tmp_path, RANDOM, "cpu", tmp_path / "work").matrix, axis=0))
        == 3
    )
    assert seen == ["0.jpg", "1.jpg", "1.jpg", "2.jpg"]


def test_ready_made_features_follow_the_image_list(tmp_path):
    matrix = np.random.default_rng(0).random((2, 2048)).astype(np.float16)
    np.save(tmp_path / "train-resnet50-avgpool.npy", matrix)
    found = collect(
        {"train": ["a", "b"], "mono": ["b", "a", "b"], "val": ["c"]},
        tmp_path,
        RANDOM,
        "cpu",
        tmp_path,
    )
    assert (found.matrix[found.rows(["b", "a"])] == matrix[::-1]).all()
    assert [counts["with_image"] for counts in found.coverage.values()] == [2, 3, 0]
    with pytest.raises(InputError, match=r"has the shape \(2, 2048\), but train needs \(3, 2048\)"):
        collect({"train": ["a", "b", "c"]}, tmp_path, RANDOM, "cpu", tmp_path)


@needs_shared
def test_multi30ks_own_feature_file(tmp_path):
    names = (SHARED / "multi30k/data/task1/image_splits/test_2016_flickr.txt").read_text().split()
    found = collect({"test_2016_flickr": names}, SHARED / "features", RANDOM, "cpu", tmp_path)
    assert found.matrix.shape == (1000, 2048)
