"""A whole training run in a workspace: from the stages' files to a model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..config.schema import Run
from ..corpora.split import Split
from ..models.folder import TrainedModel
from ..models.system import System
from ..models.systems import build
from ..ops import distributed
from ..support import paths
from ..support.errors import InputError
from ..support.files import read_json
from ..support.resume import Resume
from ..text.vocabulary import Vocabulary
from ..vision.store import FeatureFile
from .curves import Curves
from .dataset import Dataset, both_ways
from .trainer import Merit, Trainer, high_bleu

CODE = ("data", "decoding", "models", "ops", "text", "training")
FEATURES = paths.FEATURES / "training.h5"


def train_translator(run: Run, name: str, output: Path, start: Path | None = None) -> None:
    """`name` places the run's curves and checkpoints. `start` is the model that it continues from."""
    languages = run.source, run.target
    train, val = (Split.read(paths.BPE, split, languages) for split in ("train", "val"))
    vocabulary, splits, inputs = Vocabulary.build(train.source, train.target), [train], [paths.BPE]
    if run.data == "both_ways":
        vocabulary, splits[0] = both_ways(train)
    if run.data == "mixed":
        splits.append(Split.read(paths.SYNTHETIC, "mono", languages))
        inputs.append(paths.SYNTHETIC)
    features = FeatureFile.load(FEATURES) if run.images else None
    dataset = Dataset.build(
        run, vocabulary, splits, val, features, distributed.join(run.training.device)
    )
    system = new_system(run, dataset)
    if start:
        continue_from(system, vocabulary, start)
        inputs.append(start)
    fit(system, run, dataset, name, inputs, output, (paths.BPE / "codes").read_text("utf-8"))


def new_system(run: Run, dataset: Dataset) -> System:
    torch.manual_seed(run.seed)
    system = build(run, dataset.vocabulary, dataset.images.shape[1])
    if run.images:
        system.fit_images(torch.from_numpy(dataset.images).float())
    return system


def continue_from(system: System, vocabulary: Vocabulary, folder: Path) -> None:
    """Take over every weight that the earlier model has.

    A two-way reverse model has more output words and no z, so only the part in common is copied.
    """
    earlier = TrainedModel.load(folder)
    if earlier.vocabulary.tokens != vocabulary.tokens:
        raise InputError(f"{folder} was trained with another vocabulary; `dvc repro` retrains it")
    own = system.state_dict()
    for name, value in earlier.system.state_dict().items():
        common = tuple(
            slice(min(sizes)) for sizes in zip(value.shape, own[name].shape, strict=True)
        )
        own[name][common] = value[common]


def fit(
    system: System,
    run: Run,
    dataset: Dataset,
    name: str,
    inputs: list[Path],
    output: Path,
    codes: str,
    merits: Sequence[Merit] = (high_bleu,),
) -> None:
    """Train or resume, then publish the model. Under torchrun the first process does the writing."""
    first, work = distributed.rank() == 0, paths.RESUME / name
    resume = (
        Resume(work, run.model_dump(), inputs + ([FEATURES] if run.images else []), CODE)
        if first
        else None
    )
    distributed.from_first(None)  # the others wait here until a stale checkpoint is gone
    report = Curves(paths.CURVES / name) if first else lambda row: None
    system.to(dataset.pairs.device)
    summary = Trainer(
        system,
        run,
        dataset.pairs,
        dataset.groups,
        dataset.validation,
        work / "checkpoint.pt",
        report,
        merits,
    ).train()
    if resume:
        _warn_of_idle_floor(run, summary)
        truecase = read_json(paths.TOKENS / "training" / "truecase.json")[run.target]
        TrainedModel(
            system, run, dataset.vocabulary, codes, truecase, dataset.origin, summary
        ).save(output)
        resume.finish()


def _warn_of_idle_floor(run: Run, summary: dict[str, Any]) -> None:
    if run.kl_free_bits and not any(row.get("train_floor_binds") for row in summary["history"]):
        print(
            f"note: kl_free_bits is {run.kl_free_bits:g}, but the KL never fell below it, so it "
            "changed nothing in this run; a lower latent.image_weight lowers the KL"
        )
