"""Rewrites a sentence in the plain form that a model translates best."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import regex
from babel import Locale, UnknownLocaleError, numbers

from .carried import CAPITALISE_NOUNS, NAME_PIECES, PART, STARTS_SENTENCE

CONTRACTION = re.compile(r"\b(\w+?)n['’]t\b", re.IGNORECASE)
IRREGULAR = {"wo": "will", "ca": "can", "sha": "shall", "ai": "is"}
LABEL = regex.compile(  # what comes before a number that is no quantity: version 2.5, Android 4.4
    r"(?<=\b(?i:version|release|section|chapter|figure|table|no\.?|v) |\w \w*\p{Lu}\w* |\p{Ll}\p{Lu}\w* )"
)


@dataclass(frozen=True)
class Plain:
    languages: tuple[str, str]
    pieces: Callable[[str], int]  # the number that the model reads a word in
    fluent: bool  # the model knows more than captions

    def __call__(self, sentence: str) -> str:
        if self.languages[0] not in CAPITALISE_NOUNS:
            sentence = self._lowered(sentence)
        if self.languages[0] == "en" and not self.fluent:
            sentence = CONTRACTION.sub(_in_full, sentence)
        return with_separators(sentence, *self.languages)

    def _lowered(self, sentence: str) -> str:
        """Ordinary words lose capitals that are there for emphasis, or because this is a title."""
        words = [part[0] for part in PART.finditer(sentence) if part.lastgroup == "word"]
        long = [word for word in words[1:] if len(word) > 3]
        shouted = len(words) > 1 and all(map(str.isupper, words))
        small = [word for word in words if word.islower()]
        title = len(long) > 1 and all(word[0].isupper() for word in long) and len(small) < len(long)

        def lower(part: regex.Match) -> str:
            word = part[0]
            loud = word.isupper() and (len(word) > 2 or (shouted and word != "I"))
            if part.lastgroup != "word" or not (loud or (title and word.istitle() and word != "I")):
                return word
            pieces = self.pieces(word.lower())
            whole = pieces == 1 or len(word) / pieces > NAME_PIECES or shouted or not loud
            if not whole or pieces > min(self.pieces(word), self.pieces(word.title())):
                return word.title() if shouted and self.pieces(word.title()) == 1 else word
            if not self.fluent and not loud and len(word) / pieces <= NAME_PIECES and pieces > 2:
                return word
            return word.title() if STARTS_SENTENCE.match(sentence, part.start()) else word.lower()

        return PART.sub(lower, sentence)


def _in_full(found: re.Match[str]) -> str:
    return f"{IRREGULAR.get(found[1].lower(), found[1])} not"


def with_separators(sentence: str, source: str, target: str) -> str:
    """Quantities as the target language writes them: 2,500.5 in German is 2.500,5."""
    if not ((own := _separators(source)) and (other := _separators(target))) or own == other:
        return sentence
    group, point = map(re.escape, own)
    quantity = rf"[-+\u2212]?\p{{Sc}}?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)(?:{point}\d+)?"
    whole = regex.compile(rf"{quantity}(?:[-–×x]{quantity})*(?:-?\p{{L}}+| ?[%‰°\p{{Sc}}]\w?)?")

    def convert(part: regex.Match) -> str:
        typed = part[0]
        if part.lastgroup != "number" or not whole.fullmatch(typed):
            return typed
        labelled = source not in CAPITALISE_NOUNS and LABEL.match(sentence, part.start())
        if labelled and own[0] not in typed and typed[0].isdigit():
            return typed
        return typed.translate(str.maketrans(dict(zip(own, other, strict=True))))

    return PART.sub(convert, sentence)


@cache
def _separators(language: str) -> tuple[str, str] | None:
    """Of thousands and of decimals. Where thousands are set apart by a space, they are left whole."""
    with suppress(UnknownLocaleError, ValueError):
        locale = Locale.parse(language.replace("-", "_"))
        return numbers.get_group_symbol(locale).strip(), numbers.get_decimal_symbol(locale)
    return None
