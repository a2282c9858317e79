"""The folders that scoring and the report read."""

from dataclasses import dataclass
from pathlib import Path

from ..corpora.split import part_of
from ..vision.inventory import Inventory


@dataclass(frozen=True)
class Layout:
    corpus: Path  # raw text
    inventory: Path
    tokens: Path
    translations: Path
    curves: Path

    def images(self, split: str) -> Inventory:
        return Inventory.load(self.inventory / f"{part_of(split)}.json")
