"""Multi30k (Elliott et al. 2016, 2017), from a local clone or the pinned upstream commit."""

from itertools import chain
from pathlib import Path

from ..config.schema import Corpus, Params
from ..config.types import NO_PATH
from ..support.download import fetch
from ..support.errors import InputError, suggestion
from ..support.files import read_lines
from .mono import REMEDY, needs_own_mono
from .split import Split, joined, plain_or_gzip, read_aligned

COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
SHA256 = dict(map(str.split, read_lines(Path(__file__).with_suffix(".sha256"))))
# As torchtext published them. Its sums for the English and German files match this commit's.
MD5 = {
    "train.fr": "6cb767741dcad3931f966fefbc05203f",
    "val.fr": "93fc564584b7e5ba410c761ea5a1c682",
    "test_2016_flickr.fr": "08dc7cd4a662f31718412de95ca9bfe3",
    "test_2017_flickr.fr": "cb09af7d2b501f9112f2d6a59fa1360d",
    "test_2017_mscoco.fr": "4995d10954a804d3cdfd907b9fd093e8",
    "train.cs": "d9a5fc268917725a2b0efce3a0cc8607",
    "val.cs": "83cdc082f646b769095615384cf5c0ca",
    "test_2016_flickr.cs": "3104872229daa1bef3b401d44dd2220b",
    "test_2018_flickr.en": "a152878809942757a55ce087073486b8",
}
CHECKSUMS = SHA256 | {f"data/task1/raw/{name}.gz": f"md5:{md5}" for name, md5 in MD5.items()}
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
Files = tuple[str, str, str]  # of sources, targets and images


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
    if needs_own_mono(params) and corpus.target not in MONOLINGUAL:
        raise InputError(
            f"Multi30k has no monolingual captions in {corpus.target} to back-translate; {REMEDY}"
        )
    if corpus.path != NO_PATH:
        parts = [*_files(corpus).values(), _captions(corpus.source) * params.distils]
        for name in chain.from_iterable(chain.from_iterable(parts)):
            if name:
                _locate(corpus, name)


def read(params: Params, photos: Path) -> dict[str, Split]:
    corpus = params.corpus
    return {name: _read(corpus, name, parts) for name, parts in _files(corpus).items()}


def source_captions(params: Params) -> Split:
    return _read(params.corpus, "mono", _captions(params.corpus.source))


def _read(corpus: Corpus, name: str, parts: list[Files]) -> Split:
    scored = name in ("val", *corpus.tests)

    def part(source: str, target: str, images: str) -> Split:
        paths = _locate(corpus, target), _locate(corpus, images)
        return read_aligned(name, _locate(corpus, source) if source else None, *paths, scored)

    return joined(*(part(*files) for files in parts))


def _files(corpus: Corpus) -> dict[str, list[Files]]:
    files = {
        name: [
            (
                f"data/task1/raw/{name}.{corpus.source}.gz",
                f"data/task1/raw/{name}.{corpus.target}.gz",
                f"data/task1/image_splits/{name}.txt",
            )
        ]
        for name in LANGUAGES
    }
    for name in files.keys() - {"train", "val", *corpus.tests}:  # held out, where they can be had
        if not all(_is_there(corpus, file) for file in files[name][0]):
            del files[name]
    if captions := _captions(corpus.target):
        files["mono"] = captions
    return files


def _captions(language: str) -> list[Files]:
    """Of train only: task 2's val and test hold the test sentences."""
    images = "data/task2/image_splits/train_images.txt"
    numbers = range(1, 6) if language in MONOLINGUAL else ()
    return [("", f"data/task2/raw/train.{i}.{language}.gz", images) for i in numbers]


def _is_there(corpus: Corpus, name: str) -> bool:
    if corpus.path == NO_PATH:
        return name in CHECKSUMS
    return bool(plain_or_gzip(Path(corpus.path) / name.removesuffix(".gz")))


def _locate(corpus: Corpus, name: str) -> Path:
    if corpus.path == NO_PATH:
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
