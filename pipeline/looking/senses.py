"""What a source word can mean: from Ding's dictionary, and from the user's glossary."""

import re
import sys
import tarfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_lines, write_bytes

INSTALLED = Path("/usr/share/trans/de-en")  # by Debian's trans-de-en
MAKER, ARCHIVE = "https://ftp.tu-chemnitz.de", "pub/Local/urz/ding/ding-1.9.tar.gz"
SHA256 = "69a6c81fcf785a286c053a352f3201cc8671c72851615c4b707a434309b098e5"

WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# Ding's labels for what is regional, dated, rare or not for print.
UNUSUAL = re.compile(
    r"\[(?:[^\]]*dt\.|Ös\.|Schw\.|Bayr\.|BW|Tirol|Lux\.|ugs\.|slang|vulg\.|pej\.|humor\.|poet\.|"
    r"selten|obs\.|veraltet|veraltend|altertümlich|alt|Kindersprache)\]"
)
NOTES = re.compile(r"\([^()]*\)|\[[^\]]*\]|<[^>]*>|\{[^}]*\}| /[^/]+/")
KINDS = {"noun": r"\{(?:[mfn](?:,[mfn])*|pl)\}", "verb": r"\{v[tir]\}", "adjective": r"\{adj\}"}


class Sense(NamedTuple):
    words: tuple[str, ...]  # synonyms, the usual one first
    kind: str = "noun"


Senses = dict[str, list[Sense]]  # by lower-cased source word


def find_ding(setting: str, languages: tuple[str, str]) -> Path | None:
    """The dictionary's file, if there is one for these languages."""
    if setting not in ("auto", "none"):
        if languages != ("en", "de"):
            raise InputError("look.dictionary serves English to German only; use look.glossary")
        return Path(setting)
    if setting == "none" or languages != ("en", "de"):
        return None
    if INSTALLED.is_file():
        return INSTALLED
    try:
        archive = fetch(ARCHIVE, SHA256, "Install trans-de-en, or name Ding's de-en.txt", MAKER)
    except InputError as error:
        print(f"note: {error}", file=sys.stderr)
        return None
    if not (path := archive.with_name("de-en.txt")).is_file():
        with tarfile.open(archive) as files:
            member = files.extractfile("ding-1.9/de-en.txt")
            assert member, "the checksum vouches for it"
            write_bytes(path, member.read())
    return path


@cache
def read_ding(path: Path) -> Senses:
    """English to German. A line is `German | more :: English | more`, with synonyms between `;`."""
    senses: Senses = defaultdict(list)
    singulars, plurals = set[str](), list[tuple[str, tuple[str, ...]]]()
    for line in read_lines(path):
        german, _, english = line.partition(" :: ")
        for own, other in zip(german.split(" | "), english.split(" | "), strict=False):
            if not (keys := _single_words(other.replace("to ", ""))):
                continue
            kind = next((kind for kind, tag in KINDS.items() if re.search(tag, own)), None)
            kind = kind or ("noun" if own[:1].isupper() and "{" in german else None)
            usual = "; ".join(word for word in own.split("; ") if not UNUSUAL.search(word))
            if not (kind and (words := _single_words(usual))):
                continue
            singulars.update(() if "{pl}" in own else words)
            for key in filter(str.islower, keys):
                senses[key].append(Sense(words, kind))
                plurals += [(key, words)] * ("{pl}" in own and key.endswith("s"))
    if not senses:
        raise InputError(f"{path} is no dictionary in Ding's format: `Kran {{m}} :: crane`")
    for key, words in plurals:  # animals and plants are often listed in the plural alone
        stems = (word.removesuffix(end) for word in words for end in ("e", "n", "en", "er", "s"))
        if key[:-1] in senses and (
            found := tuple(dict.fromkeys(s for s in stems if s in singulars))
        ):
            known = {word for sense in senses[key[:-1]] for word in sense.words}
            senses[key[:-1]] += [Sense(found[:1])] * known.isdisjoint(found)
    return dict(senses)


def read_glossary(path: Path) -> Senses:
    """Lines such as `crane: Kran; Kranich, Reiher`. Commas separate the synonyms of one sense."""
    senses: Senses = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        if not line:
            continue
        key, _, cells = line.partition(":")
        found = [Sense(tuple(map(str.strip, cell.split(",")))) for cell in cells.split(";")]
        words = [key.strip(), *(word for sense in found for word in sense.words)]
        if not all(map(WORD.fullmatch, words)):
            raise InputError(
                f"{path}, line {number}: expected single words, as in `crane: Kran; Kranich`"
            )
        senses[words[0].lower()] += found
    return dict(senses)


def _single_words(text: str) -> tuple[str, ...]:
    words = (word.strip() for word in NOTES.sub("", text).split(";"))
    return tuple(filter(WORD.fullmatch, words))
