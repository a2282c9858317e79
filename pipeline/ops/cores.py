"""Jobs side by side, each on its own share of the cores."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")


def side_by_side(
    work: Callable[[Job], Result], jobs: Iterable[Job], teams: int
) -> Iterator[Result]:
    """`map`, for inference in integers. While one team is in Python, the others' cores still compute."""
    if teams == 1:
        yield from map(work, jobs)
        return
    context, work = copy_context(), torch.inference_mode()(work)
    with ThreadPoolExecutor(teams, "", _keep_to, (torch.get_num_threads() // teams,)) as pool:
        yield from pool.map(lambda job: context.copy().run(work, job), jobs)


def _keep_to(threads: int) -> None:
    """For the calling thread alone: `torch.set_num_threads` would reach those that start later too."""
    torch.get_num_threads()  # torch sets a thread's number at its first use
    ctypes.CDLL(torch._C.__file__).omp_set_num_threads(threads)
