"""Translates a document, or a folder of them into the same tree."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..sheets.filling import CHUNK, Answer, Photo, remarks
from ..sheets.output import publish
from ..support.errors import InputError
from ..translating.records import Request, Result
from .document import Document, Malformed
from .html import read_html
from .markdown import read_markdown
from .passages import Passage
from .pictures import Pictures

LARGEST = 16 * 2**20  # bytes
READERS = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".md", ".markdown"), read_markdown),
}


def read_document(path: Path, languages: tuple[str, str]) -> Document:
    with path.open("rb") as file:
        if len(data := file.read(LARGEST + 1)) > LARGEST:
            raise InputError(f"{path}: over the limit of {LARGEST // 2**20} MiB for a document")
    try:
        return READERS[path.suffix.lower()](data, languages)
    except Malformed as error:
        raise InputError(f"{path}, {error}") from None


def is_document(path: Path) -> bool:
    """In a folder, a link stays a link."""
    return path.suffix.lower() in READERS and path.is_file() and not path.is_symlink()


def tree(folder: Path) -> list[Path]:
    """All that is in it but git's own folder, parents first. Links are not followed."""
    paths = []
    for path in sorted(folder.iterdir()):
        if path.name != ".git":
            paths += [path, *(tree(path) if path.is_dir() and not path.is_symlink() else [])]
    return paths


@dataclass
class Job:
    """One run. Its notes go to standard error."""

    answer: Answer
    languages: tuple[str, str]
    pictures: Pictures
    explain: bool = False
    passages: int = 0
    marked: int = 0

    def translate(self, path: Path) -> bytes:
        document = read_document(path, self.languages)
        passages = sorted(document.passages, key=lambda passage: passage.start)
        photos = [
            self.pictures.find(each.picture, path) if each.picture else Photo() for each in passages
        ]
        results = self._results(passages, photos)
        pairs = zip(passages, results, strict=True)
        data, unfit = document.translated({p: r.translation for p, r in pairs if not r.error})
        for passage, photo, result in zip(passages, photos, results, strict=True):
            address = (passage.picture or "").partition(",")[0][:100]
            notes = [f"translated without {address}, which {photo.fault}"] * bool(photo.fault)
            notes += ["not translated: its markup would not survive"] * (passage in unfit)
            notes += [*remarks(result), *map(str, result.choices * self.explain)]
            if notes:
                line = document.line(passage.start)
                print(f"{path}, line {line}: {'; '.join(notes)}", file=sys.stderr)
                self.marked += 1
        self.passages += len(passages)
        return data

    def write(self, path: Path, output: Path) -> None:
        data = self.translate(path)
        with _drafted(output) as draft:
            draft.write_bytes(data)

    def mirror(self, path: Path, output: Path) -> None:
        """One entry of a folder. What is no document is copied."""
        if is_document(path):
            self.write(path, output)
        elif path.is_symlink():
            if not os.path.lexists(output):
                output.symlink_to(path.readlink())
        elif path.is_dir():
            output.mkdir(exist_ok=True)
        elif path.is_file():
            with _drafted(output) as draft:
                shutil.copy(path, draft)

    def summary(self) -> str:
        seen = self.pictures.seen.values()
        return (
            f"{self.passages} passages, {self.marked} of them marked for review; "
            f"{sum(bool(photo.path) for photo in seen)} of {len(seen)} pictures found"
        )

    def _results(self, passages: Sequence[Passage], photos: Sequence[Photo]) -> list[Result]:
        """What a document repeats is translated once."""
        asked = [(each.text, photo.path) for each, photo in zip(passages, photos, strict=True)]
        distinct, results = list(dict.fromkeys(asked)), []
        requests = [Request(*each, number=number) for number, each in enumerate(distinct, 1)]
        for start in range(0, len(requests), CHUNK):
            results += self.answer(requests[start : start + CHUNK])
        known = dict(zip(distinct, results, strict=True))
        return [known[each] for each in asked]


@contextmanager
def _drafted(output: Path) -> Iterator[Path]:
    draft = output.with_name(f".{os.getpid()}.partial")
    try:
        yield draft
        publish(draft, output)
    finally:
        draft.unlink(missing_ok=True)
