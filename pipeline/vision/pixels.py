"""Pixels of any depth, from files, arrays and tensors, as bytes."""

import sys
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

SAMPLE_FORMAT, SIGNED = 339, 2  # a TIFF tag, and one of its values
OTHER_BYTE = {
    ";16B": ";16L",
    ";16L": ";16B",
    ";16N": ";16B" if sys.byteorder == "little" else ";16L",
}


def as_bytes(values: np.ndarray) -> np.ndarray:
    """White is the top of the smallest usual range that holds the values."""
    if values.dtype == np.uint8:
        return values
    tops = [2**bits - 1 for bits in (8, 10, 12, 14, 16, 24, 31, 32)]
    slack = 1.0
    if values.dtype.kind in "fb":
        tops, slack = [1, *tops], 1.25  # resampling overshoots in floats
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    highest = values.max()
    white = next((top for top in tops if highest <= top * slack), highest)
    return np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8)


def from_grey(image: Image.Image) -> Image.Image:
    """An image of 16- or 32-bit integers, or of floats."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", None)
    if values.dtype == np.int32 and tags and SIGNED not in tags.get(SAMPLE_FORMAT, ()):
        values = values.view(np.uint32)  # which Pillow reads as signed
    return Image.fromarray(as_bytes(values))


def has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether a file that is not yet loaded has 16 bits for each colour."""
    modes = [_arguments(tile)[0] for tile in image.tile]
    return image.mode in ("RGB", "RGBA") and any(str(mode)[-4:] in OTHER_BYTE for mode in modes)


def load_deep_colour(image: ImageFile.ImageFile, file: BinaryIO) -> None:
    """Pillow keeps the high bytes, which are black if only 8 or 12 of the 16 bits are used.

    Decoding the file again in the other byte order gives the low ones.
    """
    high = np.asarray(image)
    if high[..., :3].max() >= 64:
        return
    again: Any = Image.open(file)
    for i, tile in enumerate(again.tile):
        mode, *rest = _arguments(tile)
        again.tile[i] = tile._replace(args=(mode[:-4] + OTHER_BYTE[mode[-4:]], *rest))
    values = high.astype(np.uint16) << 8 | np.asarray(again)
    planes = [as_bytes(part) for part in (values[..., :3], values[..., 3:]) if part.size]
    image.paste(Image.fromarray(np.dstack(planes)))


def from_array(array: Any) -> Image.Image:
    """[H, W], [H, W, C] or [C, H, W], with 1, 3 or 4 channels."""
    if hasattr(array, "detach"):  # a tensor, on any device
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    pixels = np.asarray(array)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype.kind not in "fiub" or pixels.shape[2:] not in ((1,), (3,), (4,)):
        raise ValueError(
            "give a path, a PIL image, or pixels with 1, 3 or 4 channels first or last"
        )
    if not np.isfinite(pixels).all() or pixels.min() < -0.25 * max(pixels.max(), 1):
        raise ValueError("pixels must run from 0 to 1 or to 255, and not be normalised")
    return Image.fromarray(as_bytes(pixels[..., 0] if pixels.shape[2] == 1 else pixels))


def _arguments(tile: Any) -> tuple[Any, ...]:
    """The decoder's, which start with the layout of the stored pixels."""
    return tile[3] if isinstance(tile[3], tuple) and tile[3] else (tile[3],)
