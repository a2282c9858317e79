"""The user's own corpus: SPLIT.LANG, and optionally SPLIT.images, mono.LANG and mono.images."""

from pathlib import Path

from ..config.schema import Params
from ..support.errors import InputError
from .mono import REMEDY, needs_own_mono
from .split import Split, held_out_in, read_named, require_sides, split_file


def check(params: Params) -> None:
    corpus, folder = params.corpus, Path(params.corpus.path)
    for name in ("train", "val", *corpus.tests):
        require_sides("corpus.path", folder, name, corpus)
    if needs_own_mono(params) and not split_file(folder, "mono", corpus.target):
        raise InputError(
            f"corpus.path: {folder} has no mono.{corpus.target} to back-translate; add it, {REMEDY}"
        )


def read(params: Params, photos: Path) -> dict[str, Split]:
    corpus, names = params.corpus, ["train", "val", "mono", *params.corpus.tests]
    names += held_out_in(Path(corpus.path), corpus, names)
    splits = {name: read_named(Path(corpus.path), name, corpus) for name in names}
    return {name: split for name, split in splits.items() if split is not None}
