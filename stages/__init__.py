"""One script for each stage of dvc.yaml, run as `python -m stages.NAME`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from pipeline.config.schema import Run
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_json, write_text

from . import paths


def run_stage(main: Callable[..., None]) -> None:
    with reporting_errors():
        main(*sys.argv[1:])


def planned_run(name: str) -> Run | None:
    """The settings that `configure` wrote, or None if the run is not needed.

    A run that wants several processes starts this stage again, under torchrun.
    """
    settings = read_json(paths.SETTINGS / f"{name}.json")
    run = Run.model_validate(settings) if settings else None
    if run and run.training.processes > 1 and "TORCHELASTIC_RUN_ID" not in os.environ:
        torchrun = [
            "-m",
            "torch.distributed.run",
            "--standalone",
            f"--nproc-per-node={run.training.processes}",
        ]
        os.execv(sys.executable, [sys.executable, *torchrun, *sys.orig_argv[1:]])
    return run


def skip(*outputs: Path) -> None:
    """DVC wants every output to exist, even from a stage that has nothing to do."""
    for folder in outputs:
        write_text(folder / "skipped.txt", "Not needed with these settings.\n")
