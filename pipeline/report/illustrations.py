"""The report's photos: thumbnails, and where a masked word looked."""

import base64
import html
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..corpora.split import part_of
from ..evaluation.outputs import Entrant, Outputs
from ..support.files import read_json, read_lines
from ..vision.photos import open_photo, view

LOOK_SIDE = 176


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def thumbnail(path: Path, side: int) -> str:
    photo = open_photo(path, side)
    photo.thumbnail((side, side))
    return _webp(photo, 50)


def spotlight(photo: Image.Image, weights: list[list[float]]) -> Image.Image:
    """Each patch keeps its light in proportion to its weight, the largest keeping all of it."""
    light = np.array(weights) / max(np.max(weights), 1e-9)
    mask = Image.fromarray(np.uint8(40 + 215 * light)).resize(photo.size, Image.Resampling.NEAREST)
    return Image.composite(photo, Image.new("RGB", photo.size), mask)


def looks(outputs: Outputs, system: Entrant, split: str) -> list[dict[str, Any]]:
    """Of the first seed: a few sentences, each with its photo and a picture for each masked word."""
    folder, found = system.folders[0], []
    if not system.figures or not (folder / "looks.json").exists():
        return []
    inventory = outputs.folders.images(split)
    texts = {
        "source": folder / f"{split}.source.txt",
        "reference": outputs.folders.corpus / part_of(split) / f"{split}.{outputs.corpus.target}",
        system.name: folder / f"{split}.detok.txt",
    }
    for look in read_json(folder / "looks.json"):
        path = inventory.photo(look["image"])
        if look["split"] != split or not (path and path.exists()):
            continue
        photo = view(path, system.figures[0].features).resize((LOOK_SIDE, LOOK_SIDE))
        lit = [(word["word"], spotlight(photo, word["weights"])) for word in look["words"]]
        pictures = [(name, _webp(one, 70)) for name, one in [("the photo", photo), *lit]]
        lines = {name: read_lines(file)[look["line"] - 1] for name, file in texts.items()}
        lines["source"] = html.unescape(lines["source"])
        found.append({"line": look["line"], "lines": lines, "pictures": pictures})
    return found


def _webp(photo: Image.Image, quality: int) -> str:
    photo.save(data := io.BytesIO(), "WEBP", quality=quality)
    return data_url("image/webp", data.getvalue())
