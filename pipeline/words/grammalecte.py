"""French genders, from Grammalecte's spelling dictionary (MPL 2.0), as Debian packages it."""

import re
from functools import cache
from pathlib import Path

from ..support.download import fetch
from ..support.files import read_lines
from .archives import unpacked
from .grammar import Grammar, Noun

INSTALLED = Path("/usr/share/hunspell/fr.dic")
HOST = "https://deb.debian.org"
PACKAGE = "debian/pool/main/h/hunspell-fr/hunspell-fr-classical_7.0-1_all.deb"
SHA256 = "4dda94962c68d6a9276949b314f56a17f739da395f8f7978a49d1886d613526c"
XZ = b"\xfd7zXZ\0"


def locate() -> Path | None:
    """The last of a package's archives holds its files."""
    return unpacked(
        INSTALLED,
        lambda: fetch(PACKAGE, SHA256, "Install hunspell-fr-classical.", host=HOST),
        f".{INSTALLED}",
        lambda data: data[data.rindex(XZ) :],
    )


def grammar(path: Path) -> Grammar:
    """Lines such as `cheval/X.() po:nom is:mas`. One with no gender has a feminine form too."""
    nouns, verbs, adjectives, both = dict[str, Noun](), set(), set(), set()
    for line in read_lines(path):
        entry, *fields = line.split() or [""]
        word, _, flags = entry.partition("/")
        if any(re.match(r"po:v\d", field) for field in fields):
            verbs.add(word)
        if "po:adj" in fields:
            adjectives.add(word)
        if "po:nom" in fields and word.islower():
            gender = "f" if "is:fem" in fields else "m"
            if "is:epi" in fields or (word in nouns and nouns[word].gender != gender):
                both.add(word)
            nouns[word] = Noun(gender, _plural(word, flags))
    nouns |= {word: nouns[word]._replace(gender="") for word in both}
    return Grammar(nouns, frozenset(verbs), frozenset(adjectives), head_last=False)


@cache
def headwords() -> frozenset[str] | None:
    """With the parts of those that have a hyphen or an apostrophe."""
    if not (path := locate()):
        return None
    entries = (re.split("[/ ]", line)[0].lower() for line in read_lines(path))
    return frozenset(part for entry in entries for part in re.split("[-'’]", entry))


def _plural(word: str, flags: str) -> str:
    """The flags X and W are for plurals in x."""
    if flags[:1] in ("X", "W"):
        return re.sub("ai?l$", "au", word) + "x" * (word[-1] != "x")
    return word if word[-1] in "sxz" else f"{word}s"
