"""A progress bar on a terminal, and nothing in a log file."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    return track(items, description, total, console=Console(stderr=True), transient=True)
