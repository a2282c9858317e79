"""A sentence as a stored model is shown it, and how its translations are read back."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..text.items import alone
from ..text.marks import MARK, TAG, filled, placed, token_of
from ..translating.engine import Source


@dataclass(frozen=True)
class Showing:
    """`shown` has what stands for each mark in `text`. The model never sees the others."""

    source: Source
    text: str
    shown: Mapping[str, str] = field(default_factory=dict)
    required: Sequence[list[int]] = ()  # for each word that the search must write, its spellings
    strict: bool = False  # a translation that lacks an item is no translation

    def pieces(self, ids: Sequence[int], tokens: Sequence[str]) -> list[str]:
        return list(tokens)

    def read(self, translation: str) -> str | None:
        """With the source's marks. Several marks that are shown alike come back in their order."""
        if self.source.raw:
            return translation
        for *_, word in self.source.terms:  # a lower-cased model cannot know their capitals
            translation = alone(word.text.lower()).sub(word.text.replace("\\", r"\\"), translation)
        waiting = defaultdict(list)
        for each in MARK.findall(self.source.text):
            waiting[self.shown.get(each)].append(each)
        forms = sorted(set(self.shown.values()), key=len, reverse=True)
        pattern = "|".join([*(alone(form).pattern for form in forms), MARK.pattern])
        spare = []

        def mark(found: re.Match[str]) -> str:
            if waiting[found[0]]:
                return waiting[found[0]].pop(0)
            spare.append(found[0])
            return MARK.sub("", found[0])

        translation = " ".join(re.sub(pattern, mark, translation).split())
        lacked = [m for marks in waiting.values() for m in marks if not TAG.match(m)]
        if self.strict and (self.shown.keys() & lacked or any(not TAG.match(s) for s in spare)):
            return None
        return placed(lacked, self.source.text, translation)

    def target(self, translation: str) -> str:
        """A translation as the model would have written it."""
        return translation if self.source.raw else shown_in(translation, self.shown)


def shown_in(text: str, shown: Mapping[str, str]) -> str:
    return " ".join(MARK.sub(lambda found: shown.get(found[0], ""), text).split())


def with_terms(source: Source, language: str | None = None) -> str:
    """With a `language`, as hints that a taught model reads; otherwise just as words in their places."""
    text = source.text
    for start, end, word in reversed(source.terms):
        text = (
            text[:start]
            + (word.hint(text[start:end], language) if language else word.text)
            + text[end:]
        )
    return text


class Taught:
    """For a model that has tokens for marks."""

    barred: Sequence[int] = ()

    def __init__(self, ids: Mapping[str, int], language: str) -> None:
        self.ids, self.language = ids, language

    def ways(self, source: Source, forced: bool) -> list[Showing]:
        """If `forced`, the search must write each item."""
        shown = {each: token_of(each) for each in MARK.findall(source.text)}
        items = dict.fromkeys(token for token in shown.values() if not TAG.match(token))
        required = [[self.ids[token]] for token in items][:MOST] * forced
        text = filled(with_terms(source, self.language), shown)
        return [Showing(source, text, shown, required, strict=not forced)]


MOST = 6  # words that a search is made to write: each adds a beam
