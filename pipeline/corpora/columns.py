"""Which of a table's columns hold the source, the target, the image and the split."""

from collections.abc import Sequence

from ..config.corpus import Corpus
from ..support.errors import InputError
from ..text.characters import visible
from .split import split_name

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
        named = sum(bool(_matches(cells, name)) for name in set(names) if isinstance(name, str))
        by_name = any(isinstance(self.settings[side], str) for side in SIDES)
        return named >= 2 or (by_name and self._has_sides(cells))

    def _has_sides(self, cells: Sequence[str]) -> bool:
        wanted = (self._wanted(side) for side in SIDES)
        return all(
            name <= len(cells) if isinstance(name, int) else _matches(cells, name)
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
                matches = _matches(header, wanted)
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
        unused = [
            i for i in range(min(len(header or first), len(first))) if i not in found.values()
        ]
        likely = {
            "image": [i for name in IMAGE_HEADERS for i in _matches(header, name) if i in unused],
            "split": [i for i in unused if split_name(str(first[i])) in ("train", "val", "test")],
        }
        return {r: at[0] for r, at in likely.items() if at and self.settings[r] == "auto"} | found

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


def _matches(header: Sequence[str], name: str) -> list[int]:
    """The columns with that name, or else the nested ones whose name ends so, as translation.en."""
    names, name = [visible(cell).casefold() for cell in header], visible(name).casefold()
    exact = [i for i, cell in enumerate(names) if cell == name]
    return exact or [i for i, cell in enumerate(names) if cell.endswith(f".{name}")]


def _is_visual_genome(cells: Sequence[object]) -> bool:
    return len(cells) >= 7 and all(str(cell).strip().isdecimal() for cell in cells[:5])
