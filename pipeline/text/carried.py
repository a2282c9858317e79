"""Finds what a translation must repeat as it was typed: numbers, addresses, names and emoji."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex

from .characters import UNSPACED

Kind = Literal["number", "name", "sign"]

LETTER = rf"[[\w\u200c\u200d]--{UNSPACED}--[\p{{Variation_Selector}}\u20e3]]"
IN_URL = rf"[\S--{UNSPACED}--[<>\"„“”«»\p{{So}}\u3000-\u303f\uff00-\uff65]]"
URL_END = rf"(?:[{LETTER}/=#]|(?<=\({LETTER}+)\))"
DOMAIN = r"(?:[a-z\d-]++\.)+(?:com|org|net|edu|gov|info|io|eu|uk|de|fr)\b"
WORD = rf"(?:[OD]['’](?=\p{{Lu}}))?[{LETTER}--\d]++"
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
    | (?P<titled> (?:(?:Mrs?|Ms|Dr|Prof|St)\.?\ )++(?=\p{{Lu}}){WORD} )
    | (?P<word> {WORD} | (?={UNSPACED})\X )
    | (?P<symbol> (?=[[\p{{Sm}}\p{{Sc}}]--\p{{ASCII}}])\X )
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
        if group == "sign" or (group == "symbol" and foreign):
            return "sign"
        if group == "address" or foreign:
            return "name"
        if not self.names:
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
