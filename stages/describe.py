"""Train one description model and seed."""

from functools import partial
from pathlib import Path

from pipeline.config.schema import Run
from pipeline.training.describe import train_describer
from pipeline.vision.store import FeatureFile

from . import paths, run_stage
from .fitting import FEATURES, publish, read_text, spread
from .planned import planned_run


def fit_describer(run: Run, name: str, output: Path) -> None:
    spread(run)
    reader, tokens = run.system.rpartition("_")[0], paths.TOKENS / "training"
    source = paths.SOURCE_MODELS / str(run.seed) / reader if reader else None
    train = partial(
        train_describer, run, read_text(run, tokens), FeatureFile.load(FEATURES), source=source
    )
    publish(train, run, name, [tokens, FEATURES, *([source] if source else [])], output)


def main(model: str) -> None:
    run = planned_run(name := f"describe/{model}")
    assert run
    fit_describer(run, name, paths.MODELS / model)


if __name__ == "__main__":
    run_stage(main)
