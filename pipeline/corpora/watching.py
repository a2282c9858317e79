"""The images that DVC does not see change: in corpus.images, behind links, or named by their path."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..config.corpus import Corpus
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..support.files import read_lines
from ..vision.finding import SUFFIXES, files_in, outside_photos, photo_files
from .aligned import IMAGE_LIST_FILE, image_name
from .table import image_names


def unwatched_state(corpus: Corpus) -> str:
    """It changes when such a photo is added, replaced or removed, and is "" if there is none."""
    paths = {*_behind_links(Path(corpus.extra_tests)), *_behind_links(Path(corpus.path))}
    paths.update(*(files_in(folder, {*SUFFIXES, ".npy"}) for folder in corpus.image_folders))
    with suppress(InputError, OSError):  # the corpus stage says what is wrong
        names = list(_names(corpus))
        paths.update(*(outside_photos(folder, names) for folder in corpus.image_folders))
    states = [
        (str(path), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path in sorted(paths)
        if path.exists()
    ]
    return hashlib.sha256(ascii(states).encode()).hexdigest() if states else ""


def _behind_links(folder: Path) -> Iterator[Path]:
    files = list(photo_files(folder))
    parents = {parent: parent.resolve() for parent in {path.parent for path in files}}
    home = folder.resolve()
    for path in files:
        if path.is_symlink() or not parents[path.parent].is_relative_to(home):
            yield path


def _names(corpus: Corpus) -> Iterator[str]:
    if corpus.name == "table":
        yield from image_names(corpus)
    for folder in {corpus.extra_tests, corpus.path if corpus.name == "folder" else NO_PATH}:
        for path in Path(folder).iterdir():
            if IMAGE_LIST_FILE.search(path.name) and path.is_file():
                yield from map(image_name, read_lines(path))
