"""What an English word can mean in German, by Ding."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..support.errors import InputError
from ..support.files import read_lines
from .lemmas import lemma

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
        stems = (lemma(word, "de") for word in words)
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


def _single_words(text: str) -> tuple[str, ...]:
    words = (word.strip() for word in NOTES.sub("", text).split(";"))
    return tuple(filter(WORD.fullmatch, words))
