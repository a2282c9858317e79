"""From a sentence as written to Multi30k's tokenised form, and back."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from .characters import visible

# Words of Latin letters, commas after them, and perhaps a full stop: most captions.
PLAIN = re.compile(r"(?:[a-zß-öø-ÿ]+(?:-[a-zß-öø-ÿ]+)*,? )*([a-zß-öø-ÿ]+)(\.?)")


def languages() -> list[str]:
    """Those that Moses has rules for."""
    return sorted(set(NonbreakingPrefixes().available_langs.values()))


class Normaliser:
    """Lower-cases, normalises punctuation, and tokenises with escaping."""

    def __init__(self, language: str) -> None:
        self.normalizer = MosesPunctNormalizer(language)
        self.tokenizer = MosesTokenizer(language)
        self.abbreviations = set(self.tokenizer.NONBREAKING_PREFIXES)

    def __call__(self, line: str) -> str:
        """The result of `in_full`, without its sixty regular expressions where none would act."""
        if not (line := visible(line)):
            return line
        plain = PLAIN.fullmatch(line.lower())
        if not plain or plain[1] in self.abbreviations:
            return self.in_full(line)
        return plain[0].replace(",", " ,").replace(".", " .")

    def in_full(self, line: str) -> str:
        tokens = self.tokenizer.tokenize(self.normalizer.normalize(line.lower()), escape=True)
        return " ".join(tokens)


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


# An address, the end of a contraction, a word (e.g, t-shirt and 3.5 are one each), or a stop.
UNIT = re.compile(r"\b(?:\w+://|www\.|[\w.+-]+@)\S*\w|(?<=\w)'\w{1,2}\b|\w+(?:[-.]\w+)*|[.!?]")
ADDRESS = re.compile(r"://|@|^www\.")
INITIALS = re.compile(r"[^\W\d](?:\.[^\W\d])+")
STOPS = (".", "!", "?")
SHORTEST_HEAD = 4


@dataclass(frozen=True)
class Truecaser:
    """`forms` has each word's usual spelling, and under "previous word" any exception after that."""

    forms: dict[str, str]
    language: str = "en"

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for line in lines:
            previous = "."
            for word in UNIT.findall(line):
                if previous not in STOPS:  # a sentence's first word says nothing about its case
                    seen[word.lower()][word] += 1
                    seen[f"{previous} {word.lower()}"][word] += 1
                previous = word.lower()
        usual = {key: counts.most_common(1)[0][0] for key, counts in seen.items()}
        return cls(
            {k: form for k, form in usual.items() if " " not in k or form != usual[k.split()[1]]}
        )

    def __call__(self, line: str) -> str:
        previous = "."

        def restore(match: re.Match[str]) -> str:
            nonlocal previous
            word = match[0]
            if word == "." and self._is_abbreviation(previous):
                return word
            form = self.forms.get(f"{previous} {word}") or self._usual(word)
            if previous in STOPS:
                form = _capitalised(form)
            previous = word
            return word if ADDRESS.search(word) else form

        return UNIT.sub(restore, line)

    def _is_abbreviation(self, word: str) -> bool:
        return word in abbreviations(self.language) or bool(INITIALS.fullmatch(word))

    def _usual(self, word: str) -> str:
        """An unseen compound follows its last part, which makes it a noun in German."""
        if word in self.forms:
            return self.forms[word]
        if INITIALS.fullmatch(word):
            return abbreviations(self.language).get(word, word.upper())
        if "-" in word:
            return "-".join(map(self._usual, word.split("-")))
        for start in range(1, len(word) - SHORTEST_HEAD + 1):
            if head := self.forms.get(word[start:]):
                return _capitalised(word) if head[0].isupper() else word
        return word


@cache
def abbreviations(language: str) -> dict[str, str]:
    """Moses's, and a few that it lacks, by their lower-case spelling and without the last dot."""
    listed = [*NonbreakingPrefixes().words(language), "etc", "approx", "a.m", "p.m", "d.h"]
    also_words = {"art", "bart", "no"}
    return {word.lower(): word for word in listed if word.lower() not in also_words}


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]
