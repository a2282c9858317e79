"""One script for each stage of dvc.yaml, run as `python -m stages.NAME`."""

import os
import signal
import sys


def _interrupted(*_: object) -> None:
    print("interrupted", file=sys.stderr, flush=True)
    os._exit(130)


AS_STAGE = sys.argv[:1] == ["-m"] and signal.getsignal(signal.SIGINT) is signal.default_int_handler
if AS_STAGE:  # until `run_check`, there are only imports, and nothing to clean up
    signal.signal(signal.SIGINT, _interrupted)

from collections.abc import Callable  # noqa: E402
from pathlib import Path  # noqa: E402

from pipeline.support.errors import reporting_errors  # noqa: E402
from pipeline.support.files import write_text  # noqa: E402

from .guards import at_work, require_as_planned  # noqa: E402


def run_stage(main: Callable[..., None]) -> None:
    def guarded(*arguments: str) -> None:
        with at_work(stage := Path(sys.argv[0]).stem):
            require_as_planned(stage)
            main(*arguments)

    run_check(guarded)


def run_check(main: Callable[..., None]) -> None:
    """For the scripts that read params.yaml, and so have no plan."""
    with reporting_errors():
        if AS_STAGE:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        main(*sys.argv[1:])


def skip(*outputs: Path) -> None:
    """DVC wants every output to exist, even from a stage that has nothing to do."""
    for folder in outputs:
        write_text(folder / "skipped.txt", "Not needed with these settings.\n")
