"""Accuracy on the words of Multi30k's German test sets that an image could decide.

The keys for colours and people are Li et al.'s (2022), and those for ambiguous words are Lala and
Specia's (2018).
"""

import html
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_lines

Items = list[list[str]]  # of one sentence: for each word that is asked for, its accepted forms

PROBES = ("colours", "people", "mlt")
SPLITS = {  # each split's name in the two sets of keys
    "test_2016_flickr": ("2016", "test2016"),
    "test_2017_flickr": ("2017", "test2017flickr"),
    "test_2017_mscoco": ("coco", "test2017mscoco"),
}
REPOSITORIES = {
    "fairseq_mmt": "libeineu/fairseq_mmt/c12e6174be861744a52189c230089e3e38d89129",
    "mlt": "sheffieldnlp/mlt/2e4143cf3725299699e321c1df8bb80f1986733d",
}
CHECKSUMS = {
    "fairseq_mmt/accurary/en2de/2016/relaxed.color": (
        "9e1a2f5178f23454fc0e634b0a5d4700a43e0992e701400016d7d71a1e314522"
    ),
    "fairseq_mmt/accurary/en2de/2016/relaxed.people": (
        "06ddcbde18b1d96fdd85df17bb0b035541ff8f80432e22dfe4b1e1603750f893"
    ),
    "fairseq_mmt/accurary/en2de/2016/restrict.color": (
        "fb950102e22d8e352b9712405fd010d0a040b5f9cb70bf3e989aef2a86c81279"
    ),
    "fairseq_mmt/accurary/en2de/2016/restrict.people": (
        "c072b7da3c1b08bcbb045a20a29788baad97bfb7fc281f078a1a8f8ca57aec2b"
    ),
    "fairseq_mmt/accurary/en2de/2017/relaxed.color": (
        "58187ca4ad95aba32b523e32f0894c414cd25391cf06545c736c75c65c948e8f"
    ),
    "fairseq_mmt/accurary/en2de/2017/relaxed.people": (
        "3a1446e9bc981d5638c5c15cd2f2ded7ead17959aebe7975c3f39ad5866e1a68"
    ),
    "fairseq_mmt/accurary/en2de/2017/restrict.color": (
        "946029204dd52b279ff11eb7d2dce77301877c4f30240d553d9a44b7d6bea63c"
    ),
    "fairseq_mmt/accurary/en2de/2017/restrict.people": (
        "1ad19e7a3141ffeaf1ee0d77b495073a225311006d6a939b95b50a85b6bfd464"
    ),
    "fairseq_mmt/accurary/en2de/coco/relaxed.color": (
        "dfccd8ab764c59df09bfb26f464ddfe1afb540403cbc0ae29a7509819de63b91"
    ),
    "fairseq_mmt/accurary/en2de/coco/relaxed.people": (
        "2c23ccc4cfd2b7dc6e1a9cd4680e089b6a518eaff13e8f6a9e043a2ec81d593c"
    ),
    "fairseq_mmt/accurary/en2de/coco/restrict.color": (
        "a6705a37d34e28001d9f24f206234ce68a3633eb8071c72385d14cec9b1a8c1b"
    ),
    "fairseq_mmt/accurary/en2de/coco/restrict.people": (
        "cca4ae4ca9780eb8797f859eabb469236f8f904a03679df3886fbe088fbd0e98"
    ),
    "mlt/test_sets/ende_test2016.txt": (
        "1c91077e90e4fa1bfa391ff36b380d2061e6a5adcf3ca35873d9a68fe4912413"
    ),
    "mlt/test_sets/ende_test2017flickr.txt": (
        "3b71fbc5d6ba96a52d55566238fb3ac2ccac0829d9e8feacc6dd77cdaca57c95"
    ),
    "mlt/test_sets/ende_test2017mscoco.txt": (
        "0a0468eb59af834e6aa4fd347c5260b1deceeb2eec9d6bd266dedb6799fd12ca"
    ),
}
COLOUR = re.compile(
    r"\b(?:hell|dunkel|knall|neon|tief)?"
    r"(blau|braun|gelb|gold|grau|grün|lila|orange|pink|rosa|rot|schwarz|silber|violett|weiß)"
    r"(?:farben|farbig|e?n)?(?:e?[mnrs]|e)?\b"
)


def key_files(metric: str, split: str, folder: Path | None) -> dict[str, Path]:
    """The key of each of a metric's scores: from `folder` or its probes/, or else downloaded."""
    year, name = SPLITS[split]
    if metric == "mlt":
        return {"mlt": _find(f"mlt/test_sets/ende_{name}.txt", folder)}
    kind = "color" if metric == "colours" else metric
    return {
        f"{metric}_{ours}": _find(f"fairseq_mmt/accurary/en2de/{year}/{theirs}.{kind}", folder)
        for ours, theirs in (("strict", "restrict"), ("relaxed", "relaxed"))
    }


def _find(name: str, folder: Path | None) -> Path:
    copies = (folder / name, folder / "probes" / name) if folder else ()
    repository, _, inside = name.partition("/")
    advice = f"Put it at {name} in the folder named by evaluate.resources or --probes."
    return fetch(f"{REPOSITORIES[repository]}/{inside}", CHECKSUMS[name], advice, copies)


def word_items(path: Path, sentences: int) -> list[Items]:
    """A line for each sentence: -1, or items such as `rot` or `rot/rote/`."""
    lines = "\n".join(read_lines(path)).rstrip().split("\n")
    if len(lines) != sentences:
        raise InputError(f"{path} is a key for {len(lines)} sentences, and there are {sentences}")
    return [[item.strip("/").split("/") for item in line.split() if item != "-1"] for line in lines]


def words_right(hypothesis: str, items: Items) -> tuple[int, int]:
    """Each word serves one item. The item `-`, a word that the reference left out, is a gift."""
    words, right = Counter(hypothesis.replace("-", " ").split()), 0
    for forms in items:
        found = next((form for form in forms if words[form] > 0), None)
        right += found is not None or forms == ["-"]
        if found:
            words[found] -= 1
    return right, len(items)


def ambiguous_items(path: Path, references: list[str]) -> list[Items]:
    """Rows of `word | translation | English | German | image`, in the order of the references."""
    rows = [line.split(" | ") for line in read_lines(path) if line]
    if not rows or any(len(row) != 5 for row in rows):
        raise InputError(f"{path}: each line must have five fields with | between them")
    items: list[Items] = [[] for _ in references]
    remaining = enumerate(map(_letters, references))
    for (german, image), group in groupby(rows, lambda row: row[3:]):
        wanted = _letters(german)
        line = next((i for i, reference in remaining if reference == wanted), None)
        if line is None:
            raise InputError(f"{path}: its sentence for {image} is not among the references")
        items[line] = [[row[1]] for row in group]
    return items


def _letters(line: str) -> str:
    return re.sub(r"\W", "", html.unescape(line).lower())


def tokens_right(hypothesis: str, items: Items) -> tuple[int, int]:
    tokens = hypothesis.split()
    return sum(form in tokens for (form,) in items), len(items)


def stems_right(hypothesis: str, reference: str) -> tuple[int, int]:
    """For German without a key: the reference's colours, in any shade and with any ending."""
    ours, wanted = (Counter(COLOUR.findall(line)) for line in (hypothesis, reference))
    return (ours & wanted).total(), wanted.total()
