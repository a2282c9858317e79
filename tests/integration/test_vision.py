"""Encoders: their features, grids and transforms, against the libraries that publish them."""

import sys

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from torchvision.transforms import functional as T

from pipeline.support.errors import InputError
from pipeline.vision import encoder as weights_module
from pipeline.vision.encoder import OwnAttention
from pipeline.vision.extract import Extractor
from pipeline.vision.networks import _published, load_encoder, timm_transform
from pipeline.vision.photos import DEVIATION, MEAN, Transform, load_crop, view

from ..helpers import CPU, needs_int16

VIT = "test_vit:random"  # one of timm's own tiny models: 10 x 10 patches of 160 pixels


def picture(seed=0, size=(300, 260)):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), np.uint8)
    return Image.fromarray(blocks).resize(size, Image.Resampling.BICUBIC)


def write_photos(folder, count):
    for i in range(count):
        picture(i).save(folder / f"{i}.jpg")
    return [folder / f"{i}.jpg" for i in range(count)]


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def cosine(ours, theirs):
    return torch.cosine_similarity(
        torch.tensor(ours).float(), torch.as_tensor(theirs).float(), -1
    ).min()


@pytest.fixture(scope="module")
def vit():
    return Extractor("timm", VIT, CPU, "fp32", grid=5)


@pytest.mark.parametrize("size", [(300, 260), (224, 224), (333, 500), (40, 30)])
def test_the_crop_is_torchvisions(size):
    image = picture(size=size)
    assert difference(load_crop(image), T.center_crop(T.resize(image, 256), 224)) < 0.05


@pytest.mark.parametrize("size", [(500, 375), (333, 500)])
@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_the_crop_is_timms(size, mode):
    config = timm.get_pretrained_cfg("vit_base_patch32_clip_224.openai").to_dict() | {
        "crop_mode": mode
    }
    theirs = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    ours = timm_transform(config)
    assert Transform.parse(str(ours)) == ours
    scaled = T.normalize(T.to_tensor(ours(picture(size=size))), ours.mean, ours.deviation)
    assert difference(scaled, theirs(picture(size=size))) < (0.03 if mode == "border" else 0.001)


def test_each_set_of_weights_has_its_own_transform():
    published = timm_transform(timm.get_pretrained_cfg("resnet50.a1_in1k").to_dict())
    assert _published("timm/resnet50.a1_in1k") == published != Transform()
    assert _published("timm/resnet50.a3_in1k").crop == 160
    assert (
        str(_published("IMAGENET1K_V1"))
        == "RGB, resize 256, centre crop 224, ImageNet normalisation"
    )


@pytest.mark.parametrize(
    ("precision", "least"),
    [
        ("fp32", 0.999999),
        ("bf16", 0.995),
        pytest.param("int16", 0.9999, marks=needs_int16),
        pytest.param("int8", 0.995, marks=needs_int16),
    ],
)
def test_features_equal_torchvisions_pool5_and_last_map(tmp_path, precision, least):
    torch.manual_seed(3)
    network, photos = torchvision.models.resnet50(), write_photos(tmp_path, 2)
    network(torch.randn(2, 3, 64, 64))  # gives batch norm some statistics to fold
    safetensors.torch.save_file(network.state_dict(), tmp_path / "w.safetensors")
    images = [T.normalize(T.to_tensor(load_crop(p).copy()), MEAN, DEVIATION) for p in photos]
    last = torch.nn.Sequential(*list(network.eval().children())[:-2])(torch.stack(images)).detach()
    extractor = Extractor("resnet50", str(tmp_path / "w.safetensors"), CPU, precision, grid=7)
    pooled, grid = extractor.features(photos)
    assert cosine(pooled, last.mean((2, 3))) > least
    worse = 10 if precision == "int8" else 2  # no mean evens out a patch
    assert cosine(grid, last.flatten(2).mT) > 1 - worse * (1 - least)
    assert pooled.astype(float).sum() == pytest.approx(last.mean((2, 3)).sum().item(), rel=0.02)


