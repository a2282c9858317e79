"""What a busy process costs training on the other cores: python -m benchmarks.neighbour

To try another way of waiting, set GOMP_SPINCOUNT, OMP_WAIT_POLICY or KMP_BLOCKTIME for the command.
GOMP_SPINCOUNT=300000 is libgomp's own default.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from statistics import median
from typing import Any

import pipeline  # noqa: F401  (it must come before torch, to set how threads wait)

# isort: split
import numpy as np
import torch

from pipeline.data.pairs import Pairs
from pipeline.models.systems import build
from pipeline.ops.precision import open_device
from pipeline.planning.runs import finetune_run
from pipeline.support.threads import CHOICES
from pipeline.text.vocabulary import EOS, SPECIALS, Vocabulary
from pipeline.training.step import Step

from .harness import settings

ROUNDS, SECONDS = 5, 2.0  # each case runs for a fixed time, so a bad setting cannot drag on
WORDS, BATCHES, SENTENCES = 300, 8, 50  # about the sample's vocabulary, and its 512 tokens a batch
# It ends when this process does, however that comes about.
NEIGHBOUR = """
import os
parent = os.getppid()
print(flush=True)
while os.getppid() == parent:
    sum(range(100_000))
"""


def neighbour() -> dict[str, Any]:
    """Milliseconds for an update of the sample's model, as medians over rounds that take turns."""
    threads, update = torch.get_num_threads(), _updater()
    rounds = []
    for _ in range(ROUNDS):
        one, idle = _time(update, 1), _time(update, threads)
        with _busy_process():
            rounds.append((one, idle, _time(update, threads)))
    one, idle, busy = map(median, zip(*rounds, strict=True))
    return {
        "unit": "ms/update",
        "threads": threads,
        "waiting": {name: os.environ[name] for name in CHOICES if name in os.environ},
        "one_thread": round(one, 2),
        "all_threads_idle": round(idle, 2),
        "all_threads_beside_busy": round(busy, 2),
        "busy_over_one_thread": round(busy / one, 2),
        "worst_round_over_one_thread": round(max(times[2] for times in rounds) / one, 2),
    }


def _updater() -> Callable[[], object]:
    device, rng = open_device("cpu"), np.random.default_rng(0)
    run = finetune_run(settings("sample", "training.device=cpu"), "nmt", 1)
    vocabulary = Vocabulary((*SPECIALS, *(f"w{i}" for i in range(len(SPECIALS), WORDS))), WORDS)
    lengths = rng.integers(5, 14, (2, BATCHES * SENTENCES))
    source, target = (
        [[*rng.integers(len(SPECIALS), WORDS, length), EOS] for length in side] for side in lengths
    )
    step = Step(build(run, vocabulary, 0).train(), Pairs(source, target, device), run)
    batches, numbers = np.arange(len(source)).reshape(BATCHES, SENTENCES), count(1)
    return lambda: step(batches[(number := next(numbers)) % BATCHES], number, 1e-4)


def _time(update: Callable[[], object], threads: int) -> float:
    torch.set_num_threads(threads)
    update()
    start, updates = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < SECONDS:
        update()
        updates += 1
    return 1000 * elapsed / updates


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            process.stdout.readline()
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    print(json.dumps(neighbour(), indent=2))
