"""Restores capitals to lower-cased text, as the training text writes them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

from sacremoses.corpus import NonbreakingPrefixes

# An address, the end of a contraction, a word (e.g, t-shirt and 3.5 are one each), or a stop.
UNIT = re.compile(r"\b(?:\w+://|www\.|[\w.+-]+@)\S*\w|(?<=\w)'\w{1,2}\b|\w+(?:[-.]\w+)*|[.!?]")
ADDRESS = re.compile(r"://|@|^www\.")
INITIALS = re.compile(r"[^\W\d](?:\.[^\W\d])+")
STOPS = (".", "!", "?")
SHORTEST_HEAD = 4


@dataclass(frozen=True)
class Truecaser:
    """`forms` has each word's usual spelling, and under "previous word" any exception after that."""

    forms: dict[str, str]
    language: str = "en"

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for line in lines:
            previous = "."
            for word in UNIT.findall(line):
                if previous not in STOPS:  # a sentence's first word says nothing about its case
                    seen[word.lower()][word] += 1
                    seen[f"{previous} {word.lower()}"][word] += 1
                previous = word.lower()
        usual = {key: counts.most_common(1)[0][0] for key, counts in seen.items()}
        return cls(
            {k: form for k, form in usual.items() if " " not in k or form != usual[k.split()[1]]}
        )

    def __call__(self, line: str) -> str:
        previous = "."

        def restore(match: re.Match[str]) -> str:
            nonlocal previous
            word = match[0]
            if word == "." and self._is_abbreviation(previous):
                return word
            form = self.forms.get(f"{previous} {word}") or self._usual(word)
            if previous in STOPS:
                form = _capitalised(form)
            previous = word
            return word if ADDRESS.search(word) else form

        return UNIT.sub(restore, line)

    def _is_abbreviation(self, word: str) -> bool:
        return word in abbreviations(self.language) or bool(INITIALS.fullmatch(word))

    def _usual(self, word: str) -> str:
        """An unseen compound follows its last part, which makes it a noun in German."""
        if word in self.forms:
            return self.forms[word]
        if INITIALS.fullmatch(word):
            return abbreviations(self.language).get(word, word.upper())
        if "-" in word:
            return "-".join(map(self._usual, word.split("-")))
        for start in range(1, len(word) - SHORTEST_HEAD + 1):
            if head := self.forms.get(word[start:]):
                return _capitalised(word) if head[0].isupper() else word
        return word


@cache
def abbreviations(language: str) -> dict[str, str]:
    """Moses's, and a few that it lacks, by their lower-case spelling and without the last dot."""
    listed = [*NonbreakingPrefixes().words(language), "etc", "approx", "a.m", "p.m", "d.h"]
    also_words = {"art", "bart", "no"}
    return {word.lower(): word for word in listed if word.lower() not in also_words}


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]
