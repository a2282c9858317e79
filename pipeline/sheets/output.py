"""Where a table or a document goes: one run writes it at a time, and what was there is never lost."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..support.errors import InputError


@contextmanager
def claimed(output: Path) -> Iterator[Path]:
    """A folder beside the output for this run alone. It is removed unless the run fails."""
    (work := output.with_name(f"{output.name}.resume")).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing {output}; wait for it, or give another --output"
        ) from None
    with lock:
        yield work
        shutil.rmtree(work, ignore_errors=True)  # NFS keeps a folder while its lock is open


def publish(draft: Path, output: Path) -> None:
    """An earlier output that differs may hold a person's corrections, so it gets another name."""
    if output.exists() and not filecmp.cmp(draft, output, shallow=False):
        names = (output.with_name(f"{output.stem}.old{n}{output.suffix}") for n in count(1))
        kept = output.rename(next(name for name in names if not os.path.lexists(name)))
        print(f"{output} held another version, which is kept as {kept}")
    draft.replace(output)
