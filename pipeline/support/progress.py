"""A progress bar on a terminal, and a plain line now and then in a log file."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
LOG_EVERY = 15.0  # seconds


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with meter(description, len(items) if isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def meter(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount of work done. The total may be unknown."""
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        yield _logger(description, total)
        return
    from rich.console import Console  # a tenth of a second, which `vmmt --help` need not wait for
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # else rich would print results beside the bar
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def _logger(description: str, total: int | None) -> Callable[[int], None]:
    """The rate counts from the first line: before it lie start-up, a first batch, or resumed work."""
    done, shown = 0, time.monotonic()
    first: tuple[float, int] | None = None

    def advance(amount: int) -> None:
        nonlocal done, shown, first
        done += amount
        if time.monotonic() - shown >= LOG_EVERY:
            shown = time.monotonic()
            start, before = first = first or (shown, done)
            line = f"{description}: {done}" + (f" of {total}" if total else "")
            if total and before < done < total:
                minutes = (shown - start) * (total - done) / (done - before) / 60
                line += f", about {math.ceil(minutes)} min left"
            print(line, file=sys.stderr)

    return advance
