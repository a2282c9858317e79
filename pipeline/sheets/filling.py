"""Translates a table's column, in chunks that survive a kill."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..corpora.checks import languages_of
from ..corpora.split import image_name
from ..support.errors import InputError
from ..support.resume import Resume
from ..text.characters import MAX_WORDS, is_short
from ..text.meaning import loses_negation, lost_numbers
from ..vision.finding import find_photos
from ..vision.photos import open_photo
from .formats import Sheet

if TYPE_CHECKING:
    from ..translator import Translator

CHUNK = 256  # rows


def translate_sheet(
    translator: "Translator",
    sheet: Sheet,
    folder: Path,
    output: Path,
    models: Sequence[Path],
    options: Mapping[str, Any],
) -> int:
    """Returns the number of rows to review. `folder` has the photos, and `options` go to `nbest`."""
    run, marked = translator.model.run, 0
    names = [
        image_name(row[1]) if row[1:] and isinstance(row[1], str) else "" for row in sheet.cells
    ]
    photos = find_photos(folder, names) if any(names) else {}

    def work(rows: Sequence[int]) -> np.ndarray:
        notes: list[list[str]] = [[] for _ in rows]
        lines = [_text(sheet.cells[row][0], own) for row, own in zip(rows, notes, strict=True)]
        shown = [_photo(names[row], photos, own) for row, own in zip(rows, notes, strict=True)]
        found = translator.nbest(
            lines,
            shown if any(shown) else None,
            n=1,
            first_line=rows[0] + 1,
            advance=lambda done: None,
            explain=lambda line, change: notes[line - 1 - rows[0]].append(
                f"the photo changed {change.old} to {change.new}"
            ),
            **options,
        )
        for line, ((text, score),), own in zip(lines, found, notes, strict=True):
            own += concerns(line, text, score, run.languages)
        return np.array(
            [[one.text, "; ".join(own)] for (one,), own in zip(found, notes, strict=True)]
        )

    settings = dict(options, look=translator.look, precision=translator.precision, folder=folder)
    settings["columns"] = sheet.columns
    data = [sheet.path, *(model for model in models if model.exists())]
    resume = Resume(output.with_name(f"{output.name}.resume"), settings | {"models": models}, data)

    def added() -> Iterator[list[str]]:
        nonlocal marked
        for chunk in resume.chunks(range(len(names)), CHUNK, work, "translating"):
            marked += int((chunk[:, 1] != "").sum())
            yield from chunk.tolist()

    sheet.write(output, [run.target, "review"], added(), resume.folder)
    resume.finish()
    return marked


def _text(cell: object, notes: list[str]) -> str:
    if cell is None or cell is ...:
        return ""
    if not isinstance(cell, str):
        notes.append(f"not translated: it is {type(cell).__name__}, not text")
    elif not is_short(cell):
        notes.append(f"not translated: over the limit of {MAX_WORDS} words")
    else:
        return " ".join(cell.split())
    return ""


def _photo(name: str, photos: Mapping[str, Path], notes: list[str]) -> Path | None:
    if not name:
        return None
    try:
        open_photo(photos[name])
    except (KeyError, InputError):
        why = "cannot be read" if name in photos else "is missing"
        notes.append(f"translated without its photo, which {why}")
        return None
    return photos[name]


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
