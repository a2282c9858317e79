"""Stops a stage whose result DVC would record under a plan that it does not belong to."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import IO

from pipeline.config.schema import PATH_KEYS, listed
from pipeline.support.errors import InputError
from pipeline.support.files import read_json
from pipeline.support.resume import digest

from . import paths

PLAN_NAMES = {"train_reverse": "reverse"}  # where they are not the script's


@contextmanager
def at_work(stage: str) -> Iterator[None]:
    """Holds a lock that lasts as long as this process, by which a later run can find it."""
    paths.AT_WORK.mkdir(parents=True, exist_ok=True)
    mark = paths.AT_WORK / f"{stage} (process {os.getpid()} on {socket.gethostname()})"
    with mark.open("w") as file:
        _is_held(file)
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)


def require_alone() -> None:
    """A stage outlives a `dvc repro` that is killed, and would write into the next one's outputs."""
    for mark in paths.AT_WORK.glob("*"):
        with mark.open("a") as file:
            if _is_held(file):
                raise InputError(
                    f"the stage {mark.name} of an earlier run is still at work; end it, or wait"
                )
        mark.unlink(missing_ok=True)


def _is_held(file: IO[str]) -> bool:
    """Takes the lock if no other process has it. Some clusters' file systems have no locks."""
    with suppress(OSError):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def require_as_planned(stage: str) -> None:
    """The code, and the files that settings name, must be those that `configure` saw."""
    own, params = paths.SETTINGS / PLAN_NAMES.get(stage, stage), read_json(paths.PARAMS)
    files = filter(Path.exists, (own.with_suffix(".json"), *own.rglob("*.json")))
    expected: dict[tuple[Path, ...], str] = {}
    for plan in filter(None, map(read_json, files)):
        expected |= {(paths.CODE / name,): state for name, state in plan["code"].items()}
        for key in plan["files"].keys() & PATH_KEYS:
            named = listed(reduce(getitem, key.split("."), params))
            expected[tuple(map(Path, named))] = plan["files"][key]
    for watched, state in expected.items():
        if digest(watched) != state:
            path = " or ".join(map(str, watched))
            raise InputError(f"{path} has changed since this run began; start the run again")


@contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """DVC records a stage's inputs as they are when it ends, whatever it has read."""

    def state() -> set[tuple[Path, int, int]]:
        found = (p for p in (path, *path.rglob("*")) if p.is_file() and ".git" not in p.parts)
        return {(p, (stat := p.stat()).st_size, stat.st_mtime_ns) for p in found}

    before = state()
    yield
    if changed := before ^ state():
        raise InputError(f"{min(changed)[0]} changed while it was being read; start the run again")
