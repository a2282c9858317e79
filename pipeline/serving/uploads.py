"""From an upload's bytes to a photo, by the one loader."""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from ..support.errors import InputError
from ..vision.photos import open_photo

SIDE = 2048  # pixels that a waiting photo keeps, at most
POSTSCRIPT = b"%!PS", b"\xc5\xd0\xd3\xc6"  # a program, which Pillow would hand to Ghostscript
HEIC = b"ftyphei", b"ftypmif1"
_reader = ThreadPoolExecutor(1)  # a photo can unpack to half a gigabyte


async def uploaded(data: bytes | None) -> Image.Image | None:
    return None if data is None else await asyncio.wrap_future(_reader.submit(_opened, data))


def _opened(data: bytes) -> Image.Image:
    """The loader needs a file to read all that it can, and its ending to give advice."""
    if data.startswith(POSTSCRIPT):
        raise InputError("The photo: not a readable image (PostScript is not run)")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photo.heic" if data.startswith(HEIC, 4) else "photo")
        path.write_bytes(data)
        try:
            photo = open_photo(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The photo")) from None
    photo.thumbnail((SIDE, SIDE))
    return photo
