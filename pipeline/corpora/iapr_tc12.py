"""IAPR TC-12 (Grubinger et al. 2006), from the unpacked archive: each image's first description."""

import html
import random
import re
from pathlib import Path

from ..config.schema import Params
from ..support.errors import InputError
from ..text.characters import visible
from .mono import REMEDY, needs_own_mono
from .split import Split

LANGUAGES = {"en": "eng", "de": "ger"}
HELD_OUT = 0.1  # for test, as in Elliott et al.; and as much of the rest for validation


def check(params: Params) -> None:
    corpus = params.corpus
    if {corpus.source, corpus.target} != set(LANGUAGES):
        raise InputError("corpus.source and corpus.target: IAPR TC-12 has en and de only")
    if set(corpus.tests) - {"test"}:
        raise InputError("corpus.tests: IAPR TC-12's only test split is test")
    if needs_own_mono(params):
        raise InputError(f"IAPR TC-12 has no monolingual captions; {REMEDY}")
    for code in LANGUAGES.values():
        if not (Path(corpus.path) / f"annotations_complete_{code}").is_dir():
            raise InputError(
                f"corpus.path: {corpus.path} has no annotations_complete_{code}/; "
                "unpack the IAPR TC-12 archive there"
            )


def first_description(record: Path) -> str:
    """Records are Latin-1, and not strict XML."""
    found = re.search(r"<DESCRIPTION>(.*?)</DESCRIPTION>", record.read_text("latin-1"), re.DOTALL)
    return visible(html.unescape(found[1]).split(";")[0]) if found else ""


def read(params: Params, photos: Path) -> dict[str, Split]:
    corpus = params.corpus
    source, target = (
        {
            f"{record.parent.name}/{record.stem}.jpg": first_description(record)
            for record in Path(corpus.path).glob(f"annotations_complete_{code}/*/*.{code}")
        }
        for code in (LANGUAGES[corpus.source], LANGUAGES[corpus.target])
    )
    images = sorted(name for name in source if source[name] and target.get(name))
    print(f"{len(images)} of {len(source | target)} records are described in both languages")
    if len(images) < 3:
        raise InputError(f"corpus.path: {corpus.path} has too few records to split three ways")
    random.Random(corpus.seed).shuffle(images)
    test = max(1, round(HELD_OUT * len(images)))
    val = max(1, round(HELD_OUT * (len(images) - test)))
    parts = {"test": images[:test], "val": images[test : test + val], "train": images[test + val :]}
    return {
        name: Split([source[i] for i in part], [target[i] for i in part], part)
        for name, part in parts.items()
    }
