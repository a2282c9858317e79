"""What Unicode has to say about a sentence: which characters are invisible, and where words end."""

import unicodedata

import regex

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