def test_vgg16_gives_fc7():
    pooled, grid = Extractor("vgg16", "random", CPU, grid=2).features([picture()])
    assert (pooled.shape, grid.shape) == ((1, 4096), (1, 4, 512))
    assert pooled.min() == 0 < pooled.max()


@pytest.mark.parametrize("precision", ["fp32", pytest.param("int16", marks=needs_int16)])
@pytest.mark.parametrize("name", ["test_vit", "test_resnet", "test_convnext", "test_mambaout"])
def test_features_equal_timms(name, precision):
    """Tokens, a map with its channels first, and one with them last."""
    torch.manual_seed(0)
    network, images = timm.create_model(name, num_classes=0).eval(), [picture(0), picture(1)]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    batch = torch.stack(list(map(transform, images)))
    options = {"norm": True} if name == "test_vit" else {}
    with torch.no_grad():
        (last,) = network.forward_intermediates(batch, 1, intermediates_only=True, **options)
        pooled, grid = Extractor("timm", f"{name}:random", CPU, precision, grid=2).features(images)
        assert cosine(pooled, network(batch)) > 0.999
        assert cosine(grid, F.adaptive_avg_pool2d(last, 2).flatten(2).mT) > 0.999


@needs_int16
def test_int16_serves_the_linear_layers(vit):
    assert difference(Extractor("timm", VIT, CPU, "int16")([picture()]), vit([picture()])) > 0


@needs_int16
@pytest.mark.parametrize(
    "options",
    [{}, {"scale": 0.25, "dropout_p": 0.0}, {"scale": 1.0}, {"is_causal": True},
     {"attn_mask": torch.eye(37) * 5}],
)  # fmt: skip
def test_our_attention_stands_in_for_torchs_only_where_it_is_equal(options):
    q, k, v = torch.randn(3, 2, 4, 37, 16, generator=torch.Generator().manual_seed(0))
    expected = F.scaled_dot_product_attention(q, k, v, **options)
    with OwnAttention():
        found = F.scaled_dot_product_attention(q, k, v, **options)
    assert torch.allclose(found, expected, atol=1e-5)
    assert torch.equal(found, expected) == bool(options and "dropout_p" not in options)


def test_dinov2_runs_at_224_pixels():
    extractor = Extractor("timm", "vit_small_patch14_reg4_dinov2:random", CPU, "fp32", grid=16)
    assert extractor.transform.crop == 224
    assert extractor.features([picture()])[1].shape == (1, 256, 384)


def test_features_equal_siglips(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    small = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 1, "image_size": 64}
    network = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**small)).eval()
    processor = transformers.SiglipImageProcessor(size={"height": 64, "width": 64})
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    with torch.no_grad():
        theirs = network(**processor(images=[picture()], return_tensors="pt"))
    pooled, grid = Extractor("siglip", str(tmp_path), CPU, grid=4).features([picture()])
    assert cosine(pooled, theirs.pooler_output) > 0.999
    assert cosine(grid, theirs.last_hidden_state) > 0.999
    assert Extractor("siglip", "random", CPU)([picture()]).shape == (1, 48)


def test_paths_images_arrays_and_tensors_give_the_same(tmp_path, vit):
    image, path = picture(), tmp_path / "a.png"
    image.save(path)
    array, tensor = np.asarray(image), T.to_tensor(image)
    given = [
        path,
        str(path),
        image,
        array,
        array / 255,
        array.astype("f4"),
        array.transpose(2, 0, 1),
    ]
    given += [tensor, tensor.permute(1, 2, 0).requires_grad_(), T.pil_to_tensor(image)]
    for part in vit.features(iter(given)):
        assert len(part) == len(given)
        np.testing.assert_allclose(part, part[[0] * len(given)], atol=0.005)
    assert [part.shape for part in vit.features([])] == [(0, 64), (0, 25, 64)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros(2048), r"shape \(2048,\).*1, 3 or 4 channels"),
        (torch.linspace(-2, 2, 192).view(3, 8, 8), "not be normalised"),
        (None, "give a path"),
        ("gone.jpg", "gone.jpg.*No such file"),
    ],
)
def test_what_is_no_picture_is_refused(vit, given, message):
    with pytest.raises(InputError, match=message):
        vit([given])


