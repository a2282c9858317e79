"""Frank Richter's German-English dictionary, Ding (TU Chemnitz, GPL).

A line is `Kiste {f} | Kisten {pl} :: box; chest | boxes; chests`, with synonyms between `;`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_lines
from .archives import unpacked
from .frequency import zipf
from .grammar import Grammar, Noun
from .shelf import shelved

INSTALLED = Path("/usr/share/trans/de-en")  # by Debian's trans-de-en
MAKER, ARCHIVE = "https://ftp.tu-chemnitz.de", "pub/Local/urz/ding/ding-1.9.tar.gz"
SHA256 = "69a6c81fcf785a286c053a352f3201cc8671c72851615c4b707a434309b098e5"

TAGGED = re.compile(r"(?:^|; )([^\W\d_][\w-]*) \{(\w+)")
GENDERED = re.compile(r"([\w-]+) \{([mfn](?:,[mfn])*)\}")
GERMAN, ENGLISH = (
    re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*"),
    re.compile(r"[A-Za-z'-]+(?: [a-z'-]+){0,2}"),
)
# Ding's labels for what is regional, dated, rare or not for print.
UNUSUAL = re.compile(
    r"\[(?:[^\]]*dt\.|Ös\.|Schw\.|Bayr\.|BW|Tirol|Lux\.|ugs\.|slang|vulg\.|pej\.|humor\.|poet\.|"
    r"selten|obs\.|veraltet|veraltend|altertümlich|alt|Kindersprache)\]"
)
NOTES = re.compile(r"\([^()]*\)|\[[^\]]*\]|<[^>]*>|\{[^}]*\}| /[^/]+/")
OBJECTS = re.compile(r"^to |\b(?:sb|sth|jdn|jdm|etw)\./?")
KINDS = {"noun": r"\{(?:[mfn](?:,[mfn])*|pl)\}", "verb": r"\{v[tir]\}", "adjective": r"\{adj\}"}


class Entry(NamedTuple):
    words: tuple[str, ...]  # the usual one first
    kind: str
    synonyms: tuple[str, ...]  # in English
    gloss: str  # what the English says in brackets
    genders: dict[
        str, str
    ]  # of its nouns, in this sense: `der Kiefer` is a jaw, and `die Kiefer` a pine


def locate(setting: str) -> Path | None:
    """`setting` is a path, auto or none."""
    if setting != "auto":
        return None if setting == "none" else Path(setting)
    advice = "Install trans-de-en, or name Ding's de-en.txt"
    return unpacked(
        INSTALLED, lambda: fetch(ARCHIVE, SHA256, advice, host=MAKER), "ding-1.9/de-en.txt"
    )


def grammar(path: Path) -> Grammar:
    others = shelved(_others, path)
    return Grammar(shelved(_nouns, path), others["verbs"], others["adjectives"])


def entries(path: Path) -> Mapping[str, list[Entry]]:
    """By lower-cased English word or phrase."""
    return shelved(_entries, path)


def glosses(path: Path) -> Mapping[str, frozenset[str]]:
    """By German word, however unusual: its English words and phrases, and the last word of each phrase."""
    return shelved(_glosses, path)


def _heads(path: Path) -> list[list[str]]:
    """Each line's first two German parts."""
    return [[*line.partition(" :: ")[0].split(" | ", 2), ""][:2] for line in read_lines(path)]


def _nouns(path: Path) -> dict[str, Noun]:
    """The commonest entry counts. Some nouns head none, and are only met inside others."""
    genders, plurals = defaultdict[str, Counter[str]](Counter), dict[tuple[str, str], str]()
    for first, second in _heads(path):
        several = [word for word, tag in TAGGED.findall(second) if tag == "pl"]
        for word, tag in TAGGED.findall(first):
            if tag in ("m", "f", "n"):
                genders[word][tag] += (
                    1 if f"{word} {{{tag},f" in first else 10
                )  # der or die Taube is deaf
                if own := [plural for plural in several if _is_plural_of(plural, word)]:
                    plurals.setdefault((word, tag), own[0])
    chosen = {word: counts.most_common(1)[0][0] for word, counts in genders.items()}
    met = re.findall(r"(?<![\w-])([A-ZÄÖÜ]\w+) \{([mfn]|pl)\}", "\n".join(read_lines(path)))
    chosen |= {word: tag for word, tag in met if tag != "pl" and word not in chosen}
    listed = {word for word, tag in met if tag == "pl"}

    def regular(word: str) -> str:
        return next(
            (word + end for end in ("e", "en", "n", "er", "s", "") if word + end in listed), ""
        )

    return {w: Noun(tag, plurals.get((w, tag)) or regular(w)) for w, tag in chosen.items()}


