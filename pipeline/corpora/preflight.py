"""The quick checks of the corpus settings, for the first stage."""

from pathlib import Path

from ..config.runs import needing_images
from ..config.schema import Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..text.moses import languages
from ..vision.finding import photo_files
from ..vision.ready_made import ready_made_files
from ..vision.store import WHERE_TO_GET
from .aligned import require_sides
from .extra import extra_tests, without_extras
from .readers import reader_of
from .sources import check_sources


def check(params: Params) -> None:
    corpus = params.corpus
    if not (corpus.name == "table" and Path(corpus.path).is_file()):
        _require_folder("corpus.path", corpus.path, corpus.name == "table")
    for folder in corpus.image_folders:
        _require_folder("corpus.images", str(folder))
    _require_folder("corpus.extra_tests", corpus.extra_tests)
    if corpus.mono != NO_PATH and not Path(corpus.mono).is_file():
        raise InputError(f"corpus.mono: {corpus.mono} is not a file")
    for key, language in zip(("corpus.source", "corpus.target"), corpus.languages, strict=True):
        if corpus.tokenizer == "moses" and language not in languages():
            raise InputError(
                f"{key}: the tokeniser does not know {language}; set corpus.tokenizer to "
                f"sentencepiece, which takes any language, or choose from {', '.join(languages())}"
            )
    _check_files(params)
    check_sources(params)
    systems, images = needing_images(params), corpus.image_folders
    # The sample draws its pictures, and a table may hold them.
    looked_for = systems and corpus.name not in ("sample", "table")
    if looked_for and not any(any(photo_files(f)) or ready_made_files(f) for f in images):
        raise InputError(f"{systems[0]} needs images, and {images[0]} has none. {WHERE_TO_GET}")


def _check_files(params: Params) -> None:
    corpus, extra = params.corpus, extra_tests(params.corpus)
    for name in extra:
        require_sides("corpus.extra_tests", Path(corpus.extra_tests), name, corpus)
    try:
        reader_of(corpus).check(without_extras(params))
    except InputError as error:
        if corpus.extra_tests == NO_PATH or extra:
            raise
        raise InputError(
            f"{error}\nNor does corpus.extra_tests supply a test set: {corpus.extra_tests} has no "
            f"NAME.{corpus.source} for a NAME in corpus.tests"
        ) from None


def _require_folder(key: str, path: str, or_file: bool = False) -> None:
    if not Path(path).is_dir():
        hint = "; for a table, use the table preset" if key == "corpus.path" else ""
        raise InputError(
            f"{key}: {path} is not a {'file or ' if or_file else ''}folder"
            + (hint if Path(path).is_file() else "")
        )
    if Path.cwd().is_relative_to(Path(path).resolve()):
        raise InputError(
            f"{key}: {path} holds the workspace itself; give the files a folder of their own"
        )
