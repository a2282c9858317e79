"""A corpus's photos: the file that each name means, and which names mean the same photo."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from ..config.schema import Corpus
from ..vision.finding import SUFFIXES, find_among, find_photos, loose_name
from ..vision.inventory import checksum
from .split import Split

COCO_ID = re.compile(r"000000\d{6}")


def folders_of(corpus: Corpus, embedded: Path) -> list[list[Path]]:
    """In the order of search: the photos that the corpus holds, corpus.images, those beside its tables."""
    beside = corpus.name == "table" and Path(corpus.path).is_dir()
    return [[embedded] * embedded.exists(), corpus.image_folders, [Path(corpus.path)] * beside]


class Album:
    """All names are looked up together, so that no split takes another's photos for moved ones."""

    def __init__(self, splits: Collection[Split] = (), folders: Sequence[list[Path]] = ()) -> None:
        names = defaultdict[Path | None, list[str]](list)
        for split in splits:
            names[split.folder] += split.images
        self._own = {f: find_photos(f, each) if f else {} for f, each in names.items()}
        left = (n for f, each in names.items() for n in each if n not in self._own[f])
        self.common = find_among(folders, left)
        found = (self.common, *self._own.values())
        self._contents = _contents({path for each in found for path in each.values()})

    def files(self, split: Split) -> dict[str, Path]:
        own = self._own.get(split.folder, {})
        found = {name: own.get(name) or self.common.get(name) for name in split.images}
        return {name: path for name, path in found.items() if path}

    def marks(self, split: Split) -> list[frozenset[str]]:
        """For each row. Two rows show one photo if they share a mark; a row without one has none."""
        files = self.files(split)
        marks = {name: self._marks(name, files.get(name)) for name in set(split.images)}
        return [marks[name] for name in split.images]

    def _marks(self, name: str, file: Path | None) -> frozenset[str]:
        """A file's content, or else a name that is no placeholder such as N/A. And COCO's id."""
        loose = loose_name(name)
        marks = set(loose[-1:]) if loose and COCO_ID.fullmatch(loose[-1]) else set()
        if file:
            marks.add(f"content {self._contents[file]}")
        elif re.search(r"\d", name) or PurePosixPath(name).suffix.lower() in SUFFIXES:
            marks.add(f"name {'/'.join(loose)}")
        return frozenset(marks)


def _contents(paths: Collection[Path]) -> dict[Path, str]:
    """Equal for copies alone. A file whose size no other has need not be read."""
    sizes = {path: path.stat().st_size for path in paths}
    counts = Counter(sizes.values())
    return {path: checksum(path) if counts[size] > 1 else str(size) for path, size in sizes.items()}
