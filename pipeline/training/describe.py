"""Training runs of the description models, on whole words and on pairs that have an image."""

from pathlib import Path

import numpy as np

from ..config.schema import Run
from ..corpora.split import Split
from ..models.folder import TrainedModel
from ..ops import distributed
from ..support import paths
from ..support.errors import InputError
from ..text.vocabulary import Vocabulary
from ..vision.photos import WHERE_TO_GET
from ..vision.store import FeatureFile
from .dataset import Dataset
from .job import FEATURES, fit, new_system
from .trainer import high_bleu, low_perplexity


def train_describer(run: Run, name: str, output: Path) -> None:
    features, inputs = FeatureFile.load(FEATURES), [paths.TOKENS / "training"]
    splits = [Split.read(inputs[0], split, (run.source, run.target)) for split in ("train", "val")]
    train, val = (split.keep(np.flatnonzero(features.rows(split.images) >= 0)) for split in splits)
    if not len(train) or not len(val):
        raise InputError(
            f"{run.system} needs training and validation pairs with an image. {WHERE_TO_GET}"
        )
    if run.data == "reversed":  # a source model shares the ids of the target models that it serves
        vocabulary = Vocabulary.build(train.target, train.source, run.min_count).all_outputs()
    else:
        vocabulary = Vocabulary.build(train.source, train.target, run.min_count)
    dataset = Dataset.build(
        run, vocabulary, [train], val, features, distributed.join(run.training.device)
    )
    system = new_system(run, dataset)
    if "_" in run.system:
        inputs.append(paths.SOURCE_MODELS / str(run.seed) / run.system.split("_")[0])
        system.get_submodule("source").load_state_dict(
            TrainedModel.load(inputs[-1]).system.state_dict()
        )
    # An lm writes the same sentence for every input, so its BLEU says nothing. The others do too at
    # first, and a lucky one can stay the best for many epochs while the perplexity is still falling.
    merits = [low_perplexity] if run.system == "lm" else [high_bleu, low_perplexity]
    fit(system, run, dataset, name, inputs, output, "", merits)
