"""Translates a table's column, in chunks that survive a kill."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..corpora.checks import languages_of
from ..corpora.split import image_name
from ..corpora.tabular import image_in, kind_of, unpack_image
from ..support.errors import InputError
from ..support.progress import progress
from ..support.resume import Resume, digest, read_sealed, write_sealed
from ..text.characters import MAX_WORDS, is_short
from ..text.meaning import loses_negation, lost_numbers
from ..vision.finding import find_photos
from ..vision.photos import open_photo
from .formats import Sheet
from .output import claimed, publish

if TYPE_CHECKING:
    from ..translator import Translator

CHUNK = 256  # rows
BREAK = re.compile(r"(\r\n|[\r\n])")

# Lines, their photos and the first one's number -> each line's translation, and why to review it.
Answer = Callable[[list[str], list[Path | None], int], list[tuple[str, list[str]]]]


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
    models: Sequence[Path],
    options: Mapping[str, Any],
) -> int:
    """Returns the number of rows to review. `folder` has the photos, and `options` go to `nbest`."""
    run, look = translator.model.run, translator.look
    settings = dict(options, look=look, precision=translator.precision, models=models)
    files = [*models, *(Path(look[key]) for key in ("glossary", "dictionary") if key in look)]
    fingerprint = Fingerprint(settings | {"languages": run.languages}, files)
    answer = partial(_answer, translator, options)
    return fill(sheet, folder, output, run.target, answer, fingerprint)


def _answer(
    translator: "Translator",
    options: Mapping[str, Any],
    lines: list[str],
    photos: list[Path | None],
    first: int,
) -> list[tuple[str, list[str]]]:
    notes: list[list[str]] = [[] for _ in lines]
    for i, line in enumerate(lines):
        if not is_short(line):
            notes[i].append(f"not translated: over the limit of {MAX_WORDS} words")
    lines = ["" if own else line for line, own in zip(lines, notes, strict=True)]
    found = translator.nbest(
        lines,
        photos if any(photos) else None,
        n=1,
        first_line=first,
        advance=lambda done: None,
        explain=lambda line, change: notes[line - first].append(
            f"the photo changed {change.old} to {change.new}"
        ),
        **options,
    )
    return [
        (text, own + concerns(line, text, score, translator.model.run.languages))
        for line, ((text, score),), own in zip(lines, found, notes, strict=True)
    ]


def fill(
    sheet: Sheet, folder: Path, output: Path, name: str, answer: Answer, fingerprint: Fingerprint
) -> int:
    """Writes the table with the columns `name` and review, and counts the rows to review.

    A finished chunk is kept under a hash of its rows' text and photos, so it fits no other rows.
    """
    with claimed(output) as work:
        done = Resume(work / "rows", *fingerprint).folder
        photos, added = _photos(sheet, folder, work / "photos"), list[list[str]]()
        for start in progress(range(0, len(sheet.texts), CHUNK), "translating"):
            cells, shown = sheet.texts[start : start + CHUNK], photos[start : start + CHUNK]
            contents = {photo: _content(photo) for photo in set(shown)}
            rows = ascii([start, cells, [contents[photo] for photo in shown]])
            path = done / hashlib.sha256(rows.encode()).hexdigest()
            if not (saved := read_sealed(path)):
                saved = json.dumps(_new_cells(cells, shown, start + 1, answer)).encode()
                write_sealed(path, saved)
            added += json.loads(saved)
        sheet.write(draft := work / f"draft{output.suffix}", [name, "review"], added)
        publish(draft, output)
    return sum(bool(review) for _, review in added)


def _new_cells(
    cells: Sequence[object], photos: Sequence[Photo], first: int, answer: Answer
) -> list[list[str]]:
    """Each line of a cell is translated alone, and the line breaks stay."""
    readable = {photo: _readable(photo) for photo in set(photos)}
    photos = [readable[photo] for photo in photos]
    parts = [BREAK.split(cell if isinstance(cell, str) else "") for cell in cells]
    lines = [" ".join(line.split()) for own in parts for line in own[::2]]
    shown = [photo.path for photo, own in zip(photos, parts, strict=True) for _ in own[::2]]
    answers, added = iter(answer(lines, shown, first)), []
    for cell, photo, own in zip(cells, photos, parts, strict=True):
        notes = [f"translated without its photo, which {photo.fault}"] * bool(photo.fault)
        if not isinstance(cell, str | None):
            notes.append(f"not translated: it is {kind_of(cell)}, not text")
        for i in range(0, len(own), 2):
            own[i], more = next(answers)
            notes += more
        added.append(["".join(own), "; ".join(dict.fromkeys(notes))])
    return added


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


def _readable(photo: Photo) -> Photo:
    try:
        if photo.path:
            open_photo(photo.path)
    except InputError:
        return Photo(fault="cannot be read")
    return photo


UNSURE = -0.45  # a score; about a tenth of the small model's on val are lower
FOREIGN = 0.4  # nats a byte by which another language must be likelier
SHORTEST = 12  # bytes that a language can be told from


def other_language(text: str, language: str) -> str | None:
    if (size := len(text.encode())) < SHORTEST:
        return None
    scores = languages_of(text[:2000].lower())
    best, own = next(iter(scores)), scores.get(language.split("-")[0])
    return best if own is not None and scores[best] - own > FOREIGN * min(size, 2000) else None


def concerns(
    sentence: str, translation: str, score: float, languages: tuple[str, str]
) -> list[str]:
    found = [f"the number {n} is lost" for n in lost_numbers(sentence, translation, languages)]
    if loses_negation(sentence, translation, languages):
        found.append("a negation is lost")
    if other := other_language(sentence, languages[0]):
        found.append(f"the text seems to be in {other}, not {languages[0]}")
    if score < UNSURE:
        found.append("low confidence")
    return found
