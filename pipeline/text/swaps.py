"""Takes what is carried over out of a sentence, and puts it into the translation."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import regex

from .carried import Item
from .characters import UNSPACED, WORD

# While a translation is made readable, a stand-in is a mathematical digit or letter: a word to
# the detokeniser and the truecaser, but one that has no case and that no model writes.
DIGIT, LETTER = 0x1D7CE, 0x1D400
MARK = "[\U0001d7ce-\U0001d7d7\U0001d400-\U0001d409]"
SPACED = rf"[\w--{UNSPACED}]"
GLUED = regex.compile(rf"(?V1)(?<={SPACED})(?={MARK})|(?<={MARK})(?={SPACED})")
COMPOUND = regex.compile(rf"(?<={MARK}) (?=-\w)|(?<=\w-) (?={MARK})")


class Swap(NamedTuple):
    typed: str
    stand_in: str
    mark: str


class Source(NamedTuple):
    """A sentence as the model reads it."""

    text: str
    swaps: tuple[Swap, ...] = ()
    loose: tuple[tuple[float, str], ...] = ()  # what was taken out, and from how far along

    @classmethod
    def hiding(cls, line: str, items: Sequence[Item], stand_ins: Mapping[Item, str]) -> Self:
        swaps, loose, text, end = list[Swap](), [], "", 0
        for item in items:
            text, end = text + line[end : item.start], item.end
            if item in stand_ins:
                mark = chr((DIGIT if item.kind == "number" else LETTER) + len(swaps))
                swaps.append(Swap(item.text, stand_ins[item], mark))
            else:
                loose.append((len(_word_ends(text)), item.text))
            text += stand_ins.get(item, " ")
        text = " ".join((text + line[end:]).split())
        words = len(_word_ends(text)) or 1
        return cls(text, tuple(swaps), tuple((before / words, typed) for before, typed in loose))

    def has_words(self) -> bool:
        """Besides the stand-ins."""
        letters = sum(map(str.isalpha, self.text))
        return letters > sum(len(swap.stand_in) for swap in self.swaps if swap.stand_in.isalpha())

    def hidden_in(self, translation: str) -> str:
        """A translation as the model would have written it."""
        for typed, stand_in, _ in self.swaps:
            translation = alone(typed).sub(stand_in, translation, count=1)
        for _, typed in self.loose:
            translation = alone(typed).sub(" ", translation, count=1)
        return translation

    def restored_in(self, marked: str) -> str:
        """What had no stand-in goes as far along the translation as it was in the sentence."""
        places = [0, *_word_ends(marked)]
        typed = {ord(swap.mark): swap.typed for swap in self.swaps}
        text, end = "", 0
        for share, item in self.loose:
            place = places[round(share * (len(places) - 1))]
            text, end = f"{text}{marked[end:place].translate(typed)} {item} ", place
        return " ".join((text + marked[end:].translate(typed)).split())


def set_apart(marked: str) -> str:
    """A mark is a word of its own, or joined to one by a hyphen."""
    return COMPOUND.sub("", GLUED.sub(" ", marked))


def alone(text: str) -> re.Pattern[str]:
    """Matches the text where it is no part of a longer word or number."""
    before = r"(?<![A-Za-z\d])(?<!\d[.,:])" if text[0].isalnum() else ""
    after = r"(?![A-Za-z\d]|[.,:]\d)" if text[-1].isalnum() else ""
    return re.compile(before + re.escape(text) + after)


def _word_ends(text: str) -> list[int]:
    """A sign on its own belongs to the word before it."""
    ends: list[int] = []
    for word in WORD.finditer(text):
        if not any(map(str.isalnum, word[0])):
            del ends[-1:]
        ends.append(word.end())
    return ends
