"""Which characters of a sentence are invisible, where its words end, and how long it may be."""

import unicodedata
from collections.abc import Iterable

import regex

from ..support.errors import InputError

# Joiners, variation selectors and a flag's tags shape the character before them.
SHAPING = r"[\u200c\u200d\u180e\p{Variation_Selector}\U000e0020-\U000e007f]"
UNSHAPED = r"[\s\p{ASCII}\p{Latin}\p{Greek}\p{Cyrillic}]"
INVISIBLE = regex.compile(
    rf"(?V1)[[\p{{Default_Ignorable_Code_Point}}\p{{Cc}}\p{{Cs}}]--{SHAPING}--\s]"
)
IDLE = regex.compile(rf"(?<=^|{UNSHAPED}){SHAPING}++(?!\u20e3)")  # U+20E3 ends a keycap emoji

# Line_Break=SA is Thai, Lao, Khmer, Burmese and their like.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Tibetan}\p{Line_Break=SA}]"
WORD = regex.compile(rf"(?V1)(?={UNSPACED})\X|[\S--{UNSPACED}]+")
WORD_OR_SIGN = regex.compile(rf"(?V1) ?(?:[\w--{UNSPACED}]+|\X)")


def visible(line: str) -> str:
    """In composed form, with single spaces, and without soft hyphens, direction marks and the like.

    Joiners stay in the scripts that they change: Arabic, the Indic scripts, emoji.
    """
    line = " ".join(line.split())
    if line.isascii() and line.isprintable():
        return line
    return unicodedata.normalize("NFC", " ".join(IDLE.sub("", INVISIBLE.sub("", line)).split()))


def count_words(line: str) -> int:
    """In a script without spaces, each character counts as one."""
    return len(line.split() if line.isascii() else WORD.findall(line))


MAX_WORDS = 250  # or characters, of a script without spaces
MAX_CHARACTERS = 2000


def is_short(line: str, slack: int = 1) -> bool:
    return len(line) <= slack * MAX_CHARACTERS and count_words(line) <= slack * MAX_WORDS


def too_long(place: str, slack: int = 1) -> InputError:
    return InputError(
        f"{place}: over the limit of {slack * MAX_WORDS} words or {slack * MAX_CHARACTERS} "
        "characters (in a script without spaces, each character is a word); "
        "put one sentence on each line"
    )


def require_short(lines: Iterable[str], name: object, slack: int = 1) -> None:
    """`slack` multiplies the limits, for text that tokenising or translating has lengthened."""
    for number, line in enumerate(lines, 1):
        if not is_short(line, slack):
            raise too_long(f"{name}, line {number}", slack)
