"""How OpenMP's threads wait for work, which an update hands to them hundreds of times.

Spinning in between is fastest, since waking a thread can cost more than its work. But beside a busy
process, a spinning thread holds the core that the thread it waits for needs.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

# LLVM's and Intel's runtimes count in whole milliseconds, and cannot be made to give way later.
WAITING = {"GOMP_SPINCOUNT": "100000", "KMP_BLOCKTIME": "0"}
CHOICES = (*WAITING, "OMP_WAIT_POLICY", "KMP_LIBRARY")
TASKS = Path("/proc/self/task")
LOOK_EVERY = 0.1  # seconds
CROWDED = 0.15  # seconds in each that our threads spend in line for a core


def set_waiting() -> None:
    """Before torch loads, unless the user has chosen in any way: ours would override a policy."""
    if not any(os.environ.get(name) for name in CHOICES):
        os.environ.update(WAITING)


@cache
def give_way(form_team: Callable[[int], object]) -> None:
    """From now on, stop spinning whenever other processes want the cores.

    libgomp hardly spins while it has more threads than CPUs, so an idle team of them is the switch.
    The working team keeps its size, and so every result stays the same.
    """

    def hold() -> None:
        form_team((os.cpu_count() or 1) + 1)
        while _is_crowded():  # a team lasts as long as the thread that formed it
            pass

    def run() -> None:
        while True:
            if _is_crowded():
                (holder := threading.Thread(target=hold, daemon=True)).start()
                holder.join()

    if WAITING.items() <= os.environ.items() and TASKS.is_dir():
        threading.Thread(target=run, daemon=True).start()


def _is_crowded() -> bool:
    before = _seconds_in_line()
    time.sleep(LOOK_EVERY)
    waited = sum(total - before.get(task, total) for task, total in _seconds_in_line().items())
    return waited > CROWDED * LOOK_EVERY


def _seconds_in_line() -> dict[Path, float]:
    found = {}
    for task in TASKS.iterdir():
        with suppress(OSError):  # it has just ended
            found[task] = int((task / "schedstat").read_bytes().split()[1]) / 1e9
    return found