def _others(path: Path) -> dict[str, frozenset[str]]:
    verbs, adjectives = set[str](), set[str]()
    for first, _ in _heads(path):
        for word, tag in TAGGED.findall(first):
            if tag in ("adj", "vt", "vi", "vr"):
                (adjectives if tag == "adj" else verbs).add(word)
        if re.search(KINDS["verb"], first):
            verbs.update(re.findall(r"\b([a-zäöüß]{3,}n)(?= \{v|;)", first))
    return {"verbs": frozenset(verbs), "adjectives": frozenset(adjectives)}


def _entries(path: Path) -> dict[str, list[Entry]]:
    nouns = dict(shelved(_nouns, path))
    singulars = {noun.plural: word for word, noun in nouns.items()} | {word: word for word in nouns}
    found = defaultdict[str, list[Entry]](list)
    for line in read_lines(path):
        german, _, english = line.partition(" :: ")
        parts = german.split(" | ")
        for i, (own, other) in enumerate(zip(parts, english.split(" | "), strict=False)):
            if not (kind := next((k for k, tag in KINDS.items() if re.search(tag, own)), None)):
                continue
            usual = "; ".join(word for word in own.split("; ") if not UNUSUAL.search(word))
            words, keys = _plainest_first(_listed(usual, GERMAN)), _listed(other, ENGLISH)
            if "{pl}" in own and not (
                i and "{pl}" not in parts[i - 1]
            ):  # as animals and plants are
                alone = tuple(singulars[word] for word in words if word in singulars)
                words, keys = (
                    alone or words,
                    tuple(_singular(key) if alone else key for key in keys),
                )
            elif "{pl}" in own:
                continue
            genders = {w: tags.replace(",", "") for w, tags in GENDERED.findall(own) if w in words}
            gloss = ", ".join(re.findall(r"\(([^()]*)\)", other))
            for key in filter(str.islower, dict.fromkeys(keys)) if words else ():
                found[key].append(Entry(words, kind, keys, gloss, genders))
    if not found:
        raise InputError(f"{path} is no dictionary in Ding's format: `Kran {{m}} :: crane`")
    return found


def _glosses(path: Path) -> dict[str, frozenset[str]]:
    found = defaultdict[str, set[str]](set)
    for line in read_lines(path):
        german, _, english = line.partition(" :: ")
        for own, other in zip(german.split(" | "), english.split(" | "), strict=False):
            keys = _listed(other.lower(), ENGLISH) if "{" in own else ()
            for word in _listed(own, GERMAN) if keys else ():
                found[word].update(keys, (key.split()[-1] for key in keys))
    return {word: frozenset(keys) for word, keys in found.items() if zipf(word, "de")}


def _listed(text: str, pattern: re.Pattern[str]) -> tuple[str, ...]:
    words = (OBJECTS.sub("", word.strip()).strip() for word in NOTES.sub("", text).split(";"))
    return tuple(filter(pattern.fullmatch, words))


def _singular(english: str) -> str:
    return re.sub("(?<=[cs]h)es$|(?<=[sx])es$|(?<!s)s$", "", re.sub("ies$", "y", english))


def _plainest_first(words: tuple[str, ...]) -> tuple[str, ...]:
    """Ding leads with a compound that pins the sense down, as in `Essgabel; Gabel`."""
    heads = [word for word in words[1:] if words[0].lower().endswith(word.lower())]
    return tuple(dict.fromkeys([*heads[:1], *words]))


def _is_plural_of(plural: str, word: str) -> bool:
    """Among the plurals of a line's synonyms."""
    plain = str.maketrans("äöüÄÖÜ", "aouAOU")
    stem = word.translate(plain)[: max(len(word) - 2, 3)]
    return plural.translate(plain).startswith(stem) and len(plural) <= len(word) + 3
