"""Finding photos by name, and reading them."""

import os
import struct
import zlib
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageOps

from pipeline.support.errors import InputError
from pipeline.vision import finding
from pipeline.vision.finding import find_photos
from pipeline.vision.inventory import Inventory
from pipeline.vision.photos import load_crop, open_photo

from ..integration.test_vision import difference, picture, write_photos


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize("kind", ["grey", "palette", "alpha", "cmyk", "large"])
def test_photos_are_read_as_a_person_sees_them(tmp_path, kind):
    seen, path = picture(), tmp_path / ("a.JPG" if kind in ("cmyk", "large") else "a.png")
    if kind == "grey":
        saved = seen = seen.convert("L")
    elif kind == "alpha":
        saved = seen.convert("RGBA")
        saved.paste((0, 0, 0, 0), (0, 0, 150, 260))
        seen.paste("white", (0, 0, 150, 260))
    elif kind == "large":
        saved = seen.resize((3000, 2600))
    else:
        saved = seen.quantize() if kind == "palette" else seen.convert("CMYK")
    saved.save(path, quality=95)
    assert difference(load_crop(path), load_crop(seen)) < 6


@pytest.mark.parametrize("suffix", [".jfif", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_each_kind_of_file_is_found_and_turned_upright(tmp_path, suffix):
    if suffix not in Image.registered_extensions():
        pytest.skip(f"no decoder for {suffix}")
    exif, seen = Image.Exif(), picture(size=(96, 64))
    exif[0x0112] = 6
    seen.rotate(90, expand=True).save(tmp_path / f"a{suffix}", exif=exif.tobytes())
    assert difference(open_photo(find_photos(tmp_path, ["a.jpg"])["a.jpg"]), seen) < 6


@pytest.mark.parametrize("orientation", range(9))
def test_orientations_are_pillows(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture().save(tmp_path / "a.jpg", exif=exif)
    theirs = ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg"))
    assert difference(open_photo(tmp_path / "a.jpg"), theirs) == 0


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
def test_malformed_exif_never_stops_a_photo(tmp_path):
    exif, rng, path = Image.Exif(), np.random.default_rng(0), tmp_path / "a.jpg"
    exif.update({0x0112: 3, 0x010F: "a camera's maker", 0x011A: 72.0, 0x0128: 2})
    for _ in range(200):
        data = bytearray(exif.tobytes())
        for place in rng.integers(6, len(data), 3):
            data[place] = rng.integers(13)
        Image.new("RGB", (8, 8), "grey").save(path, exif=bytes(data))
        assert difference(open_photo(path), 128) < 1


def write_tiff(path, values, deflate=False):
    """Pillow writes neither 16-bit colour nor unsigned 32-bit values."""
    height, width, channels = np.atleast_3d(values).shape
    data = zlib.compress(values.tobytes()) if deflate else values.tobytes()
    tags = {256: width, 257: height, 258: 8 * values.itemsize}
    tags |= {259: 8 if deflate else 1, 262: 1 + (channels > 1)}
    tags |= {273: 8, 277: channels, 278: height, 279: len(data)}
    tags[339] = {"u": 1, "i": 2, "f": 3}[values.dtype.kind]
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(data))
    path.write_bytes(head + data + struct.pack("<H", len(tags)) + entries + bytes(4))


def write_png(path, values):
    height, width, channels = np.atleast_3d(values).shape
    head = struct.pack(">IIBB3x", width, height, 16, {1: 0, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = [b"IHDR" + head, b"IDAT" + rows, b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(
    ("mode", "write", "dtype", "white"),
    [
        *(
            (mode, write, "u2", 2**bits - 1)
            for mode in ("L", "RGB", "RGBA")
            for write in (write_png, write_tiff, partial(write_tiff, deflate=True))
            for bits in (8, 12, 16)
        ),
        *(("L", write_tiff, "i4", 2**bits - 1) for bits in (8, 16, 31)),
        ("L", write_tiff, "u4", 2**32 - 1),
        *(("L", write_tiff, "f4", white) for white in (1, 255, 65535)),
    ],
)
def test_deep_pixels_keep_their_brightness(tmp_path, mode, write, dtype, white):
    seen = picture(size=(40, 30)).convert(mode)
    write(tmp_path / "a", (np.asarray(seen) / 255 * white).astype(dtype))
    assert difference(open_photo(tmp_path / "a"), seen.convert("RGB")) < 1


def test_a_tiff_that_pillow_cannot_read_names_a_package_that_can(tmp_path):
    write_tiff(tmp_path / "a.tif", np.ones((4, 4, 3), "f4"))
    with pytest.raises(InputError, match=r"a.tif: .*tifffile"):
        open_photo(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_large_an_image_is_refused_from_its_header(tmp_path):
    Image.new("1", (13000, 13000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a.png: over the limit of 150 megapixels"):
        load_crop(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a.png: over the limit"):
        Inventory.take({"train": ["a.png"]}, tmp_path)


def test_the_inventory_names_every_bad_photo(tmp_path):
    photos = write_photos(tmp_path, 4)
    photos[0].write_bytes(photos[0].read_bytes()[:2000])
    photos[1].write_bytes(b"")
    photos[2].unlink()
    photos[2].symlink_to("nowhere")
    named = r"(?s)3 photos.*0.jpg.*truncated.*1.jpg.*empty.*2.jpg.*No such file"
    with pytest.raises(InputError, match=named):
        Inventory.take({"train": [photo.name for photo in photos]}, tmp_path)


FILES = (
    *("a.jpg", "thumbs/a.jpg", "deep/er/b.JPG", "c.png", "x/d.jpg", "y/d.jpg", "x/e.jpg"),
    *("thumbs/y/e.jpg", "2020/cats/f.jpg", "two  spaces.jpg", "at 9\u202fAM.png", "e\u0301.jpg"),
    *("g.jpg", "g.png", "v1.2.jpg", ".cache/h.jpg", "../outside/i.jpg", "../linked/j.jpg"),
)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        *((name, "a.jpg") for name in ("a.jpg", "A.JPG", "a", "./a.jpg", '"a.jpg"', "'a.jpg'")),
        *((name, "deep/er/b.JPG") for name in ("b.jpg", "er/b.jpg", "deep\\er\\b.jpg")),
        ("c.jpg", "c.png"),
        ("Y/d.jpg", "y/d.jpg"),
        ("photos/x/d.jpg", "x/d.jpg"),
        ("two spaces.jpg", "two  spaces.jpg"),
        ("at 9 AM.png", "at 9\u202fAM.png"),
        ("https://example.org/x/two%20spaces.jpg?size=2#top", "two  spaces.jpg"),
        ("\xe9.jpg", "e\u0301.jpg"),
        ("G.png", "g.png"),
        ("v1.2", "v1.2.jpg"),
        ("j.jpg", "link/j.jpg"),
        ("../outside/I.png", "../outside/i.jpg"),
        *((name, None) for name in ("y/e.jpg", "y/a.jpg", "z/a.jpg", "2019/cats/f.jpg", "h.jpg")),
        *(
            (name, None)
            for name in ("", "x", "/", "..", "../outside/a.jpg", "a" * 5000, "a\0", "http://[")
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_a_name_means(tmp_path, name, file):
    folder = tmp_path / "photos"
    lay_out(folder, *FILES)
    (folder / "link").symlink_to(tmp_path / "linked")
    (folder / "x/loop").symlink_to(folder)
    assert find_photos(folder, [name]) == ({name: folder / file} if file else {})


def test_namesakes_are_refused_unless_they_are_copies(tmp_path):
    lay_out(tmp_path, "x/a.jpg", "y/a.jpg")
    with pytest.raises(InputError, match=r"a.jpg could be .*x/a.jpg or .*y/a.jpg"):
        find_photos(tmp_path, ["a.jpg"])
    (tmp_path / "y/a.jpg").write_text("x/a.jpg")
    assert find_photos(tmp_path, ["a.jpg"]) == {"a.jpg": tmp_path / "x/a.jpg"}


def test_a_whole_list_may_name_a_folder_that_is_not_there(tmp_path, capsys):
    lay_out(tmp_path, "1.jpg", "2.jpg", "3.jpg")
    found = find_photos(tmp_path, ["old/1.jpg", "old/2.jpg", "old/9.jpg"])
    assert found == {"old/1.jpg": tmp_path / "1.jpg", "old/2.jpg": tmp_path / "2.jpg"}
    assert "taking old/1.jpg as" in capsys.readouterr().err
    assert not find_photos(tmp_path, ["cats/1.jpg", "dogs/1.jpg", "cats/2.jpg"])
    assert list(find_photos(tmp_path, ["old/1.jpg", "old/2.jpg", "3.jpg"])) == ["3.jpg"]


def test_exact_paths_need_no_search(tmp_path, monkeypatch):
    lay_out(tmp_path, "in/a.jpg", "b.jpg")
    monkeypatch.delattr(os, "walk")
    names = ["a.jpg", "../b.jpg", str(tmp_path / "b.jpg"), (tmp_path / "b.jpg").as_uri()]
    found = find_photos(tmp_path / "in", names)
    assert [path.read_text() for path in found.values()] == ["in/a.jpg", "b.jpg", "b.jpg", "b.jpg"]


def test_the_work_grows_in_step_with_the_namesakes(tmp_path, monkeypatch):
    lay_out(tmp_path, *(f"{i}/a.jpg" for i in range(200)))
    compared, fold = [], finding._folded
    monkeypatch.setattr(finding, "_folded", lambda name: compared.append(name) or fold(name))
    assert len(set(find_photos(tmp_path, [f"{i}/A.JPG" for i in range(200)]).values())) == 200
    assert len(compared) < 20 * 200


def test_a_list_of_cocos_2014_names_finds_the_2017_files(tmp_path):
    (photo := tmp_path / "val2017" / "000000000042.jpg").parent.mkdir()
    photo.touch()
    name = "COCO_val2014_000000000042.jpg"
    assert find_photos(tmp_path, [name]) == {name: photo}
