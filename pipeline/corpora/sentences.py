"""When two lines are the same sentence, and when that is more than chance."""

import html
import unicodedata

import regex

from ..text.characters import UNSPACED

LONG = 5  # words; in Multi30k, 2% or fewer of the captions of any such length recur
NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
WORD = regex.compile(rf"(?V1)({UNSPACED})\p{{M}}*|[\p{{L}}\p{{N}}][\S--{UNSPACED}]*")


def wording(line: str) -> str:
    """What a sentence keeps through any change of letter case, spacing or tokenisation."""
    line = unicodedata.normalize("NFKC", html.unescape(line)).casefold()
    return NOT_A_WORD.sub("", line) or "".join(line.split())


def is_long(line: str) -> bool:
    """Too long to recur by chance. In a script without spaces, two characters count as a word."""
    return sum(0.5 if character else 1 for character in WORD.findall(html.unescape(line))) >= LONG
