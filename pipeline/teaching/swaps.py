"""Other words that inflect alike, so that in a lesson only the term can tell what to write."""

import re
from collections import defaultdict
from random import Random

from ..text.marks import Word
from ..words.grammar import Grammar
from ..words.lemmas import is_known, lemma

PLAIN, VOWEL = re.compile("[A-Za-zÀ-ÿœ]{3,13}"), re.compile("[aeiouyhéèêâîôœ]")
NEEDS_E = re.compile("(?:[dt]|[^aeiouäöülrhmn][mn])en$")  # arbeitet, regnet
TRIES = 20


class Swaps:
    def __init__(self, grammar: Grammar, language: str, rng: Random) -> None:
        self.grammar, self.language, self.rng = grammar, language, rng
        self.alike: dict[object, list[str]] = defaultdict(list)
        for word, noun in grammar.nouns.items():
            weak = grammar.head_last and noun.gender == "m" and noun.plural.endswith("n")
            if PLAIN.fullmatch(word) and all(noun) and not weak:
                self.alike[self._declension(word)] += [word] * (1 if word[0].isascii() else 5)
        for word in sorted(grammar.others):
            plain = PLAIN.fullmatch(word) and word.islower() and word not in grammar.nouns
            if plain and not self._is_separable(word):
                self.alike[self._pattern(word)].append(word)

    def noun(self, word: Word) -> Word:
        singular = lemma(word.text, self.language) if word.plural else word.text
        pool = singular in self.grammar.nouns and self.alike[self._declension(singular)]
        return (pool and self.grammar.as_noun(self.rng.choice(pool), word.plural)) or word

    def other(self, word: Word, written: str) -> tuple[Word, str]:
        """A verb or an adjective, and its form with the ending that is `written`."""
        stem = max(n for n in range(len(written) + 1) if word.text.startswith(written[:n].lower()))
        dropped, added = word.text[stem:], written[stem:]
        pool = self.alike[self._pattern(word.text)] if stem > 1 and len(dropped) < 3 else []
        for new in self.rng.sample(pool, min(TRIES, len(pool))):
            form = new.removesuffix(dropped) + added
            if is_known(form, self.language) and lemma(form, self.language) == new:
                return word._replace(text=new), form.capitalize() if written[0].isupper() else form
        return word, written

    def _declension(self, word: str) -> object:
        gender, plural = self.grammar.nouns[word]
        if self.grammar.head_last:
            return gender, plural.endswith("n"), plural.endswith("s"), word[-1] == "e"
        return gender, bool(VOWEL.match(word))

    def _pattern(self, word: str) -> object:
        """German adjectives all take the same endings. French words elide before a vowel."""
        verb = word in self.grammar.verbs
        if not self.grammar.head_last:
            return "other", verb, word[-2:], bool(VOWEL.match(word))
        ending = (word[-2:], bool(NEEDS_E.search(word))) if verb else word[-1] == "e"
        return "other", verb, ending

    def _is_separable(self, word: str) -> bool:
        """Its prefix would have to move: `aufheben`, `hebt auf`."""
        verbs = self.grammar.verbs
        return self.grammar.head_last and any(
            word[cut:] in verbs and is_known(word[:cut], self.language) and word[:cut] != "er"
            for cut in range(2, len(word) - 3)
        )
