"""Which jobs Slurm may still run. Every cluster answers `squeue`, with accounting or without."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from ..support.errors import InputError

FOLDER = Path("runs/slurm")  # with a folder for each job, named by its id
UNFINISHED = "unfinished"  # lies in a job's folder until the runner has seen it end
POLL = 2  # seconds


def command() -> list[str]:
    """Without the user's own filters, such as SQUEUE_STATES, which would hide living jobs."""
    unset = [word for name in os.environ if name.startswith("SQUEUE_") for word in ("-u", name)]
    return ["env", *unset, "squeue", "--me", "--all", "--noheader", "--format=%i %T"]


def states(listing: str) -> dict[str, str]:
    return {job: state for job, _, state in (line.partition(" ") for line in listing.splitlines())}


def require_no_leftovers() -> None:
    """Refuses while a job of an earlier run could still write, but waits for one that is ending."""
    marks = {mark.parent.name: mark for mark in FOLDER.glob(f"*/{UNFINISHED}")}
    if not (marks and shutil.which("squeue")):
        return
    while left := {job: state for job, state in _ask().items() if job in marks}:
        if jobs := " ".join(job for job, state in left.items() if state != "COMPLETING"):
            raise InputError(
                f"Slurm still has jobs of an earlier run in this workspace; run `scancel {jobs}`"
            )
        time.sleep(POLL)
    for mark in marks.values():
        mark.unlink()


def _ask() -> dict[str, str]:
    done = subprocess.run(command(), capture_output=True, text=True)
    if done.returncode:
        raise InputError(
            f"Slurm may still have jobs of an earlier run, and cannot say: {done.stderr.strip()}"
        )
    return states(done.stdout)
