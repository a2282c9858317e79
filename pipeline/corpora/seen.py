"""A model's record of the sentences that it was trained on, and the check of a test set against it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..config.schema import Corpus
from ..support.errors import InputError
from ..support.files import read_json
from .sentences import is_long, wording
from .split import Split

SEEN_FILE = "seen.bin"
HASH = np.dtype("<u4")  # among a million, a new sentence is taken for a seen one once in 4,000
MOST_SEEN = 0.1  # of a held-out split


@dataclass(frozen=True)
class Seen:
    data: bytes = b""  # the sorted hashes; empty where nothing is known

    @classmethod
    def of(cls, sentences: Iterable[str]) -> Self:
        return cls(np.unique(_hashes(filter(None, sentences))).tobytes())

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Of a model's folder, without loading the model."""
        manifest = read_json(folder / "model.json")
        if not (checksum := manifest.get("sha256", {}).get(SEEN_FILE)):
            return cls()
        data = (folder / SEEN_FILE).read_bytes()
        if hashlib.sha256(data).hexdigest() != checksum:
            raise InputError(
                f"{folder / SEEN_FILE} is damaged: its checksum differs from model.json's"
            )
        return cls(data)

    def __or__(self, other: Self) -> Self:
        return type(self)(np.unique(np.frombuffer(self.data + other.data, HASH)).tobytes())

    def lines_of(self, split: Split) -> list[int]:
        """The numbers of those with a side that was seen, and is too long to recur by chance."""
        known = np.frombuffer(self.data, HASH)
        sides = (
            np.isin(_hashes(side), known) & np.fromiter(map(is_long, side), bool)
            for side in (split.source, split.target)
        )
        return (np.flatnonzero(np.logical_or(*sides)) + 1).tolist()


def require_unseen(
    key: str, folder: Path, scored: Mapping[str, Split], corpus: Corpus
) -> list[str]:
    """Stops if the model that the setting `key` names has seen much of a split; else gives notes."""
    if not (seen := Seen.read(folder)).data:
        return [f"The model in {key} does not record what it was trained on, so it is not checked."]
    notes = []
    for name, split in scored.items():
        if lines := seen.lines_of(split):
            finding = f"was trained on {len(lines)} of the {len(split)} lines of {name}"
            if len(lines) >= MOST_SEEN * len(split):
                corpus.stop_at(
                    "seen",
                    f"{key}: {folder} {finding}, first line {lines[0]}, so its scores there would "
                    "be too high. Use another model, or hold out pairs that are new to it",
                )
            notes.append(f"The model in {key} {finding}.")
    return notes


def _hashes(sentences: Iterable[str]) -> np.ndarray:
    digests = (hashlib.sha256(wording(line).encode()).digest() for line in sentences)
    return np.frombuffer(b"".join(digest[: HASH.itemsize] for digest in digests), HASH)
