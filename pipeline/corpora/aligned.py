"""Reads a split from a user's files, one sentence or image name on each line."""

import re
from collections.abc import Collection
from pathlib import Path

from ..config.corpus import Corpus
from ..support.errors import InputError
from ..support.files import read_together
from ..text.characters import visible
from ..text.limits import require_short
from .split import Split

IMAGE_LIST = "(?:image|img|photo)s?"
IMAGE_LIST_FILE = re.compile(rf"[._-]{IMAGE_LIST}(\.txt)?(\.gz)?$", re.IGNORECASE)


def plain_or_gzip(path: Path) -> Path | None:
    return next((p for p in (path, path.with_name(f"{path.name}.gz")) if p.is_file()), None)


def split_file(folder: Path, name: str, suffix: str) -> Path | None:
    """NAME.SUFFIX, or else a file under a near name, such as Test_images.txt."""
    if exact := plain_or_gzip(folder / f"{name}.{suffix}"):
        return exact
    ending = f"[._-]{IMAGE_LIST}" if suffix == "images" else re.escape(f".{suffix}")
    pattern = re.compile(rf"{re.escape(name)}{ending}(\.txt)?(\.gz)?", re.IGNORECASE)
    near = sorted(p for p in folder.iterdir() if pattern.fullmatch(p.name) and p.is_file())
    if len(near) > 1:
        raise InputError(f"{near[0]} and {near[1]} could both be {name}.{suffix}; rename one")
    return near[0] if near else None


def require_sides(key: str, folder: Path, name: str, corpus: Corpus) -> None:
    for language in corpus.languages:
        if not split_file(folder, name, language):
            saved_as = next(iter(sorted(folder.glob(f"{name}.{language}.*"))), None)
            hint = f"; save {saved_as.name} as plain text under that name" if saved_as else ""
            raise InputError(f"{key}: {folder} has no {name}.{language}{hint}")


def held_out_in(folder: Path, corpus: Corpus, known: Collection[str]) -> list[str]:
    """The names of the folder's further pairs of files, other than forms of train and mono."""
    ending = re.compile(rf"(.+)\.{re.escape(corpus.target)}(\.txt)?(\.gz)?", re.IGNORECASE)
    names = {found[1] for path in folder.iterdir() if (found := ending.fullmatch(path.name))}
    return [
        name
        for name in sorted(names)
        if name.lower() not in map(str.lower, known)
        and not re.search(r"train|^mono|^\.", name, re.IGNORECASE)
        and split_file(folder, name, corpus.source)
    ]


def read_named(folder: Path, name: str, corpus: Corpus) -> Split | None:
    """NAME.LANG and NAME.images, if the folder has that split."""
    source, target, images = (split_file(folder, name, s) for s in (*corpus.languages, "images"))
    if not target:
        return None
    scored = name in ("val", *corpus.tests)
    return read_aligned(name, None if name == "mono" else source, target, images, scored)


def image_name(line: str) -> str:
    """A file name with forward slashes, and without the #caption that MSCOCO's list appends."""
    return re.sub(r"#\d+$", "", visible(line)).replace("\\", "/")


def read_aligned(
    name: str, source: Path | None, target: Path, images: Path | None, scored: bool
) -> Split:
    files = read_together(filter(None, (source, target, images)), sparse=[images] if images else [])
    if name != "mono" and not any(files[target]):
        raise InputError(f"{target} has no sentences")
    if scored:  # nothing is dropped from these later
        for path, lines in files.items():
            require_short(lines, path)
    blank = [""] * len(files[target])
    return Split(
        list(map(visible, files[source])) if source else blank,
        list(map(visible, files[target])),
        list(map(image_name, files[images])) if images else blank,
    )


def joined(*parts: Split) -> Split:
    return Split(
        [line for part in parts for line in part.source],
        [line for part in parts for line in part.target],
        [name for part in parts for name in part.images],
    )
