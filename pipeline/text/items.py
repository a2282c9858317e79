"""Items: what a translation must repeat rather than translate. Each is hidden behind a mark."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

from . import quantities
from .characters import UNSPACED
from .marks import Kind, mark

LETTER = rf"[[\w\u200c\u200d]--{UNSPACED}--[\p{{Variation_Selector}}\u20e3]]"
IN_URL = rf"[\S--{UNSPACED}--[<>\"„“”«»\p{{So}}\p{{Co}}\u3000-\u303f\uff00-\uff65]]"
URL_END = rf"(?:[{LETTER}/=#]|(?<=\({LETTER}+)\))"
DOMAIN = r"(?:[a-z\d-]{1,63}+\.){1,8}(?:com|org|net|edu|gov|info|io|eu|uk|de|fr)\b"
FILE = r"[\w-]{1,99}+\.(?:jpe?g|png|gif|svg|pdf|txt|csv|json|html?|md|docx?|xlsx?|zip|mp[34]|py)\b"
NAME = r"\p{Lu}[\p{L}'’-]{0,30}+"
LEGAL_FORM = r",?\ (?:&\ )?(?:Bros|Co|Corp|Inc|Ltd|LLC|plc|GmbH)(?![\w-])"
FIRM = rf"{NAME}{LEGAL_FORM}(?:\.?{LEGAL_FORM})?(?:\.(?!$|\ \p{{Lu}}))?"
CREDIT = rf"©\ ?(?:\d{{4}}\ )?{NAME}(?:(?:\ ?/\ ?|\ (?!All\ )){NAME}){{0,7}}"
ITEM = regex.compile(
    rf"""
      (?P<thing>
          (?i:[a-z]++://|www\.){IN_URL}*{URL_END}
        | [{LETTER}.+%-]{{1,64}}+@{LETTER}[{LETTER}-]*+(?:\.[{LETTER}-]++)+
        | {DOMAIN}(?:/{IN_URL}*{URL_END})?
        | (?:[A-Za-z]:\\|\\\\|(?<!\S)(?:~|\.\.?)?/(?=[\w.]++/)){IN_URL}*{URL_END} | {FILE}  # paths
        | [@\#](?!\d){LETTER}++\#?
        | \$?\{{++\ ?[\w.:!$]*+\ ?\}}++ | \[\p{{Lu}}[\p{{Lu}}\d_]++\] | (?<!\w):[a-z][a-z\d_+-]*+:(?!\w)
        | (?<!\d)%(?:\d+\$|\(\w+\))?[.\d]*+[sdif@](?!\w)
        | [A-Za-z\d]++(?:(?:_++|\^)[A-Za-z\d]++)++                         # snake_case, 2^8
        | {FIRM} )
    | (?P<sign> {CREDIT} )                          # so that at a sentence's end it stays there
    | (?P<sign> (?:(?=[\p{{So}}\p{{Extended_Pictographic}}\p{{RI}}]|.\ufe0f?\u20e3)(?!°)\X)++ )
    | (?P<clock> {quantities.CLOCK} )
    | (?P<measure> {quantities.MEASURE} )
    | (?P<number> (?:[<>~≈±≤≥\#]|(?<![\w)])[-+\u2212])\d++(?:[-–.,:/×]\d++)*+(?!\w)
        | \d++(?:[-–.,:/×]\d++)++(?![A-Za-z]) | \d*+\p{{No}} )
    | [{LETTER}--_]++ | (?={UNSPACED})\X                                   # a word, and so no item
    | (?P<sign> [<>^~\\{{}}`*|_]++ | [[\p{{Sm}}]--\p{{ASCII}}] )
    """,
    regex.VERBOSE | regex.V1,
)
ITEM_KINDS: tuple[Kind, ...] = ("thing", "sign", "clock", "measure", "number")


class Item(NamedTuple):
    start: int
    end: int
    kind: Kind
    written: str  # as the translation is to have it


def find_items(text: str, languages: tuple[str, str]) -> list[Item]:
    items = []
    for found in ITEM.finditer(text):
        kind, written = next((kind for kind in ITEM_KINDS if found[kind]), None), found[0]
        if kind == "measure":
            written = quantities.measure(found, languages)
        elif kind == "clock":
            written = quantities.clock(found, languages[1])
        elif kind == "number" and (
            "," in written or not quantities.LABEL.match(text, found.start())
        ):
            written = quantities.with_separators(written, languages)
        if kind:
            items.append(Item(found.start(), found.end(), kind, written))
    return items


def hidden(text: str, items: Iterable[Item], taken: Iterable[str] = ()) -> tuple[str, list[str]]:
    """The text with a new mark for each item, and those marks. `taken` are in use already."""
    used, counts, marks, parts, end = set(taken), Counter[Kind](), [], list[str](), 0
    for item in items:
        while (new := mark(item.kind, counts[item.kind])) in used:
            counts[item.kind] += 1
        used.add(new)
        marks.append(new)
        parts += text[end : item.start], new
        end = item.end
    return "".join([*parts, text[end:]]), marks


def alone(text: str) -> re.Pattern[str]:
    """Matches the text where it is no part of a longer word or number."""
    before = r"(?<![^\W_])(?<!\d[.,:])" if text[0].isalnum() and text[0].isascii() else ""
    after = r"(?![A-Za-z0-9]|[.,:][0-9])" if text[-1].isalnum() else ""
    return re.compile(before + re.escape(text) + after)
