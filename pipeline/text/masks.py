"""Hides source words, so that only the image can supply them: those of Li et al. (2022), or yours."""

import html
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_lines, require_aligned

TOKEN = re.compile(r"(<(?:colour|person|noun|nouns|word)>)")
WORD = re.compile(r"\w+(?:-\w+)*")


@dataclass(frozen=True)
class Mask:
    """Replaces words by one token for each kind. The default hides nothing."""

    words: dict[str, str] = field(default_factory=dict)  # lower-cased word -> token
    limit: int = 0  # words in a sentence; 0 for all
    sentences: dict[str, str] = field(default_factory=dict)  # those whose masked form is known
    key: Callable[[str], str] = str  # from a line to its form in `sentences`

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.words.values())))

    def __call__(self, line: str) -> str:
        if self.sentences and (known := self.key(line)) in self.sentences:
            masked = self.sentences[known]
            return masked if known == line else _alike(line, known, masked)
        hidden = 0

        def hide(word: re.Match[str]) -> str:
            nonlocal hidden
            token = self.words.get(word[0].lower())
            if not token or 0 < self.limit <= hidden:
                return word[0]
            hidden += 1
            return token

        return WORD.sub(hide, line)

    def pieces(self, line: str, segment: Callable[[str], str]) -> str:
        """The masked line in subwords. A token is never split."""
        if not self.words:
            return segment(line)
        parts = (part.strip() for part in TOKEN.split(self(line)))
        return " ".join(p if TOKEN.fullmatch(p) else segment(p) for p in parts if p)

    def hidden(self, line: str) -> list[str]:
        """The words that the tokens stand for, in order."""
        pattern = "(.+?)".join(map(re.escape, TOKEN.split(self(line))[::2]))
        found = re.fullmatch(pattern, line)
        return list(found.groups()) if found else []


def _alike(written: str, tokenised: str, masked: str) -> str:
    """Hide the words that are hidden in the same sentence's tokenised form."""
    done, rest = "", written
    for word, shown in zip(tokenised.split(), masked.split(), strict=True):
        if found := re.search(re.escape(html.unescape(word)), rest, re.IGNORECASE):
            done += rest[: found.start()] + (found[0] if shown == word else shown)
            rest = rest[found.end() :]
    return done + rest


NAMES = ("none", "colours", "people", "nouns")
COLOURS = "orange green red white black pink blue purple tan grey gray yellow gold golden dark brown silver"
PEOPLE = "man woman boy girl people men"
MOST_NOUNS = 4

FAIRSEQ_MMT = "libeineu/fairseq_mmt/c12e6174be861744a52189c230089e3e38d89129"
MULTI30K = "multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a"
POSITIONS = {
    "noun": "be2ea64d90b3287808a9962717db46f4ed5372231ea3f59c994a869a04711ef8",
    "nouns": "b226c622a90cfb620d01edf1afdee68e406917b3ee3f2ef1f714c0db7cc559c1",
}
ENGLISH = {  # in the order of the positions
    "train": "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119",
    "val": "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec",
    "test_2016_flickr": "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2",
    "test_2017_flickr": "c9d1dfd7a26add989382e534af235af9f0f658b2a30e7eb0efdaf142496ee54f",
    "test_2017_mscoco": "fe69ae004d71c42ead0301e70c57de5b1b6b5fb7f52210d42b22801e98e656f3",
}


def load_mask(name: str, resources: Path, multi30k: Path) -> Mask:
    """The files behind `nouns` are downloaded unless the two folders have them."""
    if name == "nouns":
        return _nouns(resources, multi30k)
    if name in NAMES:
        words, token = {"colours": (COLOURS, "<colour>"), "people": (PEOPLE, "<person>")}.get(
            name, ("", "")
        )
        return Mask(dict.fromkeys(words.split(), token))
    lines = read_lines(Path(name))
    for number, line in enumerate(lines, 1):
        if line and not WORD.fullmatch(line):
            raise InputError(f"{name}, line {number}: put one word on each line, not {line!r}")
    if not any(lines):
        raise InputError(f"corpus.mask: {name} lists no words")
    return Mask({line.lower(): "<word>" for line in lines if line})


def _nouns(resources: Path, multi30k: Path) -> Mask:
    """Multi30k's sentences have marked positions.

    Any other sentence loses its first words of those that training marks more often than not.
    """
    english = [
        read_lines(_find(f"data/task1/tok/{split}.lc.norm.tok.en", [multi30k], MULTI30K, sha256))
        for split, sha256 in ENGLISH.items()
    ]
    lines = [line for split in english for line in split]
    masked = [line.split() for line in lines]
    folders = [resources / "fairseq_mmt", resources / "probes" / "fairseq_mmt"]
    for kind, sha256 in POSITIONS.items():
        path = _find(f"data/masking/data/multi30k.{kind}.position", folders, FAIRSEQ_MMT, sha256)
        require_aligned({path: (positions := read_lines(path)), "Multi30k's English": lines})
        for words, places in zip(masked, positions, strict=True):
            for place in set(map(int, places.split())) - {-1}:
                words[place] = f"<{kind}>"
    became = Counter(
        pair
        for line, words in zip(english[0], masked, strict=False)
        for pair in zip(line.split(), words, strict=True)
    )
    usual = {word: token for (word, token), _ in reversed(became.most_common())}
    return Mask(
        {word: token for word, token in sorted(usual.items()) if token != word},
        MOST_NOUNS,
        dict(zip(lines, map(" ".join, masked), strict=True)),
    )


def _find(name: str, folders: list[Path], repository: str, sha256: str) -> Path:
    advice = (
        "For corpus.mask=nouns, clone github.com/libeineu/fairseq_mmt into evaluate.resources, "
        "and set corpus.path to a clone of github.com/multi30k/dataset."
    )
    return fetch(f"{repository}/{name}", sha256, advice, [folder / name for folder in folders])
