"""What a caller asks for, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Request:
    text: str
    photo: Any = None  # a path, a PIL image, or an array of pixels
    languages: tuple[str, str] | None = None  # if given, an engine with others refuses
    terms: Mapping[str, str] = field(default_factory=dict)  # as in a glossary: {"sofa": "Couch"}
    number: int = 1  # with the seed, it decides what is drawn at random


class Translation(NamedTuple):
    text: str
    score: float  # log-probability / length ** length_penalty


class Change(NamedTuple):
    """A word that the photo replaced."""

    word: str  # in the source; empty if the engine itself proposed the other sense
    old: str
    new: str
    fits: dict[str, float]  # of each sense, in the encoder's logits, relative to the old one

    def __str__(self) -> str:
        ranked = sorted(self.fits.items(), key=lambda pair: -pair[1])
        senses = ", ".join(f"{word} {fit:+.1f}" for word, fit in ranked)
        return f"{self.word or self.old}: {self.old} -> {self.new} ({senses})"


@dataclass(frozen=True)
class Result:
    translation: str = ""
    score: float = 0.0
    alternatives: tuple[Translation, ...] = ()  # the next best
    changes: tuple[Change, ...] = ()
    notes: tuple[str, ...] = ()  # why a person should look at it
    error: str = ""  # why there is no translation
