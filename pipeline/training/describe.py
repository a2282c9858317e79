"""Training runs of the description models, on whole words and on pairs that have an image."""

from pathlib import Path

import numpy as np

from ..bases.base_tokenizer import tokenizer_of
from ..config.schema import Run
from ..corpora.split import Split
from ..models.stored import TrainedModel
from ..ops import distributed
from ..support.errors import InputError
from ..text.vocabulary import Vocabulary
from ..vision.store import WHERE_TO_GET, FeatureFile
from .dataset import Dataset, TrainingText
from .job import Report, fit, new_system
from .trainer import high_bleu, low_perplexity


def train_describer(
    run: Run,
    text: TrainingText,
    features: FeatureFile,
    *,
    source: Path | None = None,
    checkpoint: Path | None = None,
    report: Report | None = None,
) -> TrainedModel:
    """`text` is tokenised, without subwords. `source` is the source-language model that it reads."""

    def usable(split: Split) -> Split:
        whole = tokenizer_of(run).segmenter(b"", run.target)
        return split.keep(np.flatnonzero(features.rows(split.images) >= 0)).map(whole, whole)

    train, val = usable(text.train), usable(text.val)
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
    if source:
        system.get_submodule("source").load_state_dict(
            TrainedModel.load(source).system.state_dict()
        )
    # An lm writes the same sentence for every input, so its BLEU says nothing. The others do too at
    # first, and a lucky one can stay the best for many epochs while the perplexity is still falling.
    merits = [low_perplexity] if run.system == "lm" else [high_bleu, low_perplexity]
    summary = fit(system, run, dataset, checkpoint, report, merits)
    return TrainedModel(system, run, vocabulary, b"", text.truecase, dataset.origin, summary)
