"""Runs a planned training: from the earlier stages' files to a model folder."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.bases.base_tokenizer import tokenizer_of
from pipeline.config.schema import Run
from pipeline.corpora.split import Split
from pipeline.evaluation.curves import Curves, curves_so_far, plot_rows
from pipeline.models.stored import TrainedModel
from pipeline.ops import distributed
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, write_json
from pipeline.training.dataset import TrainingText
from pipeline.training.job import train_translator
from pipeline.vision.store import FeatureFile

from . import paths
from .mask import read_mask
from .planned import planned_params, resume
from .tokens import folder_of

FEATURES = paths.FEATURES / "training.h5"
SYNTHETIC = {"mixed": [paths.SYNTHETIC], "distilled": [paths.SYNTHETIC, paths.DISTILLED]}


def spread(run: Run) -> None:
    """A run that wants several processes starts this stage again, under torchrun."""
    processes = run.training.processes
    if processes > 1 and "TORCHELASTIC_RUN_ID" not in os.environ:
        distributed.require_gpus(run.training.device, processes)
        torchrun = "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"
        os.execv(sys.executable, [sys.executable, "-m", *torchrun, *sys.orig_argv[1:]])


def read_text(run: Run, folder: Path) -> TrainingText:
    train, val = (Split.read(folder, name, (run.source, run.target)) for name in ("train", "val"))
    tokenizer = tokenizer_of(run)
    truecase = read_json(folder_of("train", tokenizer) / "truecase.json")[run.target]
    codes = (folder / tokenizer.codes_file).read_bytes() if folder == paths.BPE else b""
    return TrainingText(train, val, codes, truecase)


def read_synthetic(run: Run, folder: Path, features: FeatureFile | None) -> Split:
    pairs = Split.read(folder, "mono", (run.source, run.target))
    if features and run.photographed:
        pairs = pairs.keep(np.flatnonzero(features.rows(pairs.images) >= 0))
        if not len(pairs):
            raise InputError(
                "pretrain.photographed is set, but no monolingual caption has an image"
            )
    return pairs


def start_of(run: Run) -> Path | None:
    return {
        "reverse": paths.REVERSE,
        "teacher": paths.TEACHERS / str(run.seed),
        "pretrained": paths.PRETRAINED / f"{run.system}-{run.seed}",
        "stored": Path(planned_params().finetune.start),
    }.get(run.start)


def fit_translator(run: Run, name: str, output: Path, masked: bool = True) -> None:
    """Models that write synthetic pairs are not `masked`."""
    spread(run)
    features = FeatureFile.load(FEATURES) if run.images or run.photographed else None
    start, folders = start_of(run), SYNTHETIC.get(run.data, [])
    synthetic = [read_synthetic(run, folder, features) for folder in folders]
    text = replace(read_text(run, paths.BPE), synthetic=synthetic)
    if run.data == "lessons":
        text = replace(text, lessons=Split.read(paths.LESSONS, "train", run.languages))
        folders = [paths.LESSONS]
    inputs = [paths.BPE, *([start] if start else []), *folders]
    inputs += [paths.MASK] * masked + [FEATURES] * bool(features)
    mask = read_mask() if masked else None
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
        report=Curves(paths.CURVES / name, _plot_live) if work else None,
    )
    if work:
        model.save(output)
        work.finish()


def _plot_live() -> None:
    """Until `evaluate` replaces it, the file that `dvc plots show` reads has the curves so far."""
    with suppress(FileNotFoundError):  # a stage beside this one has just started afresh
        write_json(paths.EVALUATION / "curves.json", plot_rows(curves_so_far(paths.CURVES)))
