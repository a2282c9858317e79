"""Marks: single characters that stand in a sentence for an item, a tag, or the edge of a term.

They are from a private-use plane, and any such character that a user types becomes an item first.
So no text can be taken for a mark.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

Kind = Literal["thing", "number", "measure", "clock", "sign", "open", "close", "term"]
# How many marks of each kind a taught model has tokens for. Further ones take turns with these.
TOKENS: dict[Kind, int] = {
    "thing": 4,
    "number": 3,
    "measure": 4,
    "clock": 2,
    "sign": 2,
    "open": 4,
    "close": 4,
    "term": 2,
}
KINDS = list(TOKENS)
FIRST, ROOM = 0xF0000, 0x1000


def mark(kind: Kind, number: int) -> str:
    return chr(FIRST + KINDS.index(kind) * ROOM + number)


def kind_of(mark: str) -> Kind:
    return KINDS[(ord(mark) - FIRST) // ROOM]


def number_of(mark: str) -> int:
    return (ord(mark) - FIRST) % ROOM


def partner_of(tag: str) -> str:
    """The other end."""
    return mark("close" if kind_of(tag) == "open" else "open", number_of(tag))


def any_of(*kinds: Kind) -> str:
    """A character class for a regular expression."""
    return "[" + "".join(f"{mark(kind, 0)}-{mark(kind, ROOM - 1)}" for kind in kinds) + "]"


def token_of(each: str, shift: int = 0) -> str:
    """The mark that a taught model reads in this one's place."""
    kind = kind_of(each)
    return each if kind == "term" else mark(kind, (number_of(each) + shift) % TOKENS[kind])


MARK, TAG = re.compile(any_of(*KINDS)), re.compile(any_of("open", "close"))
TAUGHT = tuple(mark(kind, number) for kind, count in TOKENS.items() for number in range(count))
TERM_START, TERM_END = mark("term", 0), mark("term", 1)
OPENING = f"(?:{any_of('open')}|{TERM_START})+"


def filled(text: str, written: Mapping[str, str]) -> str:
    """With what is `written` in place of those marks."""
    return MARK.sub(lambda found: written.get(found[0], found[0]), text)


def placed(marks: Iterable[str], source: str, translation: str) -> str:
    """The translation with each of these marks as far along as it is in the source."""
    word = re.compile(r"\w\S*")
    starts = [found.start() for found in re.finditer(r"\S+", translation)] + [len(translation)]
    ends = [0] + [found.end() for found in re.finditer(r"\S*[^\s.,;:!?]", translation)]
    total, edits = len(word.findall(source)) or 1, list[tuple[int, str]]()
    for each in sorted(marks, key=source.index):
        share = len(word.findall(source, 0, source.index(each))) / total
        places = starts if kind_of(each) == "open" else ends
        place = places[round(share * (len(places) - 1))]
        shown = each if TAG.match(each) else f" {each}" if place else f"{each} "
        edits.append((max(place, edits[-1][0] if edits else 0), shown))
    for place, shown in reversed(edits):
        translation = translation[:place] + shown + translation[place:]
    return translation


def before_spaces(line: str) -> str:
    """For the subword splitter: a word after an opening mark keeps the space that starts it."""
    return re.sub(f"(?:^| )({OPENING})", r"\1 ", line)


def after_spaces(line: str) -> str:
    """The reverse of `before_spaces`."""
    return re.sub(f" ?({OPENING}) ", r" \1", line).strip()


# Words that tell a noun's gender, in the singular and in the plural.
TELLING = {
    "de": {"m": ("der", "alle"), "f": ("die", "alle"), "n": ("das", "alle")},
    "fr": {"m": ("le", "tous"), "f": ("la", "toutes")},
}


class Word(NamedTuple):
    """A word or phrase of the target language that a translation is to use."""

    text: str  # a noun in the number that is wanted, and any other word in its dictionary form
    noun: bool = True
    gender: str = ""  # m, f or n, if it is known
    plural: bool = False

    def hint(self, original: str, language: str) -> str:
        """What a taught model reads in place of the source's `original`.

        A noun replaces it, or the model would prefer its own choice. Other words follow it, since
        it has the tense or the degree.
        """
        telling = TELLING.get(language, {}).get(self.gender)
        told = f"{telling[self.plural]} {self.text}" if telling else self.text
        return f"{'' if self.noun else original + ' '}{TERM_START}{told}{TERM_END}"
