"""Trains a translator from sentences in memory, without DVC or a workspace."""

import tempfile
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from .bases.base_tokenizer import tokenizer_of
from .config.params import TEMPLATE
from .config.schema import Params
from .corpora.preparing import learn_subwords, tokenize_split, usable_pairs
from .corpora.split import Split
from .models.stored import TrainedModel
from .planning.presets import settings
from .planning.runs import finetune_run
from .support.errors import InputError
from .text.masks import load_mask
from .text.tokenizers import Tokenizer
from .training.dataset import TrainingText
from .training.job import train_translator
from .vision.collect import collect
from .vision.inventory import Inventory

Examples = Iterable[Sequence[str]]  # (source, target), or (source, target, the photo's name)


def train(
    system: str,
    pairs: Examples,
    val: Examples,
    *arguments: str,
    photos: str | PathLike[str] | None = None,
) -> TrainedModel:
    """`arguments` are those of `vmmt preset`, and `photos` a folder. There is no back-translation."""
    params = settings(
        TEMPLATE / "presets", *arguments, f"systems=[{system}]", "ensemble=[]", "pretrain.epochs=0"
    )
    run, corpus = finetune_run(params, system, params.seeds[0]), params.corpus
    text = _prepared(_split(pairs, "pairs"), _split(val, "val"), params, tokenizer_of(run))
    mask = load_mask(corpus.mask, Path(params.evaluate.resources), Path(corpus.path))
    start = Path(params.finetune.start) if params.continues else None
    with tempfile.TemporaryDirectory() as work:
        features = None
        if run.images and photos:
            names = {"train": text.train.images, "val": text.val.images}
            inventory = Inventory.take(names, Path(photos))
            features = collect(inventory, params.features, params.training.device, Path(work))
        return train_translator(run, text, features, mask=mask, start=start)


def _split(examples: Examples, name: str) -> Split:
    rows = [[*example, ""][:3] if len(example) in (2, 3) else [] for example in examples]
    if not rows or not all(row and all(isinstance(cell, str) for cell in row) for row in rows):
        raise InputError(
            f"{name} must hold (source, target) or (source, target, photo), as strings"
        )
    return Split(
        *([" ".join(cell.split()) for cell in column] for column in zip(*rows, strict=True))
    )


def _prepared(raw: Split, raw_val: Split, params: Params, tokenizer: Tokenizer) -> TrainingText:
    """What the stages `tokenize` and `bpe` do."""
    corpus = params.corpus
    train = usable_pairs(raw, corpus.languages, corpus.max_length, False, tokenizer)[0]
    if not len(train):
        raise InputError("no pair is left: each has an empty side or is over corpus.max_length")
    subwords = learn_subwords(train, corpus.languages, params.bpe.merges, tokenizer)
    val = tokenize_split(raw_val, corpus.languages, tokenizer).map(*subwords.segmenters)
    return TrainingText(subwords.train, val, subwords.codes, tokenizer.cases(raw.target))
