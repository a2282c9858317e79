"""Where each split's images are looked for, and how a change to them is noticed."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..config.schema import Corpus
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..support.files import read_lines
from ..vision.finding import SUFFIXES, files_in, outside_photos, photo_files
from ..vision.inventory import Inventory, checksum
from ..vision.ready_made import ready_made_files
from ..vision.store import WHERE_TO_GET
from .album import Album
from .checks import some_names
from .split import IMAGE_LIST_FILE, Split, image_name
from .table import image_names


def take_inventory(splits: Mapping[str, Split], album: Album, corpus: Corpus) -> Inventory:
    """Of photos or of ready-made features, which are never mixed."""
    lists = {name: split.images for name, split in splits.items()}
    if not any(name in album.common for names in lists.values() for name in names):
        for files in map(ready_made_files, corpus.image_folders):
            if files.keys() & lists.keys():
                return Inventory.of(lists, {}, files)
    photos: dict[str, Path] = {}
    for split in splits.values():
        for name, path in album.files(split).items():
            if (other := photos.setdefault(name, path)) != path and checksum(other) != checksum(
                path
            ):
                raise InputError(
                    f"two test sets name {name}, which is both {path} and {other}; "
                    "rename one, and its entry"
                )
    return Inventory.of(lists, photos, {})


def require_images(system: str, train: Split, found: Sequence[bool], folder: Path) -> None:
    if not any(train.images):
        raise InputError(
            f"{system} needs images, and no training pair names one. List them in train.images, "
            "or in a table's column (corpus.columns.image), or train without: systems: [nmt]."
        )
    if not any(found):
        raise InputError(
            f"{system} needs images, and {folder} has none of those that the training pairs name, "
            f"such as {some_names(train)}. {WHERE_TO_GET}"
        )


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
