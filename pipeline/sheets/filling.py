"""Translates a table's column, in chunks that survive a kill."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..corpora.split import image_name
from ..corpora.tabular import image_in, kind_of, unpack_image
from ..support.errors import InputError
from ..support.progress import progress
from ..support.resume import Resume, digest, read_sealed, write_sealed
from ..translating.records import Request, Result
from ..vision.finding import find_photos
from ..vision.photos import open_photo
from .formats import Sheet
from .output import claimed, publish

if TYPE_CHECKING:
    from ..translator import Translator

CHUNK = 256  # rows

Answer = Callable[[list[Request]], list[Result]]


class Fingerprint(NamedTuple):
    """What a translation depends on besides its row. Work done under another one is discarded."""

    settings: Mapping[str, Any]
    files: Iterable[Path]


class Photo(NamedTuple):
    path: Path | None = None
    fault: str = ""  # why a row that has one is translated without it


def translate_sheet(
    translator: "Translator",
    sheet: Sheet,
    folder: Path,
    output: Path,
    models: Sequence[str],
    options: Mapping[str, Any],
    explain: bool = False,
) -> int:
    """Returns the number of rows to review. `folder` has the photos, and `options` go to `answer`."""
    look = translator.look
    settings = dict(options, look=look.model_dump(), precision=translator.precision, models=models)
    settings["terms"], files = (
        str(translator.glossary.entries),
        map(Path, [*models, look.dictionary]),
    )
    fingerprint = Fingerprint(
        settings | {"languages": translator.languages} | translator.record, files
    )
    answer = partial(translator.answer, advance=lambda done: None, **options)
    return fill(sheet, folder, output, translator.languages[1], answer, fingerprint, explain)


def fill(
    sheet: Sheet,
    folder: Path,
    output: Path,
    name: str,
    answer: Answer,
    fingerprint: Fingerprint,
    explain: bool = False,
) -> int:
    """Writes the table with the columns `name` and review, and counts the rows to review.

    A finished chunk is kept under a hash of its rows' text and photos, so it fits no other rows.
    """
    if output.is_dir():
        raise InputError(f"--output: {output} is a folder; name a file")
    with claimed(output) as work:
        done = Resume(work / "rows", *fingerprint).folder
        photos, added = _photos(sheet, folder, work / "photos"), list[list[str]]()
        for start in progress(range(0, len(sheet.texts), CHUNK), "translating"):
            cells, shown = sheet.texts[start : start + CHUNK], photos[start : start + CHUNK]
            contents = {photo: _content(photo) for photo in set(shown)}
            rows = ascii([start, cells, [contents[photo] for photo in shown]])
            path = done / hashlib.sha256(rows.encode()).hexdigest()
            if not (saved := read_sealed(path)):
                saved = json.dumps(_new_cells(cells, shown, start + 1, answer, explain)).encode()
                write_sealed(path, saved)
            added += json.loads(saved)
        sheet.write(draft := work / f"draft{output.suffix}", [name, "review"], added)
        publish(draft, output)
    return sum(bool(review) for _, review in added)


def _new_cells(
    cells: Sequence[object], photos: Sequence[Photo], first: int, answer: Answer, explain: bool
) -> list[list[str]]:
    checked = {photo: readable(photo) for photo in set(photos)}
    photos, added = [checked[photo] for photo in photos], []
    requests = [
        Request(cell if isinstance(cell, str) else "", photo.path, number=number)
        for number, (cell, photo) in enumerate(zip(cells, photos, strict=True), first)
    ]
    for cell, photo, request, result in zip(cells, photos, requests, answer(requests), strict=True):
        notes = [f"translated without its photo, which {photo.fault}"] * bool(photo.fault)
        if not isinstance(cell, str | None):
            result = replace(result, error=f"it is {kind_of(cell)}, not text")
        for choice in result.choices * explain:
            print(f"row {request.number}: {choice}", file=sys.stderr)
        added.append([result.translation, "; ".join([*notes, *remarks(result)])])
    return added


def remarks(result: Result) -> list[str]:
    """What a reviewer is told of it."""
    changes = (
        f"the {'photo' if each.photo == 'decides' else 'dictionary'} changed {each.old} to {each.new}"
        for each in result.changes
    )
    return [*[f"not translated: {result.error}"] * bool(result.error), *changes, *result.notes]


def _photos(sheet: Sheet, folder: Path, unpacked: Path) -> list[Photo]:
    """Each row's. Those that the table itself holds are written to `unpacked`."""
    wanted: list[Photo | str] = []
    for value in map(image_in, sheet.photos()):
        if isinstance(value, bytes) and value:
            name = unpack_image(value, unpacked)
            wanted.append(Photo(unpacked / name) if name else Photo(fault="cannot be read"))
        elif isinstance(value, str | int):
            wanted.append(image_name(str(value)) or Photo())
        else:
            wanted.append(Photo(fault=f"is {kind_of(value)}, not a name") if value else Photo())
    found = find_photos(folder, (name for name in wanted if isinstance(name, str)))
    named = {name: Photo(path) for name, path in found.items()}
    return [named.get(w, Photo(fault="is missing")) if isinstance(w, str) else w for w in wanted]


def _content(photo: Photo) -> str:
    try:
        return digest([photo.path]) if photo.path else photo.fault
    except OSError:
        return "cannot be read"


def readable(photo: Photo) -> Photo:
    try:
        if photo.path:
            open_photo(photo.path)
    except InputError:
        return Photo(fault="cannot be read")
    return photo
