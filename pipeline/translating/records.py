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


class Meaning(NamedTuple):
    """A sense of a word, and how likely it is."""

    word: str  # in the target language
    definition: str
    without_photo: float
    with_photo: float | None  # None if there is no photo


class Choice(NamedTuple):
    """A word that was in doubt."""

    word: str  # in the source; empty if only the engine's alternatives tell of another sense
    old: str  # the draft's word
    new: str  # the same, unless another sense is the likeliest
    senses: tuple[Meaning, ...]  # the likeliest first
    photo: str = ""  # what it says: decides, agrees, cannot tell, or is unrelated

    def __str__(self) -> str:
        def told(sense: Meaning) -> str:
            odds = (f"{each:.0%}" for each in sense[2:] if each is not None)
            return f"{sense.word} {' -> '.join(odds)}" + f" ({sense.definition})" * bool(sense[1])

        done = f"{self.old} -> {self.new}" if self.new != self.old else f"{self.old} stays"
        photo = f", the photo {self.photo}" * bool(self.photo)
        return f"{self.word or self.old}: {done}{photo}: {'; '.join(map(told, self.senses))}"


@dataclass(frozen=True)
class Result:
    translation: str = ""
    score: float = 0.0
    alternatives: tuple[Translation, ...] = ()  # the next best
    choices: tuple[Choice, ...] = ()  # for each word in doubt
    notes: tuple[str, ...] = ()  # why a person should look at it
    error: str = ""  # why there is no translation

    @property
    def changes(self) -> tuple[Choice, ...]:
        return tuple(each for each in self.choices if each.new != each.old)
