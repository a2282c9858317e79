"""Tries a system in seconds, so that a mistake in its file does not wait for a real run."""

import math
import tempfile
from pathlib import Path

import numpy as np
import torch

from ..config.schema import Run
from ..corpora.split import Split
from ..data.pairs import Pairs
from ..decoding.search import rescore, search
from ..models.stored import TrainedModel
from ..support.errors import InputError
from ..vision.store import FeatureFile
from .dataset import TrainingText
from .job import train_translator

PAIRS = 12


def try_system(run: Run) -> None:
    """It must train, come back from its folder, and give a translation the score that it trains on."""
    rng, names = np.random.default_rng(0), [str(i) for i in range(PAIRS)]
    sides = ([" ".join(rng.choice(list("abcdef"), 5 + i % 3)) for i in range(PAIRS)] for _ in "st")
    split = Split(next(sides), next(sides), [*names[:-2], "", ""])
    pooled, grid = (rng.standard_normal((PAIRS, *s)).astype(np.float16) for s in ([8], [4, 6]))
    features = FeatureFile(names, pooled, {}, grid=grid)
    short = {"phase": run.phase.model_copy(update={"epochs": 2}), "start": "scratch"}
    run = run.model_copy(update=short | {"tokenizer": "moses"})
    trained = train_translator(
        run, TrainingText(split, split, b""), features, report=lambda row: None
    )
    with tempfile.TemporaryDirectory() as scratch:
        trained.save(Path(scratch, "model"))
        model = TrainedModel.load(Path(scratch, "model"))

    def pairs(targets: list[list[int]] | None) -> Pairs:
        images = pooled, features.rows(split.images), grid
        return Pairs(model.encode_sources(split.source), targets, torch.device("cpu"), *images)

    found = [hypotheses[0] for hypotheses in search(model.system, pairs(None), 2, 0.0)]
    scores = rescore(model.system, pairs([one.ids for one in found]))
    if not all(math.isclose(a.score, b, abs_tol=0.01) for a, b in zip(found, scores, strict=True)):
        raise InputError(
            f"{run.system}: the search and the loss give one translation different scores; "
            "`condition` must not read the target, or draw random numbers at test time"
        )
