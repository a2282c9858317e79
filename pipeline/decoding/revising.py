"""Lets the photos revise a whole split's translations, and the wrong photos too."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.images import wrong_images
from ..data.pairs import NO_IMAGE
from ..translator import Translator
from .splits import Drafts


@dataclass(frozen=True)
class Reviser:
    translator: Translator
    beam: int
    splits: Mapping[str, tuple[list[str], list[Path | None]]]  # sources as written, and photos

    def __call__(self, split: str, drafts: dict[str, Drafts]) -> dict[str, Drafts]:
        """By the suffix of their condition. A model that takes no photo has one set for both."""
        sources, photos = self.splits[split]
        distinct = list(dict.fromkeys(filter(None, photos)))
        index = {photo: row for row, photo in enumerate(distinct)}
        rows = np.array([index[photo] if photo else NO_IMAGE for photo in photos], np.int64)
        revised = {"": self._revised(sources, drafts[""], photos)}
        if len(distinct) > 1:
            wrong = wrong_images(rows, np.random.default_rng(0))
            others = [None if row == NO_IMAGE else distinct[row] for row in wrong]
            start = drafts.get(".wrong_image", drafts[""])
            revised[".wrong_image"] = self._revised(sources, start, others)
        return drafts | revised

    def _revised(self, sources: list[str], drafts: Drafts, photos: list[Path | None]) -> Drafts:
        model = self.translator.model
        normalise = model.tokenizer.normaliser(model.run.target)
        changes = self.translator.revise(
            sources, list(map(model.readable, drafts)), photos, self.beam
        )
        return [
            [normalise(changes[row].translation)] if row in changes else each
            for row, each in enumerate(drafts)
        ]
