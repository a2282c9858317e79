"""The settings of the corpus and its subwords."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from ..support.errors import InputError
from .types import NO_PATH, Count, Distinct, Name, Section, Seed, Size, one_of

FAULTS = ("overlap", "shifted", "language", "copies", "encoding")  # each stops the run


class Columns(Section):
    """A header, a number from 1, or auto. The image and the split may be none."""

    source: str | Size = "auto"
    target: str | Size = "auto"
    image: str | Size = "auto"
    split: str | Size = "auto"


class Corpus(Section):
    name: Annotated[str, one_of("sample", "multi30k", "folder", "table", "iapr_tc12")]
    path: str
    images: str | Annotated[list[str], Field(min_length=1)]
    source: Name
    target: Name
    tests: Annotated[list[Name], Distinct]
    max_length: Annotated[int, Field(ge=1, le=250)]
    seed: Seed
    tokenizer: Annotated[str, one_of("moses", "sentencepiece")] = "moses"
    mask: str = "none"
    columns: Columns = Columns()
    mono: str = NO_PATH
    extra_tests: str = NO_PATH
    accept: Annotated[list[Annotated[str, one_of(*FAULTS)]], Distinct] = []

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def image_folders(self) -> list[Path]:
        return list(map(Path, [self.images] if isinstance(self.images, str) else self.images))

    def stop_at(self, fault: str, finding: str) -> None:
        if fault not in self.accept:
            raise InputError(f"{finding}\nIf this is meant, add {fault} to corpus.accept.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.source == self.target:
            raise ValueError("source and target are the same language")
        if taken := {"train", "val", "mono"} & set(self.tests):
            raise ValueError(f"tests cannot include {taken.pop()}")
        return self


class Sample(Section):
    pictures: Size
    pairs: Size
    mono: Count
    held_out: Size


class Bpe(Section):
    merges: Size
