"""Several trained systems that translate as one, by the mean of their word probabilities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import torch
from torch import Tensor, nn

from ..data.pairs import Batch
from ..support.errors import InputError
from .stored import JUDGE, TrainedModel
from .system import System


class Ensemble(System):
    """For search and scoring only: it has no backbone of its own, and cannot be trained."""

    def __init__(self, systems: Sequence[System]) -> None:
        nn.Module.__init__(self)
        self.systems = list(systems)
        self.parts = nn.ModuleList(systems)
        self.needs_image_at_test = any(system.needs_image_at_test for system in systems)
        self.has_z = any(system.has_z for system in systems)

    @property
    def members(self) -> list[System]:
        return self.systems

    def length_limit(self, batch: Batch) -> Tensor:
        return self.systems[0].length_limit(batch)

    def word_log_probabilities(self, batch: Batch) -> Tensor:
        each = torch.stack([system.word_log_probabilities(batch) for system in self.systems])
        return each.logsumexp(0) - math.log(len(each))


def load_models(
    folders: Sequence[Path], load: Callable[[Path], TrainedModel] = TrainedModel.load
) -> TrainedModel:
    """One folder's model, or the ensemble of several."""
    if not folders:
        raise InputError("name at least one model folder")
    return _together(folders, list(map(load, folders)))


def _together(folders: Sequence[Path], models: Sequence[TrainedModel]) -> TrainedModel:
    """The members' judges form an ensemble too."""
    if len(models) == 1:
        return models[0]
    sight = [(m.system.needs_image_at_test, m.features.get("grid", 0)) for m in models]
    lead = sight.index(max(sight))  # the one that needs most of the image
    for folder, model in zip(folders, models, strict=True):
        if difference := _difference(model, models[lead]):
            raise InputError(
                f"{folder} and {folders[lead]} cannot form an ensemble: their {difference} differ"
            )
    ensemble = Ensemble([model.system for model in models]).eval()
    judges = {f / JUDGE: m.judge for f, m in zip(folders, models, strict=True) if m.judge}
    if len({judge.run.data == "both_ways" for judge in judges.values()}) > 1:
        raise InputError(
            f"{' and '.join(map(str, judges))} cannot form an ensemble: their directions differ"
        )
    return replace(
        models[lead],
        system=ensemble,
        summary={"selected": {"unsure": min(model.unsure for model in models)}},
        judge=_together(list(judges), list(judges.values())) if judges else None,
        seen=reduce(or_, (model.seen for model in models)),
    )


def _difference(model: TrainedModel, lead: TrainedModel) -> str | None:
    if (model.run.source, model.run.target) != (lead.run.source, lead.run.target):
        return "languages"
    if (model.vocabulary, model.codes) != (lead.vocabulary, lead.codes):
        return "vocabularies"
    if model.system.needs_image_at_test and any(
        model.features.get(key) != lead.features.get(key)
        for key in ("size", "weights_sha256", "transform")
    ):
        return "image features"
    if model.features.get("grid", 0) not in (0, lead.features.get("grid")):
        return "grids of patches"
    return None
