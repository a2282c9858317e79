"""Requests that arrive together are decoded together, one batch at a time."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from starlette.exceptions import HTTPException

from ..support.errors import InputError
from ..translating.records import Request, Result
from . import limits

if TYPE_CHECKING:
    from ..translator import Translator

BATCH = 256  # texts, after which a batch takes no further job
LULL = 0.004  # seconds without a new job, after which a batch starts
LULLS = 10  # at most, before it starts all the same


class Job(NamedTuple):
    translator: "Translator"
    n: int
    requests: Sequence[Request]
    results: asyncio.Future[list[Result]]


class Batcher:
    """It lives on one event loop, and decodes on one other thread."""

    def __init__(self) -> None:
        self.waiting = 0  # texts, with those being decoded
        self._jobs: deque[Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def answer(
        self, translator: "Translator", requests: Sequence[Request], n: int = 1
    ) -> list[Result]:
        if self.waiting + len(requests) > limits.MAX_WAITING:
            raise limits.busy()
        job = Job(translator, n, requests, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self.waiting += len(requests)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await asyncio.shield(job.results)
        finally:
            self.waiting -= len(requests)

    async def _work(self) -> None:
        while self._jobs:
            await self._lull()
            await self._decode(self._take())

    async def _lull(self) -> None:
        """The clients of the last batch are about to ask again."""
        for _ in range(LULLS):
            before = len(self._jobs)
            await asyncio.sleep(LULL)
            if len(self._jobs) == before:
                return

    def _take(self) -> list[Job]:
        """The oldest job, and the others that one call can answer with it."""
        first, batch, size = self._jobs[0], [], 0
        for _ in range(len(self._jobs)):
            job = self._jobs.popleft()
            if size < BATCH and job.translator is first.translator and job.n == first.n:
                batch.append(job)
                size += len(job.requests)
            else:
                self._jobs.append(job)
        return batch

    async def _decode(self, batch: list[Job]) -> None:
        """If a batch fails, its jobs go one by one, so that only the guilty one fails."""
        try:
            results = await asyncio.wrap_future(self._thread.submit(_answered, batch))
        except Exception as error:
            if len(batch) == 1:
                return batch[0].results.set_exception(_failure(error))
            for job in batch:
                await self._decode([job])
        else:
            for job, own in zip(batch, results, strict=True):
                job.results.set_result(own)


def _answered(batch: list[Job]) -> list[list[Result]]:
    requests = [request for job in batch for request in job.requests]
    results = iter(batch[0].translator.answer(requests, n=batch[0].n, advance=lambda _: None))
    return [list(islice(results, len(job.requests))) for job in batch]


def _failure(error: Exception) -> HTTPException:
    known = isinstance(error, InputError)  # such as an encoder that cannot be downloaded
    logging.getLogger(__name__).error("error: %s", error, exc_info=None if known else error)
    return HTTPException(500, f"Cannot translate text: {error if known else 'see the log'}")
