"""Monolingual captions from `corpus.mono`: a text file, COCO caption JSON or a Karpathy split."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ..config.schema import Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..support.files import parse_json, read_text, split_lines
from ..text.characters import visible
from .aligned import image_name
from .split import Split

REMEDY = "set corpus.mono to a file of captions, or set pretrain.epochs to 0"


def needs_own_mono(params: Params) -> bool:
    """Whether back-translation has only the corpus's own monolingual text to go by."""
    return params.backtranslates and params.corpus.mono == NO_PATH


def read_mono(path: Path, splits: Mapping[str, Split]) -> Split:
    """Without the captions of images that `splits` keeps for val or test."""
    text = read_text(path)
    if ".json" in path.name.lower() or text.lstrip().startswith(("{", "[{")):
        rows = _from_json(parse_json(text, path), path)
    else:
        rows = [(visible(line), "") for line in split_lines(text, path)]
    rows = [(caption, image) for caption, image in rows if caption]
    if not rows:
        raise InputError(f"{path} has no captions to train on")
    held_out = set[str]().union(*(photo_ids(splits[n]) for n in ("val", "test") if n in splits))
    held_out -= photo_ids(splits["train"])
    kept = [(caption, image) for caption, image in rows if photo_id(image) not in held_out]
    if len(kept) < len(rows):
        print(f"{path}: left out {len(rows) - len(kept)} captions of images in val or test")
    return Split([""] * len(kept), [row[0] for row in kept], [row[1] for row in kept])


def photo_id(name: str) -> str:
    """What two lists' names for one photo have in common."""
    return PurePosixPath(name).stem.casefold()


def photo_ids(split: Split) -> set[str]:
    return set(map(photo_id, set(split.images))) - {""}


def _from_json(data: Any, path: Path) -> list[tuple[str, str]]:
    try:
        if "annotations" in data:
            names = {str(image["id"]): image["file_name"] for image in data["images"]}
            rows = [(row["caption"], names[str(row["image_id"])]) for row in data["annotations"]]
        else:  # Karpathy's restval is the part of COCO's validation set that he trains on
            rows = [
                (sentence["raw"], image["filename"])
                for image in data["images"]
                if image["split"].strip().lower() in ("train", "restval")
                for sentence in image["sentences"]
            ]
        return [(visible(caption or ""), image_name(name or "")) for caption, name in rows]
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value has another type"
        raise InputError(
            f"{path}: {cause}. COCO captions have images with id and file_name, and annotations "
            "with image_id and caption; a Karpathy split has images with filename, split and "
            "sentences, each with raw"
        ) from None
