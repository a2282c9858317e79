"""The user's own corpus: SPLIT.LANG, and optionally SPLIT.images, mono.LANG and mono.images."""

from pathlib import Path

from ..config.schema import Params
from ..support.errors import InputError
from .aligned import plain_or_gzip, read_aligned
from .split import Split


def check(params: Params) -> None:
    corpus, folder = params.corpus, Path(params.corpus.path)
    for split in ("train", "val", *corpus.tests):
        for language in (corpus.source, corpus.target):
            if not plain_or_gzip(folder / f"{split}.{language}"):
                saved_as = next(iter(sorted(folder.glob(f"{split}.{language}.*"))), None)
                hint = f"; rename {saved_as.name}" if saved_as else ""
                raise InputError(f"corpus.path: {folder} has no {split}.{language}{hint}")
    if params.backtranslates and not plain_or_gzip(folder / f"mono.{corpus.target}"):
        raise InputError(
            f"corpus.path: {folder} has no mono.{corpus.target} to back-translate; "
            "add it, or set pretrain.epochs to 0"
        )


def read(params: Params) -> dict[str, Split]:
    corpus, splits = params.corpus, {}
    for name in ("train", "val", "mono", *corpus.tests):
        source, target, images = (
            plain_or_gzip(Path(corpus.path) / f"{name}.{suffix}")
            for suffix in (corpus.source, corpus.target, "images")
        )
        if target:
            splits[name] = read_aligned(name, None if name == "mono" else source, target, images)
    return splits
