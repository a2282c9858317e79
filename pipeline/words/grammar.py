"""A target language's nouns, with their genders and plurals, and its verbs and adjectives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from ..text.marks import Word


class Noun(NamedTuple):
    gender: str  # m, f or n
    plural: str  # empty if it is not known


@dataclass(frozen=True)
class Grammar:
    nouns: Mapping[str, Noun] = field(default_factory=dict)
    verbs: frozenset[str] = frozenset()
    adjectives: frozenset[str] = frozenset()
    head_last: bool = True  # of a compound or a phrase, as in German

    @cached_property
    def others(self) -> frozenset[str]:
        return self.verbs | self.adjectives

    def noun(self, word: str) -> Noun | None:
        """A compound that is not listed goes by its head."""
        if word in self.nouns:
            return self.nouns[word]
        if not self.head_last:
            return self.nouns.get(word.partition("-")[0])
        for cut in range(2, len(word) - 3) if word[0].isupper() else ():
            if head := self.nouns.get(word[cut:].capitalize()):
                plural = head.plural and word[: cut + 1] + head.plural[1:]
                return Noun(head.gender, plural)
        return None

    def as_noun(self, text: str, plural: bool) -> Word | None:
        """A noun, or a phrase around one, from its singular."""
        words = text.split()
        head = len(words) - 1 if self.head_last else 0
        if not (noun := self.noun(words[head])):
            return None
        if plural and noun.plural:
            words[head] = noun.plural
        return Word(" ".join(words), True, noun.gender, plural)


@cache
def grammar_of(language: str, dictionary: str = "auto") -> Grammar:
    """Empty for a language without a source. `dictionary` is look.dictionary."""
    from . import ding, grammalecte

    if language == "de" and (path := ding.locate(dictionary)):
        return ding.grammar(path)
    if language == "fr" and dictionary != "none" and (path := grammalecte.locate()):
        return grammalecte.grammar(path)
    return Grammar()
