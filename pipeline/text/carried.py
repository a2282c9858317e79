"""What a translation must repeat as it was typed: how it is found, taken out and put back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import regex

from .characters import UNSPACED, WORD
from .meaning import is_negation

Kind = Literal["number", "name", "sign"]

LETTER = rf"[[\w\u200c\u200d]--{UNSPACED}--[\p{{Variation_Selector}}\u20e3]]"
IN_URL = rf"[\S--{UNSPACED}--[<>\"„“”«»\p{{So}}\u3000-\u303f\uff00-\uff65]]"
URL_END = rf"(?:[{LETTER}/=#]|(?<=\({LETTER}+)\))"
DOMAIN = r"(?:[a-z\d-]++\.)+(?:com|org|net|edu|gov|info|io|eu|uk|de|fr)\b"
LETTERS = rf"(?:[OD]['’](?=\p{{Lu}}))?[{LETTER}--\d]++"
CODE = r"[\p{Latin}_]*+[\d\p{No}][\p{Latin}_\d\p{No}]*+"  # a word with a digit
PART = regex.compile(
    rf"""
      (?P<address>
          (?i:[a-z]++://|www\.){IN_URL}*{URL_END}
        | [{LETTER}.+%-]++@{LETTER}[{LETTER}-]*+(?:\.[{LETTER}-]++)+
        | {DOMAIN}(?:/{IN_URL}*{URL_END})?
        | [@\#](?!\d){LETTER}++
        | \$?\{{++\ ?[\w.:]*+\ ?\}}++ | </?\w++/?>                # placeholders
        | (?<!\d)%(?:\d+\$|\(\w+\))?[.\d]*+[sdif@](?!\w) )
    | (?P<sign> (?=[\p{{So}}\p{{Extended_Pictographic}}\p{{RI}}]|.\ufe0f?\u20e3)\X )
    | (?P<number>
          (?:(?<![\w)])[-+\u2212\#]|\p{{Lu}}{{1,5}}-)?\p{{Sc}}?
          {CODE}(?:[-–.,:/'×]{CODE})*(?:\ ?(?:[%‰\p{{Sc}}](?!\d)|°(?:[CF]\b)?))? )
    | (?P<titled> (?:(?:Mrs?|Ms|Dr|Prof|St)\.?\ )++(?=\p{{Lu}}){LETTERS} )
    | (?P<word> {LETTERS} | (?={UNSPACED})\X )
    | (?P<symbol> [<>] | (?=[[\p{{Sm}}\p{{Sc}}]--\p{{ASCII}}])\X )
    """,
    regex.VERBOSE | regex.V1,
)
STARTS_SENTENCE = regex.compile(r"(?<=(?:^|(?<!\b\p{Lu})\.|[!?:\"„“«]|\s['\u2018])\W*)")
CAPITALISE_NOUNS = ("de", "lb")
NAME_PIECES = 3.5  # the most letters that a name's pieces have on average; other words' are longer
# By its ending or its neighbours, a capitalised word can be told to be no name.
ADJECTIVE = {"en": r"(?<=\b(?i:an?|the) )\w+(?:an|ic|ist)\b|\w+(?:ish|ese)\b"}
COMMON_WORD = {
    "en": r"\w+(?:s|ing|ed|ly|an)\b(?! (?:\w+s|and)\b)"  # Goats graze, but Thomas sings
    r"|\w+ (?:(?:to|the|an?|your|my|me|us|www|https?)\b|\d)",  # Call me
    "de": r"(?<=\b(?:\p{Ll}+(?:e[mnrs]?|as|ei|m)|zur|[Ee]in\w*|D(?:er|ie|as)|Zwei|Drei) )"  # der Zweig
    r"|\w{4,}(?:en|ern|eln|ung)\b",
}


class Item(NamedTuple):
    start: int
    text: str
    kind: Kind

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Finder:
    language: str
    characters: frozenset[str]  # all that occur in the model's vocabulary
    pieces: Callable[[str], int]  # the number that the model reads a word in
    names: bool = True  # false for a model that copies them by itself
    numbers: bool = True  # the same, for plain ones

    def __call__(self, line: str) -> list[Item]:
        """In order. Neighbours of one kind, as in a full name or a phone number, form one item."""
        parts = list(PART.finditer(line))
        words = [part[0] for part in parts if part.lastgroup == "word"]
        headline = len(words) > 1 and not any(word.islower() for word in words)
        capitals_tell = not headline and self.language not in CAPITALISE_NOUNS
        runs: list[tuple[Item, bool]] = []
        for part in parts:
            start, end = part.span()
            capital = part[0][0].isupper() and part[0] != "I"
            telling = capitals_tell and capital and not STARTS_SENTENCE.match(line, start)
            kind = self._kind(part, telling)
            if not (kind or telling):
                continue
            # A word that the model knows is carried only as part of a name: New Delhi.
            item, wanted = Item(start, part[0], kind or "name"), bool(kind)
            last, last_wanted = runs[-1] if runs else (None, False)
            if last and last.kind == item.kind and line[last.end : start] in ("", " ", "-"):
                runs[-1] = last._replace(text=line[last.start : end]), wanted or last_wanted
            else:
                runs.append((item, wanted))
        return [item for item, wanted in runs if wanted]

    def _kind(self, part: regex.Match, telling: bool) -> Kind | None:
        """`telling` says that the part has a capital where only a name would."""
        text, group = part[0], part.lastgroup
        foreign = not self.characters.issuperset(text.lower())
        if group == "number":
            return "number" if self.numbers or not (text.isascii() and text.isalnum()) else None
        if group == "sign" or (group == "symbol" and (foreign or text in "<>")):
            return "sign"
        if group == "address" or foreign:
            return "name"
        if not self.names or is_negation(text.lower(), self.language):
            return None
        if group == "titled":
            return "name"
        if telling and text.isupper() and len(text) > 3:  # UNICEF, but not TV
            return "name"
        if text == text.lower() or (pieces := self.pieces(text)) < 2 or self._is(ADJECTIVE, part):
            return None
        if telling or regex.search(r"\p{Ll}\p{Lu}", text):
            return "name"
        splintered = len(text) / pieces <= NAME_PIECES
        return "name" if splintered and not self._is(COMMON_WORD, part) else None

    def _is(self, patterns: dict[str, str], part: regex.Match) -> bool:
        pattern = patterns.get(self.language)
        return bool(pattern and regex.compile(pattern).match(part.string, part.start()))


# While a translation is made readable, a stand-in is a mathematical digit or letter: a word to
# the detokeniser and the truecaser, but one that has no case and that no model writes.
FIRST_DIGIT, FIRST_LETTER = 0x1D7CE, 0x1D400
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
                mark = chr((FIRST_DIGIT if item.kind == "number" else FIRST_LETTER) + len(swaps))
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
