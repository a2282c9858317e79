"""Other languages' words for WordNet's senses, from the Open Multilingual Wordnet."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_text
from .shelf import shelved

FOLDER = "omwn/omw-data/f75be19ec590da12a7a5665e361690b5badb7a25/wns"
# From Wiktionary (CC BY-SA), and WOLF (CeCILL-C), which a program made and which is less sure.
FILES = {
    "de": {
        "wikt/wn-wikt-deu.tab": "88df94afe560db68126f117232678502a08f27a4edcf8ff5bf0793bf013ad2df"
    },
    "cs": {
        "wikt/wn-wikt-ces.tab": "116e3a26225e3b925ec99e4fa73df3f6e1e018f10b7d722f75c691df67e5ef18"
    },
    "fr": {
        "wikt/wn-wikt-fra.tab": "c49931c4a84c56ecf974ff68a6b245b373176b8517acc5bdb58db8eceb4debd0",
        "fra/wn-data-fra.tab": "6effab15723bbb482f2922d42eb1db37c8586984ce7735ebfe0a096000b69f86",
    },
}


def wordnets(language: str) -> list[Mapping[str, list[str]]]:
    """Each gives the words for a synset's name. The surest comes first."""
    advice = "Clone github.com/omwn/omw-data into the folder VMMT_DATA."
    try:
        files = FILES.get(language, {}).items()
        return [shelved(_read, fetch(f"{FOLDER}/{name}", sha256, advice)) for name, sha256 in files]
    except InputError as error:
        print(f"note: {error}", file=sys.stderr)
        return []


def _read(path: Path) -> dict[str, list[str]]:
    words = defaultdict(list)
    for name, kind, word, *_ in (
        line.split("\t") for line in read_text(path).splitlines() if line.count("\t") > 1
    ):
        if kind.endswith("lemma"):
            words[name.replace("-s", "-a")].append(word.strip().replace("’", "'"))
    return words
