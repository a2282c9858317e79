"""What decoding adds with look.enabled or evaluate.contrasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.config.schema import Params
from pipeline.config.types import NO_PATH
from pipeline.corpora.split import Split, part_of
from pipeline.data.batching import wrong_images
from pipeline.data.pairs import NO_IMAGE
from pipeline.decoding.splits import Drafts, SplitDecoder
from pipeline.evaluation.contrastive import RUN, Contrasts
from pipeline.support.files import write_json
from pipeline.translator import Translator
from pipeline.vision.inventory import Inventory

from . import paths


def prepare(params: Params, decoder: SplitDecoder, output: Path) -> None:
    """Give the decoder its reviser, and write the contrastive run."""
    translator = Translator(
        decoder.model, decoder.device, params.decode.precision, params.look.model_dump()
    )
    if params.look.enabled:
        names = "val", *params.corpus.tests
        written = {name: _as_written(name, params.corpus.languages) for name in names}
        decoder.reviser = Reviser(translator, params.decode.beam, written)
    if params.evaluate.contrasts != NO_PATH:
        write_json(output / RUN, Contrasts.of(params).run(translator, params.decode.beam))


def _as_written(name: str, languages: tuple[str, str]) -> tuple[list[str], list[Path | None]]:
    split = Split.read(paths.CORPUS / part_of(name), name, languages)
    inventory = Inventory.load(paths.INVENTORY / f"{part_of(name)}.json")
    return split.source, list(map(inventory.photo, split.images))


@dataclass(frozen=True)
class Reviser:
    """Lets the photos revise a whole split's translations, and the wrong photos too."""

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
