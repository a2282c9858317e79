"""Multi30k (Elliott et al. 2016, 2017), from a local clone or the pinned upstream commit."""

from itertools import chain
from pathlib import Path

from ..config.corpus import Corpus
from ..config.schema import Params
from ..support.download import fetch
from ..support.errors import InputError, suggestion
from ..support.files import read_lines
from ..support.paths import NO_FOLDER
from .aligned import plain_or_gzip, read_aligned
from .split import Split

COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
CHECKSUMS = dict(map(str.split, read_lines(Path(__file__).with_suffix(".sha256"))))
ALL = ("en", "de", "fr", "cs")
LANGUAGES = {
    "train": ALL,
    "val": ALL,
    "test_2016_flickr": ALL,
    "test_2017_flickr": ("en", "de", "fr"),
    "test_2017_mscoco": ("en", "de", "fr"),
    "test_2018_flickr": ALL,
}
MONOLINGUAL = ("en", "de")


def check(params: Params) -> None:
    corpus = params.corpus
    for split in ("train", "val", *corpus.tests):
        if split not in LANGUAGES:
            raise InputError(
                f"corpus.tests: Multi30k has no {split}; {suggestion(split, list(LANGUAGES)[2:])}"
            )
        for language in (corpus.source, corpus.target):
            if language not in LANGUAGES[split]:
                raise InputError(
                    f"Multi30k's {split} has no {language}, only {', '.join(LANGUAGES[split])}"
                )
    if params.backtranslates and corpus.target not in MONOLINGUAL:
        raise InputError(
            f"Multi30k has no monolingual captions in {corpus.target} to back-translate; "
            "set pretrain.epochs to 0"
        )
    if corpus.path != NO_FOLDER:
        for name in chain.from_iterable(chain.from_iterable(_files(corpus).values())):
            if name:
                _locate(corpus, name)


def read(params: Params) -> dict[str, Split]:
    splits = {}
    for name, parts in _files(params.corpus).items():
        whole = Split([], [], [])
        for source, target, images in parts:
            paths = _locate(params.corpus, target), _locate(params.corpus, images)
            part = read_aligned(name, _locate(params.corpus, source) if source else None, *paths)
            whole = Split(
                whole.source + part.source, whole.target + part.target, whole.images + part.images
            )
        splits[name] = whole
    return splits


def _files(corpus: Corpus) -> dict[str, list[tuple[str, str, str]]]:
    """The source, target and image files of each split."""
    files = {
        name: [
            (
                f"data/task1/raw/{name}.{corpus.source}.gz",
                f"data/task1/raw/{name}.{corpus.target}.gz",
                f"data/task1/image_splits/{name}.txt",
            )
        ]
        for name in ("train", "val", *corpus.tests)
    }
    if corpus.target in MONOLINGUAL:  # train only: task 2's val and test hold the test sentences
        images = "data/task2/image_splits/train_images.txt"
        files["mono"] = [
            ("", f"data/task2/raw/train.{i}.{corpus.target}.gz", images) for i in range(1, 6)
        ]
    return files


def _locate(corpus: Corpus, name: str) -> Path:
    if corpus.path == NO_FOLDER:
        return fetch(
            f"multi30k/dataset/{COMMIT}/{name}",
            CHECKSUMS.get(name),
            "Clone github.com/multi30k/dataset and set corpus.path to the clone.",
        )
    if path := plain_or_gzip(Path(corpus.path) / name.removesuffix(".gz")):
        return path
    raise InputError(
        f"corpus.path: {corpus.path} has no {name}; it should be a clone of multi30k/dataset"
    )
