"""The senses of English words, from Princeton's WordNet 3.0, as Debian packages it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .archives import from_debian
from .shelf import shelved

FOLDER = Path("/usr/share/wordnet")
PACKAGE = "w/wordnet/wordnet-base_3.0-37_all.deb"
SHA256 = "61060d960f9ada8fa120872312eccd3ecebfbab8c4579e4f5a74e1cf67620752"
KINDS = {"noun": "noun", "verb": "verb", "adj": "adjective"}
FILES = ["cntlist.rev", *(f"{part}.{kind}" for kind in KINDS for part in ("index", "data"))]
# Debian mended two entries, which moved these offsets by so many bytes from those that others use.
MOVED = {"verb": (range(613_000, 2_423_000), 18), "adj": (range(1_681_400, 10**8), 1)}


class Synset(NamedTuple):
    name: str  # as 02795528-n
    kind: str
    category: int  # the number of its lexicographer's file: 5 is for animals
    words: tuple[str, ...]
    definition: str
    parent: tuple[str, ...]  # the name of what it is a kind of, and then its words
    uses: int  # of the key in this sense, in WordNet's tagged text


def synsets() -> Mapping[str, list[Synset]]:
    """By lower-cased word or phrase, the commonest first within each kind."""
    if not (first := from_debian(FOLDER / FILES[0], PACKAGE, SHA256)):
        return {}
    return shelved(
        _read, first, *filter(None, (from_debian(FOLDER / f, PACKAGE, SHA256) for f in FILES[1:]))
    )


def _read(tagged: Path, *files: Path) -> dict[str, list[Synset]]:
    counts, found = {}, defaultdict(list)
    for key, rank, count in map(str.split, _lines(tagged)):
        word, _, place = key.partition("%")
        counts[word, " nvara"[int(place[0])], int(rank)] = int(count)
    for (part, kind), index, data in zip(KINDS.items(), files[::2], files[1::2], strict=True):
        records = {line[:8]: line.partition(" | ") for line in _lines(data)}
        words = {offset: _words(head.split()) for offset, (head, _, _) in records.items()}
        name = partial(_name, part)
        for word, letter, size, *rest in map(str.split, _lines(index)):
            for number, offset in enumerate(rest[-int(size) :], 1):
                head, _, gloss = records[offset]
                if " @i " in head:  # a person or a place
                    continue
                parent = re.search(r" @ (\d{8})", head)
                found[word.replace("_", " ")].append(
                    Synset(
                        name(offset),
                        kind,
                        int(head[9:11]),
                        words[offset],
                        re.split(r'[;:] *"|; ', gloss)[0].strip(),
                        (name(parent[1]), *words[parent[1]]) if parent else (),
                        counts.get((word, letter, number), 0),
                    )
                )
    return found


def _name(part: str, offset: str) -> str:
    moved, by = MOVED.get(part, (range(0), 0))
    return f"{int(offset) - by * (int(offset) in moved):08}-{part[0]}"


def _words(fields: list[str]) -> tuple[str, ...]:
    words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
    return tuple(word.partition("(")[0].replace("_", " ") for word in words)


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if not line.startswith(" ")]
