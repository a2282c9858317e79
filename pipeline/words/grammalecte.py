"""French genders, from Grammalecte's spelling dictionary (MPL 2.0), as Debian packages it."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..support.files import read_lines
from .archives import from_debian
from .grammar import Grammar, Noun
from .shelf import shelved

INSTALLED = Path("/usr/share/hunspell/fr.dic")
PACKAGE = "h/hunspell-fr/hunspell-fr-classical_7.0-1_all.deb"
SHA256 = "4dda94962c68d6a9276949b314f56a17f739da395f8f7978a49d1886d613526c"


def locate() -> Path | None:
    return from_debian(INSTALLED, PACKAGE, SHA256)


def grammar(path: Path) -> Grammar:
    others = shelved(_others, path)
    return Grammar(shelved(_nouns, path), others["verbs"], others["adjectives"], head_last=False)


@cache
def headwords() -> frozenset[str] | None:
    """With the parts of those that have a hyphen or an apostrophe."""
    return shelved(_others, path)["all"] if (path := locate()) else None


def _lines(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Of `cheval/X.() po:nom is:mas`: the word, its flags and its fields."""
    for line in read_lines(path):
        entry, *fields = line.split() or [""]
        yield entry.partition("/")[0], entry.partition("/")[2], fields


def _nouns(path: Path) -> dict[str, Noun]:
    """One that is listed with no gender has a feminine form too."""
    nouns, both = dict[str, Noun](), set()
    for word, flags, fields in _lines(path):
        if "po:nom" in fields and word.islower():
            gender = "f" if "is:fem" in fields else "m"
            if "is:epi" in fields or (word in nouns and nouns[word].gender != gender):
                both.add(word)
            nouns[word] = Noun(gender, _plural(word, flags))
    return nouns | {word: nouns[word]._replace(gender="") for word in both}


def _others(path: Path) -> dict[str, frozenset[str]]:
    lines = [(word, " ".join(fields)) for word, _, fields in _lines(path)]
    return {
        "verbs": frozenset(word for word, fields in lines if re.search(r"po:v\d", fields)),
        "adjectives": frozenset(word for word, fields in lines if re.search(r"po:adj\b", fields)),
        "all": frozenset(part for word, _ in lines for part in re.split("[-'’]", word.lower())),
    }


def _plural(word: str, flags: str) -> str:
    """The flags X and W are for plurals in x."""
    if flags[:1] in ("X", "W"):
        return re.sub("ai?l$", "au", word) + "x" * (word[-1] != "x")
    return word if word[-1] in "sxz" else f"{word}s"
