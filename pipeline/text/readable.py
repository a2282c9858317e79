"""From a model's tokens to text as people write it."""

import html
import re
from collections.abc import Iterable
from functools import cache

from sacremoses import MosesDetokenizer

# Moses's detokeniser leaves these in pieces. Each is a match whose spaces are removed.
WORD = r"\w[\w.-]*"
CLITIC = r"(?:s|t|d|m|n|ne|nen|re|ll|ve)\b"
UNBROKEN = re.compile(
    rf"""
      (?:\b(?:https?|ftp)\ :\ /\ /\ |\bwww\.){WORD}
      (?:\ (?:[/_=&%~#+]\ |:\ (?=\d)|\?\ (?={WORD}\ [=_]))+{WORD})*(?:\ /)?    # a URL
    | (?<!\S){WORD}(?:\ [_+]\ {WORD})*\ @\ [\w-]+\.{WORD}                      # an e-mail address
    | (?<=\d)\ :\ (?=\d)                                                       # 10:45
    | (?<=\w)\ [/_]\ (?=\w)                                                    # and/or
    | (?<=\w)\ '\ ?(?={CLITIC})                                                # geht's
    | (?<=\b[od])\ ?'\ (?=\w)                                                  # o'clock
    | (?<!\S)\#\ (?=\w)
    | (?<=\d)\ °\ (?=[cf]\b)
    """,
    re.VERBOSE,
)
# Marks for "no space on this side", and for a sign that Moses must take for a word.
LEFT, RIGHT, WHOLE = "\ufdd0", "\ufdd1", "\ufdd2"
MARKS = re.compile(f" ?{LEFT}|{RIGHT} ?|{WHOLE}")

_detokenizer = cache(MosesDetokenizer)


def detokenize(lines: Iterable[str], language: str) -> list[str]:
    moses = _detokenizer(language)
    return [MARKS.sub("", moses.detokenize(_marked(line), unescape=False)) for line in lines]


def _marked(line: str) -> list[str]:
    """The tokens, with each quotation mark told which side it belongs to."""
    line = UNBROKEN.sub(lambda match: match[0].replace(" ", ""), html.unescape(line))
    tokens = re.sub(r"(?<=\d )(?=[$€£](?! \d))", WHOLE, line).split()  # 5 € each
    for mark in "'\"":
        places = [i for i, token in enumerate(tokens) if token == mark]
        while places:
            i = places.pop(0)
            if not _opens(tokens, i, places):
                tokens[i] = LEFT + mark
                continue
            tokens[i] = mark + RIGHT
            if places:
                end = places.pop(0)
                compound = re.match(r"-\w", "".join(tokens[end + 1 : end + 2]))  # "stop"-schild
                tokens[end] = LEFT + mark + (RIGHT if compound else "")
    return tokens


def _opens(tokens: list[str], i: int, later: list[int]) -> bool:
    """Whether a quotation starts here, rather than 12" or the dogs' ending."""
    if i == 0:
        return True
    if not later:
        return tokens[i] == '"' and not tokens[i - 1][-1].isdigit() and _word_follows(tokens, i)
    before, before_next = tokens[i - 1][-1], tokens[later[0] - 1][-1]
    if before.isdigit():
        return len(later) % 2 == 1 and not before_next.isdigit()
    if tokens[i] == "'" and before == "s":
        return len(later) % 2 == 1 and not (before_next == "s" and _word_follows(tokens, later[0]))
    return True


def _word_follows(tokens: list[str], i: int) -> bool:
    return i + 1 < len(tokens) and tokens[i + 1][0].isalnum()
