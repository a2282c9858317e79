"""Reads one table, in any of its formats, as pairs: which columns hold what, and then its rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import NamedTuple

from ..config.schema import Corpus
from ..support.errors import InputError
from ..text.characters import visible
from .split import image_name, split_name
from .tabular import columns_named, image_in, kind_of, open_table, unpack_image

SIDES = ("source", "target")
IMAGE_HEADERS = ("file_name", "filename")  # tried after image
VISUAL_GENOME = {"source": 5, "target": 6, "image": 0}  # after the id come x, y, width and height


class NoPairs(InputError):
    """A file has no columns of sentences."""


class Columns:
    def __init__(self, corpus: Corpus) -> None:
        self.settings: dict[str, str | int] = corpus.columns.model_dump()
        self.usual = {
            "source": corpus.source,
            "target": corpus.target,
            "image": "image",
            "split": "split",
        }

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether the row holds two names that a header would, or all that the sides need."""
        names = [*self.usual.values(), *SIDES, *(s for s in self.settings.values() if s != "auto")]
        named = sum(
            bool(columns_named(cells, name)) for name in set(names) if isinstance(name, str)
        )
        by_name = any(isinstance(self.settings[side], str) for side in SIDES)
        return named >= 2 or (by_name and self._has_sides(cells))

    def _has_sides(self, cells: Sequence[str]) -> bool:
        wanted = (self._wanted(side) for side in SIDES)
        return all(
            name <= len(cells) if isinstance(name, int) else columns_named(cells, name)
            for name in wanted
        )

    def _wanted(self, role: str) -> str | int:
        return self.usual[role] if self.settings[role] == "auto" else self.settings[role]

    def locate(
        self, header: Sequence[str], first: Sequence[object], table: object
    ) -> dict[str, int]:
        """The position of each column that there is. `first` is the first row below the header."""
        known = VISUAL_GENOME if not header and _is_visual_genome(first) else self._nested(header)
        found: dict[str, int] = {}
        for role, setting in self.settings.items():
            wanted, key = self._wanted(role), f"corpus.columns.{role}"
            if isinstance(wanted, int):
                matches = [wanted - 1] if wanted <= len(header or first) else []
            elif setting == "auto" and role in known:
                matches = [known[role]]
            else:
                matches = columns_named(header, wanted)
            if len(matches) > 1:
                raise InputError(
                    f"{table} has {len(matches)} columns {wanted}; set {key} to a number"
                )
            if matches:
                found[role] = matches[0]
            elif role in SIDES or setting not in ("auto", "none"):
                cells = " | ".join(visible(str(cell))[:40] for cell in (header or first)[:30])
                raise NoPairs(
                    f"{table} has no column {wanted}; set {key} to a header or a number from 1. "
                    f"Its {'columns are' if header else 'first row is'}: {cells}"
                )
        if found["source"] == found["target"]:
            raise InputError("corpus.columns.source and corpus.columns.target name the same column")
        named = [i for name in IMAGE_HEADERS for i in columns_named(header, name)]
        if self.settings["image"] == "auto" and (
            free := [i for i in named if i not in found.values()]
        ):
            found.setdefault("image", free[0])
        return found

    def _nested(self, header: Sequence[str]) -> dict[str, int]:
        """translation.id beside translation.en is Indonesian, whatever a column id holds."""
        names = [cell.casefold() for cell in header]
        source, target = (self.usual[side].casefold() for side in SIDES)
        for i, name in enumerate(names):
            if (
                name.endswith(f".{source}")
                and (other := name.removesuffix(source) + target) in names
            ):
                return {"source": i, "target": names.index(other)}
        return {}


def _is_visual_genome(cells: Sequence[object]) -> bool:
    return len(cells) >= 7 and all(str(cell).strip().isdecimal() for cell in cells[:5])


SPLIT = re.compile(r"train$|(val|test)(?![a-z ])")
FEW = 3  # cells, which may all be numbers by chance


