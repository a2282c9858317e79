"""One split of a corpus, and the files of lines that hold it: a user's, or a stage's."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ..config.schema import Corpus
from ..support.errors import InputError
from ..support.files import read_lines, read_together, write_lines
from ..text.characters import require_short, visible

TRAINING_SPLITS = ("train", "val", "mono")
ALIASES = {
    **dict.fromkeys(("training", "restval"), "train"),  # Karpathy trains on COCO's restval
    **dict.fromkeys(("valid", "validation", "dev", "development"), "val"),
    "testing": "test",
}


@dataclass(frozen=True)
class Split:
    """Three lists of one length. "" stands for no image, and for the source of monolingual text."""

    source: list[str]
    target: list[str]
    images: list[str]
    folder: Path | None = field(default=None, kw_only=True)  # searched first for its photos

    def __len__(self) -> int:
        return len(self.target)

    def keep(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        columns = self.source, self.target, self.images
        return type(self)(*([column[i] for i in rows] for column in columns), folder=self.folder)

    def map(self, source: Callable[[str], str], target: Callable[[str], str]) -> Self:
        return replace(self, source=[*map(source, self.source)], target=[*map(target, self.target)])

    def write(self, folder: Path, name: str, languages: tuple[str, str]) -> None:
        for suffix, lines in zip(
            (*languages, "images"), (self.source, self.target, self.images), strict=True
        ):
            write_lines(folder / f"{name}.{suffix}", lines)

    @classmethod
    def read(cls, folder: Path, name: str, languages: tuple[str, str]) -> Self:
        return cls(*(read_lines(folder / f"{name}.{suffix}") for suffix in (*languages, "images")))


def split_name(written: str) -> str:
    name = unicodedata.normalize("NFKC", written).strip().lower().removesuffix(".")
    return ALIASES.get(name, name)


def part_of(split: str) -> str:
    """Test sets are kept apart from what training reads, so that changing them retrains nothing."""
    return "training" if split in TRAINING_SPLITS else "tests"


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
