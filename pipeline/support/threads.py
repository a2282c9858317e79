"""How OpenMP's threads wait for work. A runtime reads this once, when torch loads it."""

import os

# By default a waiting thread spins for milliseconds. Beside another busy process it then holds the
# core that the thread it waits for needs, thousands of times a second. Not spinning at all costs a
# system call each time, so libgomp spins briefly and then sleeps. LLVM's and Intel's runtimes count
# in whole milliseconds, which leaves only 0.
WAITING = {"GOMP_SPINCOUNT": "300", "KMP_BLOCKTIME": "0"}
CHOICES = (*WAITING, "OMP_WAIT_POLICY", "KMP_LIBRARY")


def wait_briefly() -> None:
    """Set the defaults, unless the user has chosen in any way: ours would override a policy."""
    if not any(os.environ.get(name) for name in CHOICES):
        os.environ.update(WAITING)
