"""A user's monolingual captions: lines, lines after photos' names, COCO's JSON or Karpathy's."""

import re
from pathlib import Path
from typing import Any

from ..config.schema import Corpus, Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..support.files import parse_json, read_text, require_untagged, split_lines
from ..text.characters import visible
from .checks import require_text
from .split import Split, image_name, split_name

REMEDY = "set corpus.mono to a file of captions, or set pretrain.epochs to 0"
ENDING = r"\.(?:jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|heic)\b"
# Flickr's forms: a.jpg,text and a.jpg#0<tab>text and a.jpg| 0| text
AFTER_PHOTO = re.compile(
    rf'"?(?P<image>[^"\t,;|]+{ENDING})(?:#\d+)?"? *(?P<mark>[\t,;|]) *(?:\d+ *(?P=mark) *)?'
    r'(?:"(?P<quoted>(?:[^"]|"")*)"|(?P<plain>[^\t|]*))',
    re.IGNORECASE,
)


def needs_own_mono(params: Params) -> bool:
    """Whether back-translation has only the corpus's own monolingual text to go by."""
    return params.backtranslates and params.corpus.mono == NO_PATH


def read_mono(path: Path, language: str, corpus: Corpus) -> Split:
    text = read_text(path, is_json=".json" in path.name.lower())
    if ".json" in path.name.lower() or text.lstrip().startswith(("{", "[{")):
        rows = _from_json(parse_json(text, path), path)
    else:
        rows = _from_lines(text, path)
    require_text(path, [caption for caption, _ in rows], language, corpus)
    rows = [(caption, image) for caption, image in rows if caption]
    if not rows:
        raise InputError(f"{path} has no captions to train on")
    return Split([""] * len(rows), [row[0] for row in rows], [row[1] for row in rows])


def _from_lines(text: str, path: Path) -> list[tuple[str, str]]:
    lines = split_lines(text, path)
    require_untagged(lines, path)
    named = sum(bool(re.search(ENDING, line, re.IGNORECASE)) for line in lines)
    if named < sum(map(bool, lines)) / 2 and not {".csv", ".tsv"} & set(path.suffixes):
        return [(visible(line), "") for line in lines]
    rows, first = [], next((n for n, line in enumerate(lines, 1) if line), 0)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if row := AFTER_PHOTO.fullmatch(line):
            caption = row["plain"] or (row["quoted"] or "").replace('""', '"')
            rows.append((visible(caption), image_name(row["image"])))
        elif not line or number == first:  # the header
            rows.append(("", ""))
        else:
            raise InputError(
                f"{path}, line {number}: not a photo's name and then a caption. Give a table those "
                "two columns, or save the captions alone, one on each line of a .txt file"
            )
    return rows


def _from_json(data: Any, path: Path) -> list[tuple[str, str]]:
    try:
        if "annotations" in data:
            names = {str(image["id"]): image["file_name"] for image in data["images"]}
            rows = [(row["caption"], names[str(row["image_id"])]) for row in data["annotations"]]
        else:
            rows = [
                (sentence["raw"], image["filename"])
                for image in _for_training(data["images"], path)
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


def _for_training(images: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    """Of a Karpathy split."""
    splits = [split_name(image["split"]) for image in images]
    for image, split in zip(images, splits, strict=True):
        if split not in ("train", "val", "test"):
            raise InputError(
                f"{path}: {image['filename']} has the split {image['split']!r}; "
                "write train, restval, val or test"
            )
    if others := len(images) - splits.count("train"):
        print(f"{path}: left out the {others} images of its own val and test")
    return [image for image, split in zip(images, splits, strict=True) if split == "train"]
