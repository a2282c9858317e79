"""Takes from a sentence the capitals and contractions that a model would stumble over."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import regex

from .names import CAPITALISE_NOUNS, NAME_PIECES, PART, STARTS_SENTENCE

CONTRACTION = re.compile(r"\b(\w+?)n['’]t\b", re.IGNORECASE)
IRREGULAR = {"wo": "will", "ca": "can", "sha": "shall", "ai": "is"}


@dataclass(frozen=True)
class Plain:
    language: str
    pieces: Callable[[str], int]  # the number that the model reads a word in
    fluent: bool  # the model knows more than captions: titles, and contractions

    def lowered(self, sentence: str) -> str:
        """Ordinary words lose capitals that are there for emphasis, or because this is a title.

        The sentence keeps its length.
        """
        words = [part[0] for part in PART.finditer(sentence) if part.lastgroup == "word"]
        long = [word for word in words[1:] if len(word) > 3]
        shouted = len(words) > 1 and all(map(str.isupper, words))
        small = [word for word in words if word.islower()]
        title = len(long) > 1 and all(word[0].isupper() for word in long) and len(small) < len(long)
        title &= not self.fluent

        def lower(part: regex.Match) -> str:
            word = part[0]
            loud = word.isupper() and (len(word) > 2 or (shouted and word != "I"))
            if part.lastgroup != "word" or not (loud or (title and word.istitle() and word != "I")):
                return word
            pieces = self.pieces(word.lower())
            whole = pieces == 1 or len(word) / pieces > NAME_PIECES or shouted or not loud
            if not whole or pieces > min(self.pieces(word), self.pieces(word.title())):
                return word.title() if shouted and self.pieces(word.title()) == 1 else word
            if not loud and len(word) / pieces <= NAME_PIECES and pieces > 2:
                return word
            return word.title() if STARTS_SENTENCE.match(sentence, part.start()) else word.lower()

        plain = sentence if self.language in CAPITALISE_NOUNS else PART.sub(lower, sentence)
        return plain if len(plain) == len(sentence) else sentence

    def in_full(self, sentence: str) -> str:
        if self.fluent or self.language != "en":
            return sentence
        return CONTRACTION.sub(lambda m: f"{IRREGULAR.get(m[1].lower(), m[1])} not", sentence)
