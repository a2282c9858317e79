"""Frank Richter's German-English dictionary, Ding (TU Chemnitz, GPL)."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from ..support.download import fetch
from ..support.files import read_lines
from .archives import unpacked
from .grammar import Grammar, Noun

INSTALLED = Path("/usr/share/trans/de-en")  # by Debian's trans-de-en
MAKER, ARCHIVE = "https://ftp.tu-chemnitz.de", "pub/Local/urz/ding/ding-1.9.tar.gz"
SHA256 = "69a6c81fcf785a286c053a352f3201cc8671c72851615c4b707a434309b098e5"

TAGGED = re.compile(r"(?:^|; )([^\W\d_][\w-]*) \{(\w+)")


def locate(setting: str) -> Path | None:
    """`setting` is a path, auto or none."""
    if setting != "auto":
        return None if setting == "none" else Path(setting)
    advice = "Install trans-de-en, or name Ding's de-en.txt"
    return unpacked(
        INSTALLED, lambda: fetch(ARCHIVE, SHA256, advice, host=MAKER), "ding-1.9/de-en.txt"
    )


def grammar(path: Path) -> Grammar:
    """From lines such as `Kiste {f} | Kisten {pl} :: box | boxes`. The commonest entry counts."""
    genders, plurals = defaultdict[str, Counter[str]](Counter), dict[tuple[str, str], str]()
    verbs, adjectives = set[str](), set[str]()
    for line in read_lines(path):
        first, second, *_ = *line.partition(" :: ")[0].split(" | ", 2), ""
        several = [word for word, tag in TAGGED.findall(second) if tag == "pl"]
        for word, tag in TAGGED.findall(first):
            if tag in ("m", "f", "n"):
                genders[word][tag] += 1
                if own := [plural for plural in several if _is_plural_of(plural, word)]:
                    plurals.setdefault((word, tag), own[0])
            elif tag in ("adj", "vt", "vi", "vr"):
                (adjectives if tag == "adj" else verbs).add(word)
        if re.search(r"\{v[tir]\}", first):
            verbs.update(re.findall(r"\b([a-zäöüß]{3,}n)(?= \{v|;)", first))
    chosen = ((word, counts.most_common(1)[0][0]) for word, counts in genders.items())
    nouns = {word: Noun(gender, plurals.get((word, gender), "")) for word, gender in chosen}
    return Grammar(nouns, frozenset(verbs), frozenset(adjectives))


def _is_plural_of(plural: str, word: str) -> bool:
    """Among the plurals of a line's synonyms."""
    plain = str.maketrans("äöüÄÖÜ", "aouAOU")
    stem = word.translate(plain)[: max(len(word) - 2, 3)]
    return plural.translate(plain).startswith(stem) and len(plural) <= len(word) + 3