def test_a_model_keeps_the_transform_that_it_was_trained_with(tmp_path, vit):
    (photo,) = write_photos(tmp_path, 1)
    same = Extractor.for_model(vit.origin | {"size": 64}, CPU)
    assert (same.features([photo])[1] == vit.features([photo])[1]).all()
    older = vit.origin | {"transform": "RGB, resize 256, centre crop 160, ImageNet normalisation"}
    del older["grid"]
    pooled, grid = Extractor.for_model(older, CPU).features([photo])
    assert grid is None
    assert difference(pooled, vit([photo])) > 0.01
    assert (
        difference(view(photo, older), T.center_crop(T.resize(Image.open(photo), 256), 160)) < 0.05
    )
    with pytest.raises(InputError, match="now holds other weights"):
        Extractor.for_model(older | {"weights_sha256": "0"}, CPU)
    with pytest.raises(InputError, match="trained on ready-made features"):
        Extractor.for_model({"extractor": "resnet50", "weights": "ready-made"}, CPU)


@pytest.mark.parametrize(
    ("extractor", "weights", "message"),
    [
        ("resnet50", "DEFAULT", "not one of IMAGENET1K_V1"),
        ("resnet50", "w.pt", "not weights of a resnet50"),
        (
            "timm",
            "vit_smal_patch14_dinov2.lvd142m",
            "did you mean vit_small_patch14_dinov2.lvd142m",
        ),
        ("timm", "random", "NAME:random"),
        ("timm", "w.pt", "a folder"),
        ("timm", ".", "could not load ."),
    ],
)
def test_wrong_weights_are_named(tmp_path, monkeypatch, extractor, weights, message):
    monkeypatch.chdir(tmp_path)
    torch.save({"conv1.weight": torch.zeros(3)}, "w.pt")
    with pytest.raises(InputError, match=message):
        Extractor(extractor, weights, CPU)


def test_a_grid_finer_than_the_patches_is_refused():
    with pytest.raises(InputError, match=r"features.grid: 11 is finer than the 10 x 10"):
        Extractor("timm", VIT, CPU, grid=11)([picture()])


def test_downloads_are_pinned_and_keep_off_standard_output(monkeypatch, capsys):
    asked = []

    def offline(*arguments, **options):
        asked.append(options.get("revision"))
        sys.stdout.write("Downloading\n")
        raise ConnectionError

    monkeypatch.setattr(weights_module, "hf_hub_download", offline)
    monkeypatch.setattr(torchvision.models.ResNet50_Weights, "get_state_dict", offline)
    for weights in ("timm/resnet50.a1_in1k", "timm/resnet50.a1_in1k@v2", "IMAGENET1K_V1"):
        with pytest.raises(InputError, match="could not download"):
            Extractor("resnet50", weights, CPU)
    assert (len(asked[0]), asked[1]) == (40, "v2")
    assert capsys.readouterr() == ("", "Downloading\n" * 3)


def test_a_deeper_resnets_weights_are_refused(tmp_path):
    torch.save(torchvision.models.resnet101().state_dict(), tmp_path / "101.pth")
    with pytest.raises(InputError, match=r"features\.extractor=timm"):
        load_encoder("resnet50", str(tmp_path / "101.pth"))


@needs_int16
def test_a_batch_on_each_core_gives_the_same_features_in_order(tmp_path, two_threads):
    extract = Extractor("resnet50", "random", CPU, "int16", batch_size=1)
    photos = write_photos(tmp_path, 3)
    alone = np.concatenate([extract([photo]) for photo in photos])
    np.testing.assert_allclose(extract(photos), alone, rtol=0.01, atol=0.01)
    assert not np.allclose(alone[0], alone[1], rtol=0.01, atol=0.01)
    photos[1].write_bytes(b"")
    with pytest.raises(InputError, match=f"{photos[1].name}.*empty"):
        extract(photos)
