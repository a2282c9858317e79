"""What one model cannot copy, though others can: letters that it lacks, and perhaps names and numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from ..text.characters import UNSPACED
from ..text.items import LETTER, Item
from ..text.marks import MARK, Kind
from ..words.lemmas import is_known
from ..words.meaning import NEGATIONS

LETTERS = rf"(?:[OD]['’](?=\p{{Lu}}))?[{LETTER}--\d]++"
PART = regex.compile(
    rf"""
      (?P<number> (?:\p{{Lu}}{{1,5}}-)?\p{{Latin}}*+\d[\p{{Latin}}\d]*+ )
    | (?P<titled> (?:(?:Mrs?|Ms|Dr|Prof|St)\.?\ )++(?=\p{{Lu}}){LETTERS} )
    | (?P<word> {LETTERS} | (?={UNSPACED})\X )
    | (?P<sign> (?!{MARK.pattern})[\S--[.,;:!?'"()\-–—“”„«»’\u2018…。、]] )
    """,
    regex.VERBOSE | regex.V1,
)
STARTS_SENTENCE = regex.compile(r"(?<=(?:^|(?<!\b\p{Lu})\.|[!?:\"„“«]|\s['\u2018])[^\w\p{Co}]*)")
CAPITALISE_NOUNS = ("de", "lb")
NAME_PIECES = 3.5  # the most letters that a name's pieces have on average; other words' are longer
# By its ending or its neighbours, a capitalised word can be told to be no name.
ADJECTIVE = {"en": r"(?<=\b(?i:an?|the) )\w+(?:an|ic|ist)\b|\w+(?:ish|ese)\b"}
COMMON_WORD = {
    "en": r"\w+(?:s|ing|ed|ly|an)\b(?! (?:\w+s|and)\b)"  # Goats graze, but Thomas sings
    r"|\w+ (?:(?:to|the|an?|your|my|me|us)\b|[\d\p{Co}])",  # Call me
    "de": r"(?<=\b(?:\p{Ll}+(?:e[mnrs]?|as|ei|m)|zur|[Ee]in\w*|D(?:er|ie|as)|Zwei|Drei) )"  # der Zweig
    r"|\w{4,}(?:en|ern|eln|ung)\b",
}


@dataclass(frozen=True)
class Finder:
    language: str
    characters: frozenset[str]  # all that the model can read, in either case
    pieces: Callable[[str], int]  # the number that the model reads a word in
    names: bool = True  # false for a model that copies them by itself
    numbers: bool = True  # the same
    shaky: frozenset[str] = (
        frozenset()
    )  # letters that it has learnt for words, and may swap in a name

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
            if not (kind or (telling and self.names)):
                continue
            # A word that the model knows is carried only as part of a name: New Delhi.
            item, wanted = Item(start, end, kind or "thing", part[0]), bool(kind)
            last, last_wanted = runs[-1] if runs else (None, False)
            if last and last.kind == item.kind and line[last.end : start] in ("", " ", "-"):
                longer = last._replace(end=end, written=line[last.start : end])
                runs[-1] = longer, wanted or last_wanted
            else:
                runs.append((item, wanted))
        return [item for item, wanted in runs if wanted]

    def _kind(self, part: regex.Match, telling: bool) -> Kind | None:
        """`telling` says that the part has a capital where only a name would."""
        text, group = part[0], part.lastgroup
        foreign = not self.characters.issuperset(text)
        if text[0].isupper() and not self.shaky.isdisjoint(text):
            foreign |= not is_known(text, self.language) or self.language == "en"
        if group == "number":
            return "number" if self.numbers or foreign else None
        if group == "sign":
            return "sign" if foreign or (self.names and self.pieces(text) > 1) else None
        if foreign:
            return "thing"
        if not self.names or text.lower() in NEGATIONS.get(self.language, "").split():
            return None
        if group == "titled" or (telling and text.isupper() and len(text) > 3):  # UNICEF, not TV
            return "thing"
        if text == text.lower() or (pieces := self.pieces(text)) < 2 or self._is(ADJECTIVE, part):
            return None
        if telling or regex.search(r"\p{Ll}\p{Lu}", text):
            return "thing"
        splintered = len(text) / pieces <= NAME_PIECES
        return "thing" if splintered and not self._is(COMMON_WORD, part) else None

    def _is(self, patterns: dict[str, str], part: regex.Match) -> bool:
        pattern = patterns.get(self.language)
        return bool(pattern and regex.compile(pattern).match(part.string, part.start()))
