"""What a source word can mean, by dictionary and glossary, and which of a draft's words are in doubt."""

import re
import sys
import tarfile
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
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
        archive = fetch(
            ARCHIVE, SHA256, "Install trans-de-en, or name Ding's de-en.txt", host=MAKER
        )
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
            words = _plainest_first(words)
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


def _plainest_first(words: tuple[str, ...]) -> tuple[str, ...]:
    """Ding leads with a compound that pins the sense down, as in `Essgabel; Gabel`."""
    heads = [word for word in words[1:] if words[0].lower().endswith(word.lower())]
    return tuple(dict.fromkeys([*heads[:1], *words]))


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


SHORTEST = 3  # letters in a word that is looked up
STEM = 4  # letters that a word must have to be recognised inside a longer one
ENDING = 2  # letters that inflection may add


class Doubt(NamedTuple):
    """A source word, the word that the draft has for it, and its other senses."""

    word: str
    span: tuple[int, int]
    written: str
    rivals: list[str]

    def put(self, line: str, sense: str) -> str:
        """The source with the sense in the word's place. A translator copies and inflects it."""
        return line[: self.span[0]] + sense + line[self.span[1] :]


def doubts(line: str, draft: str, senses: Senses) -> list[Doubt]:
    """Where the draft has none of a word's senses, the nearest noun left over is taken for it."""
    written = list(WORD.finditer(draft))
    words = [word for word in WORD.finditer(line) if len(word[0]) >= SHORTEST]
    known = {word: senses.get(word[0].lower(), []) for word in words}
    found = {
        word: [
            each
            for each in written
            if any(is_form(each[0], one) for sense in own for one in (*sense.words, word[0]))
        ]
        for word, own in known.items()
    }
    taken = {each for matches in found.values() for each in matches}
    spare = [each for each in written[1:] if each not in taken and _is_noun(each[0])]
    result = []
    for word, own in known.items():
        participle = word[0].endswith("ing")  # often written as a clause, and with no noun
        if not (places := found[word] or ([] if participle else spare)):
            continue
        near = word.start() / len(line) * len(draft)
        used = min(places, key=lambda each: abs(each.start() - near))[0]
        same = [sense for sense in own if any(is_form(used, one) for one in sense.words)]
        kinds = {sense.kind for sense in same} or {"noun"}
        synonyms = {one for sense in same for one in sense.words}
        rivals = [s.words[0] for s in own if s.kind in kinds and s.words[0] not in synonyms]
        if rivals:
            result.append(Doubt(word[0], word.span(), used, [*dict.fromkeys(rivals)]))
    return result


def swaps(draft: str, others: Sequence[str]) -> list[tuple[str, str, str]]:
    """The model's own alternatives: (word, other word, translation) where one long word differs."""
    found, words = [], _long_words(draft)
    for other in others:
        theirs = _long_words(other)
        edits = [e for e in SequenceMatcher(None, words, theirs).get_opcodes() if e[0] != "equal"]
        if len(edits) == 1 and edits[0][2] - edits[0][1] == edits[0][4] - edits[0][3] == 1:
            old, new = words[edits[0][1]], theirs[edits[0][3]]
            if not (is_form(old, new) or is_form(new, old)):
                found.append((old, new, other))
    return found


def is_form(written: str, word: str) -> bool:
    """Whether it is the word, perhaps inflected or at the end of a compound."""
    written, word = (
        each.lower().translate(str.maketrans("äöü", "aou")) for each in (written, word)
    )
    stems = [written[: len(written) - n] for n in range(ENDING + 1)]
    return any(stem.endswith(word) if len(word) >= STEM else stem == word for stem in stems)


def _is_noun(word: str) -> bool:
    """In German."""
    return len(word) >= STEM and word[0].isupper()


def _long_words(line: str) -> list[str]:
    return [word for word in WORD.findall(line) if len(word) >= STEM]
