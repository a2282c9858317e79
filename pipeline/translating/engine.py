"""All that the way knows of a translator: it gives the n best translations, and scores given ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

from ..text.items import Item, hidden
from ..text.marks import TAG, Word, filled


@dataclass(eq=False)
class Photo:
    """One picture, however many sentences have it. Whatever reads it keeps its reading here."""

    picture: Any
    readings: dict[str, Any] = field(default_factory=dict)


class Term(NamedTuple):
    """A span of a source, and the word to use for it."""

    start: int
    end: int
    word: Word


@dataclass(frozen=True)
class Source:
    """One sentence. Its translations have each item's mark once, and may have its tags' marks."""

    text: str
    written: Mapping[str, str] = field(default_factory=dict)  # what each mark stands for
    terms: tuple[Term, ...] = ()
    wanted: tuple[str, ...] = ()  # words of which a translation must have one
    photo: Photo | None = None
    number: int = 1  # of its request
    raw: bool = False  # it has no marks, and the engine is to take it as it is

    def plain(self, text: str) -> str:
        """This sentence or a translation of it, with its items and without its tags."""
        return text if self.raw else filled(TAG.sub("", text), self.written)

    def with_term(self, term: Term) -> Self:
        """In place of any that it overlaps."""
        others = (each for each in self.terms if each.end <= term.start or term.end <= each.start)
        return replace(self, terms=tuple(sorted([*others, term])))

    def with_items(self, items: Sequence[Item]) -> tuple[Self, dict[str, str]]:
        """With more of its text hidden, and what the new marks stand for."""
        text, marks = hidden(self.text, items, self.written)
        new = {each: item.written for each, item in zip(marks, items, strict=True)}
        terms = []
        for start, end, word in self.terms:
            if not any(item.start < end and start < item.end for item in items):
                shift = sum(item.end - item.start - 1 for item in items if item.end <= start)
                terms.append(Term(start - shift, end - shift, word))
        return replace(self, text=text, written={**self.written, **new}, terms=tuple(terms)), new


class Draft(NamedTuple):
    text: str
    score: float  # log-probability / length ** length_penalty
    total: float  # the log-probability itself
    note: str = ""  # for a reviewer, if the engine knows of a fault


class Scored(NamedTuple):
    total: float  # log-probability
    length: int  # in the engine's own units
    words: Sequence[float]  # of each word between spaces, given those before it


class Search(NamedTuple):
    n: int = 1
    beam: int = 5
    length_penalty: float = 1.0
    seed: int | None = None  # if given, what is uncertain is drawn
    margin: float = math.inf  # nats under the best from which a hypothesis may be given up


class Engine(Protocol):
    name: str  # in messages
    languages: tuple[str, str]
    beam: int  # unless the caller gives one
    takes_photos: bool
    scores: bool  # if not, `score` finds all translations alike
    fluent: bool  # it knows more than captions
    knows_terms: bool
    unsure: float  # a log-probability for each word, under which a translation needs a look

    def translate(
        self, sources: Sequence[Source], search: Search, advance: Callable[[int], None] = ...
    ) -> list[list[Draft]]:
        """For each source, one to n translations, best first. `advance` counts finished sources."""

    def score(self, sources: Sequence[Source], translations: Sequence[str]) -> list[Scored]: ...
