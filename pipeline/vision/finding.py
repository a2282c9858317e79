"""Finding the file that a corpus means by an image's name."""

import filecmp
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..support.errors import InputError

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
}
QUOTES = "\"'“”„‘’«»"  # noqa: RUF001
COCO_2014 = re.compile(r"^coco_[a-z]+\d{4}_")  # in lower case; COCO's later names lack it

EMPTY: tuple[str, list[str], list[str]] = "", [], []  # what os.walk leaves out for no folder

Parts = tuple[str, ...]


def files_in(
    folder: Path, suffixes: Container[str], _within: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """At any depth and through links, in a fixed order. Hidden files and folders are left out."""
    real = folder.resolve()
    if any(inner.is_relative_to(real) for inner in _within):  # a link that leads back up
        return
    _, folders, files = next(os.walk(folder), EMPTY)
    paths = (folder / name for name in sorted(files) if not name.startswith("."))
    yield from (path for path in paths if path.suffix.lower() in suffixes)
    for name in sorted(folders):
        if not name.startswith("."):
            yield from files_in(folder / name, suffixes, (*_within, real))


def photo_files(folder: Path) -> Iterator[Path]:
    return files_in(folder, SUFFIXES)


def find_photos(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """The file for each name that has one. The folder is searched only for inexact names."""
    return find_among([[folder]], names)


def find_among(groups: Sequence[Sequence[Path]], names: Iterable[str]) -> dict[str, Path]:
    """The first group of folders that has a name supplies it. Within a group, all must agree."""
    everywhere = cache(lambda folder: _Index(folder, photo_files(folder)))
    only_in = cache(lambda parent: _Index(parent, _listing(parent)))

    def listed(folder: Path, name: str) -> Path | None:
        plain = _plain(name)
        for path in (folder / name, folder / plain):
            if _is_file(path):
                return path
        if _leads_out(plain) and os.path.isdir(path.parent):  # noqa: PTH112
            return only_in(path.parent).find(path.name)
        return everywhere(folder).find(plain)

    def moved(folder: Path, name: str) -> Path | None:
        return everywhere(folder).find(_plain(name), moved=True)

    def each(find: Callable[[Path, str], Path | None]) -> dict[str, Path]:
        found = {}
        for name in wanted:
            for folders in groups:
                if path := _agreed(name, [p for folder in folders if (p := find(folder, name))]):
                    found[name] = path
                    break
        return found

    wanted = dict.fromkeys(filter(None, names))
    return each(listed) or (_if_moved(each(moved)) if len(wanted) > 1 else {})


def loose_name(name: str) -> Parts:
    """What the spellings of one path have in common."""
    return _key(parts) if (parts := Path(_plain(name)).parts) else ()


def outside_photos(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """The files that `find_photos` may choose from beyond `folder`."""
    paths = {folder / plain for plain in map(_plain, set(names)) if _leads_out(plain)}
    yield from filter(_is_file, paths)
    for parent in filter(os.path.isdir, {path.parent for path in paths}):
        yield from _listing(parent)


def _leads_out(name: str) -> bool:
    return Path(name).is_absolute() or ".." in Path(name).parts


def _if_moved(found: dict[str, Path]) -> dict[str, Path]:
    """For a list of which no name fits: `images/1.jpg`, `images/2.jpg` for a folder of 1.jpg, 2.jpg.

    One such match may be a namesake, and so may a file that two names lead to.
    """
    if not 1 < len(found) == len(set(found.values())):
        return {}
    name, path = next(iter(found.items()))
    print(
        f"note: the listed folders are not there; taking {name} as {path}, and so on",
        file=sys.stderr,
    )
    return found


def _agreed(name: str, matches: Sequence[Path]) -> Path | None:
    for first, other in pairwise(matches):
        if not (first.samefile(other) or filecmp.cmp(first, other, shallow=False)):
            advice = (
                "spell it exactly"
                if first.parent == other.parent
                else "name its folder too, and give a folder that holds both"
            )
            raise InputError(f"the image {name} could be {first} or {other}; {advice}")
    return matches[0] if matches else None


class _Index:
    """Photos by each ending of their path, without regard to case, spacing or the kind of file."""

    def __init__(self, folder: Path, paths: Iterable[Path]) -> None:
        self.whole: dict[Parts, list[Path]] = defaultdict(list)
        self.ending: dict[Parts, list[Path]] = defaultdict(list)
        for path in paths:
            parts = _key(path.parts[len(folder.parts) :])
            self.whole[parts].append(path)
            for start in range(len(parts)):
                self.ending[parts[start:]].append(path)
        self.name = _folded(folder.absolute().name)
        self.subfolders = set(map(_folded, next(os.walk(folder), EMPTY)[1]))

    def find(self, name: str, moved: bool = False) -> Path | None:
        wanted = Path(name)
        matches = self._matches(_key(wanted.parts), moved) if wanted.name else []
        same_kind = [path for path in matches if _folded(path.name) == _folded(wanted.name)]
        return _agreed(name, same_kind or matches)

    def _matches(self, parts: Parts, moved: bool) -> list[Path]:
        if len(parts) > 1 and parts[0] in self.subfolders:  # a namesake outside it is another photo
            return self.whole.get(parts, [])
        if matches := self.whole.get(parts) or self.ending.get(parts):
            return matches
        for start, dropped in enumerate(parts[:-1], 1):
            if (moved or dropped == self.name) and (matches := self.whole.get(parts[start:])):
                return matches
            if dropped in self.subfolders:
                break
        return []


def _plain(name: str) -> str:
    """A path without quotes and with forward slashes, or a URL's last part."""
    name = name.strip().strip(QUOTES).strip().replace("\\", "/")
    if not re.match(r"\w\w+://[^\[\]/]*/", name):
        return name
    url = urlsplit(name)
    return unquote(url.path if url.scheme == "file" else url.path.rpartition("/")[2])


def _key(parts: Parts) -> Parts:
    *folders, name = map(_folded, parts)
    name = COCO_2014.sub("", name)
    stem, dot, suffix = name.rpartition(".")
    return (*folders, stem.strip() if dot + suffix in SUFFIXES else name)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lower().split())


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path's own raises on a name that is too long)
