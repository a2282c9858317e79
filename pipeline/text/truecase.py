"""Restores capitals to lower-cased text, as the training text writes them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

WORD_OR_STOP = re.compile(r"\w+(?:-\w+)*|[.!?]")
STOPS = (".", "!", "?")
SHORTEST_HEAD = 4


@dataclass(frozen=True)
class Truecaser:
    """`forms` has each word's usual spelling, and under "previous word" any exception after that."""

    forms: dict[str, str]

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for line in lines:
            previous = "."
            for word in WORD_OR_STOP.findall(line):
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
            form = self.forms.get(f"{previous} {word}") or self._usual(word)
            if previous in STOPS:
                form = _capitalised(form)
            previous = word
            return form

        return WORD_OR_STOP.sub(restore, line)

    def _usual(self, word: str) -> str:
        """An unseen compound follows its last part, which makes it a noun in German."""
        if word in self.forms:
            return self.forms[word]
        if "-" in word:
            return "-".join(map(self._usual, word.split("-")))
        for start in range(1, len(word) - SHORTEST_HEAD + 1):
            if head := self.forms.get(word[start:]):
                return _capitalised(word) if head[0].isupper() else word
        return word


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]
