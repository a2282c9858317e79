"""Pairs that are no captions, for the lessons: WMT's news, Tatoeba, and the project's own."""

from pathlib import Path

from ..support.download import fetch
from ..support.files import read_lines
from ..text.characters import visible
from .split import Split, joined

COMMIT = "ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180"
SHA256 = dict(map(str.split, read_lines(Path(__file__).with_suffix(".sha256"))))
CODES = {"en": "eng", "de": "deu", "fr": "fra"}  # in the order of the written file's columns
WRITTEN = Path(__file__).with_suffix(".tsv")
KINDS = ("news", "everyday", "written")


def read_general(kind: str, languages: tuple[str, str]) -> Split:
    """Empty for languages that there is none of this kind for."""
    if not set(languages) <= CODES.keys() or (kind != "written" and "en" not in languages):
        return joined()
    if kind == "written":
        rows = [line.split("\t") for line in WRITTEN.read_text("utf-8").splitlines()]
        return _split(*([row[list(CODES).index(each)] for row in rows] for each in languages))
    codes = [CODES[language] for language in languages]
    if kind == "news":
        pair = "-".join(sorted(codes, key=lambda code: code != "eng"))
        stems = [f"testsets/{pair}/newstest{year}" for year in range(2009, 2015)]
    else:
        folder = f"datasets/helsinki_nlp/tatoeba/testsets/{'-'.join(sorted(codes))}"
        stems = [f"{folder}/tatoeba-test-v2021-08-07"]
    return joined(*(_split(*(_lines(f"{stem}.{code}") for code in codes)) for stem in stems))


def _lines(name: str) -> list[str]:
    advice = "Clone github.com/Helsinki-NLP/OPUS-MT-testsets into the folder VMMT_DATA."
    return read_lines(fetch(f"Helsinki-NLP/OPUS-MT-testsets/{COMMIT}/{name}", SHA256[name], advice))


def _split(sources: list[str], targets: list[str]) -> Split:
    return Split([*map(visible, sources)], [*map(visible, targets)], [""] * len(targets))
