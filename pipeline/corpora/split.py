"""One split of a corpus, and the files that hold it between stages."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..support.files import read_lines, write_lines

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

    def __len__(self) -> int:
        return len(self.target)

    def keep(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        return type(self)(
            *([column[i] for i in rows] for column in (self.source, self.target, self.images))
        )

    def map(self, source: Callable[[str], str], target: Callable[[str], str]) -> Self:
        return type(self)([*map(source, self.source)], [*map(target, self.target)], self.images)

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