class Pair(NamedTuple):
    source: str
    target: str
    image: str
    split: str | None  # None without such a column
    place: str  # file and line, for messages


def read_table(path: Path, columns: Columns, photos: Path, root: Path) -> list[Pair]:
    """Embedded images are written to `photos`. Those of a Hugging Face folder are named from `root`."""
    header, rows = open_table(path, columns.is_header)
    rows = iter(rows)
    if not (first := next(rows, None)):
        raise NoPairs(f"{path} has no rows")
    positions, pairs = columns.locate(header, first[1], path), []
    unsplit = columns.settings["split"] == "auto" and "split" not in positions
    unused = set(range(len(header or first[1]))) - set(positions.values()) if unsplit else ()
    others: dict[int, list[str]] = {i: [] for i in sorted(unused)}
    beside = path.parent.relative_to(root) if path.name.startswith("metadata.") else Path()
    for place, cells in chain([first], rows):
        values = {role: cells[i] if i < len(cells) else ... for role, i in positions.items()}
        if lacking := [side for side in SIDES if values[side] is ...]:
            name = (
                header[positions[lacking[0]]] if header else f"column {positions[lacking[0]] + 1}"
            )
            raise InputError(f"{place}: no {name}; complete the row or remove it")
        values = {role: None if value is ... else value for role, value in values.items()}
        source, target = (_text(values[side], place) for side in SIDES)
        image = _image(values.get("image"), place, photos)
        image = (beside / image).as_posix() if image and beside.parts else image
        split = _text(values["split"], place) if "split" in values else None
        if source or target:
            pairs.append(Pair(source, target, image, split, place))
            for i, column in others.items():
                column.append(cells[i] if i < len(cells) and isinstance(cells[i], str) else "")
    if (at := next((i for i, column in others.items() if _names_splits(column)), None)) is not None:
        positions["split"] = at
        pairs = [pair._replace(split=visible(s)) for pair, s in zip(pairs, others[at], strict=True)]
    _tell_columns(path, header, positions)
    for side in SIDES:
        texts = {getattr(pair, side) for pair in pairs} - {""}
        if not texts or (len(texts) > FEW and all(map(str.isdecimal, texts))):
            raise InputError(
                f"{path}: column {positions[side] + 1}, the {side}, "
                + (f"holds only numbers; set corpus.columns.{side}" if texts else "is empty")
            )
    return pairs


def _names_splits(column: list[str]) -> bool:
    """Most of it must, since "train" is also a kind of thing that photos show."""
    counts = Counter(column)
    return 2 * sum(n for cell, n in counts.items() if SPLIT.match(split_name(cell))) > len(column)


def named_images(path: Path, columns: Columns) -> Iterator[str]:
    """Without reading on in a table that holds the images themselves."""
    header, rows = open_table(path, columns.is_header)
    at = None
    for _, cells in rows:
        at = columns.locate(header, cells, path).get("image") if at is None else at
        value = image_in(cells[at]) if at is not None and at < len(cells) else None
        if at is None or isinstance(value, bytes):
            return
        if isinstance(value, str):
            yield image_name(value)


def _tell_columns(path: Path, header: list[str], positions: dict[str, int]) -> None:
    used = (f"{role} {header[i] if header else i + 1}" for role, i in positions.items())
    unused = [name for i, name in enumerate(header) if name and i not in positions.values()]
    print(
        f"{path}: {', '.join(used)}" + (f"; not used: {', '.join(unused[:30])}" if unused else "")
    )


def _text(value: object, place: str) -> str:
    if not isinstance(value, str | Number | None):
        raise InputError(
            f"{place}: a cell holds no text but {kind_of(value)}; give each pair a row"
        )
    return "" if value is None else visible(str(value))


def _image(cell: object, place: str, photos: Path) -> str:
    if not isinstance(value := image_in(cell), bytes):
        return image_name(_text(value, place))
    if not (name := unpack_image(value, photos)):
        raise InputError(f"{place}: the embedded image cannot be read, or is too large")
    return name
