"""Runs a planned training: from the earlier stages' files to a model folder."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.config.schema import Run
from pipeline.corpora.split import Split
from pipeline.models.folder import TrainedModel
from pipeline.ops import distributed
from pipeline.support.errors import InputError
from pipeline.support.files import read_json
from pipeline.text.bpe import read_codes
from pipeline.training.curves import Curves
from pipeline.training.job import train_translator
from pipeline.training.text import Text
from pipeline.vision.store import FeatureFile

from . import paths
from .planned import read_mask, resume

FEATURES = paths.FEATURES / "training.h5"


def spread(run: Run) -> None:
    """A run that wants several processes starts this stage again, under torchrun."""
    processes = run.training.processes
    if processes > 1 and "TORCHELASTIC_RUN_ID" not in os.environ:
        distributed.require_gpus(run.training.device, processes)
        torchrun = "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"
        os.execv(sys.executable, [sys.executable, "-m", *torchrun, *sys.orig_argv[1:]])


def read_text(run: Run, folder: Path) -> Text:
    train, val = (Split.read(folder, name, (run.source, run.target)) for name in ("train", "val"))
    truecase = read_json(paths.TOKENS / "training" / "truecase.json")[run.target]
    return Text(train, val, read_codes(folder) if folder == paths.BPE else "", truecase)


def fit_translator(run: Run, name: str, output: Path, start: Path | None = None) -> None:
    spread(run)
    text, inputs = read_text(run, paths.BPE), [paths.BPE, *([start] if start else [])]
    features = FeatureFile.load(FEATURES) if run.images or run.photographed else None
    if run.data == "mixed":
        synthetic = Split.read(paths.SYNTHETIC, "mono", (run.source, run.target))
        if features and run.photographed:
            synthetic = synthetic.keep(np.flatnonzero(features.rows(synthetic.images) >= 0))
            if not len(synthetic):
                raise InputError(
                    "pretrain.photographed is set, but no monolingual caption has an image"
                )
        text, inputs = replace(text, synthetic=synthetic), [*inputs, paths.SYNTHETIC]
    forward = run.data in ("gold", "mixed")  # the reverse model never sees a mask
    inputs += [paths.MASK] * forward + [FEATURES] * bool(features)
    mask = read_mask() if forward else None
    publish(
        partial(train_translator, run, text, features, mask=mask, start=start),
        run,
        name,
        inputs,
        output,
    )


def publish(
    train: Callable[..., TrainedModel], run: Run, name: str, inputs: list[Path], output: Path
) -> None:
    """Train or resume, then write the model. Under torchrun the first process does the writing."""
    distributed.join(run.training.device)
    work = resume(name, inputs) if distributed.rank() == 0 else None
    distributed.from_first(None)  # the others wait here until a stale checkpoint is gone
    model = train(
        checkpoint=paths.RESUME / name / "checkpoint",
        report=Curves(paths.CURVES / name) if work else None,
    )
    if work:
        model.save(output)
        work.finish()
