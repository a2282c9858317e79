"""Hides source words, so that only the image can supply them."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

TOKEN = re.compile(r"(<(?:colour|person|noun|nouns|word)>)")
WORD = re.compile(r"\w+(?:-\w+)*")


@dataclass(frozen=True)
class Mask:
    """Replaces words by one token for each kind. The default hides nothing."""

    words: dict[str, str] = field(default_factory=dict)  # lower-cased word -> token
    limit: int = 0  # words in a sentence; 0 for all
    sentences: dict[str, str] = field(default_factory=dict)  # those whose masked form is known
    key: Callable[[str], str] = str  # from a line to its form in `sentences`

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.words.values())))

    def __call__(self, line: str) -> str:
        if self.sentences and (known := self.key(line)) in self.sentences:
            masked = self.sentences[known]
            return masked if known == line else _alike(line, known, masked)
        hidden = 0

        def hide(word: re.Match[str]) -> str:
            nonlocal hidden
            token = self.words.get(word[0].lower())
            if not token or 0 < self.limit <= hidden:
                return word[0]
            hidden += 1
            return token

        return WORD.sub(hide, line)

    def pieces(self, line: str, segment: Callable[[str], str]) -> str:
        """The masked line in subwords. A token is never split."""
        if not self.words:
            return segment(line)
        parts = (part.strip() for part in TOKEN.split(self(line)))
        return " ".join(p if TOKEN.fullmatch(p) else segment(p) for p in parts if p)

    def hidden(self, line: str) -> list[str]:
        """The words that the tokens stand for, in order."""
        pattern = "(.+?)".join(map(re.escape, TOKEN.split(self(line))[::2]))
        found = re.fullmatch(pattern, line)
        return list(found.groups()) if found else []


def _alike(written: str, tokenised: str, masked: str) -> str:
    """Hide the words that are hidden in the same sentence's tokenised form."""
    done, rest = "", written
    for word, shown in zip(tokenised.split(), masked.split(), strict=True):
        if found := re.search(re.escape(html.unescape(word)), rest, re.IGNORECASE):
            done += rest[: found.start()] + (found[0] if shown == word else shown)
            rest = rest[found.end() :]
    return done + rest
