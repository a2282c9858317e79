"""One update: forward, backward and the optimiser. Nothing in it waits for the device."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ..config.schema import Run
from ..data.batching import fixed_shape
from ..data.pairs import FILLER, Pairs
from ..models.system import Objective, System
from ..ops import distributed
from ..ops.precision import computing_in, cudnn_in, resolve
from ..text.vocabulary import PAD
from .optimizer import OTHERS, Optimizer

Recording = tuple[
    torch.cuda.CUDAGraph, Tensor, Tensor
]  # with the rows that it reads, and its result


def word_chance(labels: Tensor, outputs: int, words: int) -> Tensor:
    """Each word's chance of being scored in a step: by the root of its count, `words` on average."""
    weights = (torch.bincount(labels, minlength=outputs) + 1.0).sqrt()
    chance = weights * words / weights.sum()
    for _ in range(20):  # what the cap at 1 takes from frequent words goes to the others
        chance = (chance * words / chance.sum()).clamp(max=1)
    return chance


class Step:
    """Calling it updates the model, and gives each of `names` as a mean over the batch's sentences."""

    def __init__(self, system: System, pairs: Pairs, run: Run) -> None:
        self.system, self.pairs, self.run = system, pairs, run
        self.settings, self.device = run.training, pairs.device
        self.precision = resolve(self.settings.precision, self.device)
        self.model: nn.Module = system
        if distributed.processes() > 1:
            self.model = DistributedDataParallel(system, forward_sync_buffers=False)
        self.optimizer = Optimizer(system, run, self.device)
        outputs, chance = len(system.backbone.output_layer()[0]), None
        if self.device.type == "cpu" and 0 < run.phase.sampled_words < outputs:
            chance = word_chance(pairs.target.ids, outputs, run.phase.sampled_words)
        elif self.device.type != "cpu" and run.phase.sampled_words and distributed.rank() == 0:
            print("note: sampled_words is for CPUs; a GPU scores the whole vocabulary")
        update = torch.zeros((), device=self.device)
        self.objective = Objective(
            update, self.settings.label_smoothing, chance, run.phase.consistency
        )
        self.names: list[str] = []

    def __call__(self, rows: np.ndarray, update: int, rate: float) -> Tensor:
        self._reseed(update)
        self.optimizer.set_rate(rate)
        self.objective.update.fill_(update)
        share = rows[distributed.rank() :: distributed.processes()]
        return self.launch(share if len(share) else np.array([FILLER]))

    def launch(self, rows: np.ndarray) -> Tensor:
        return self.update(self.upload(rows), self.pairs.longest(rows))

    def upload(self, rows: np.ndarray) -> Tensor:
        on_host = torch.from_numpy(np.ascontiguousarray(rows))
        return (
            on_host.pin_memory().to(self.device, non_blocking=True)
            if self.device.type == "cuda"
            else on_host
        )

    def update(self, rows: Tensor, longest: tuple[int, int]) -> Tensor:
        batch = self.pairs.gather(rows.repeat(2) if self.objective.consistency else rows, longest)
        sentences = distributed.total(batch.real.sum())
        by_tokens = self.settings.batch_unit == "tokens"
        size = distributed.total((batch.target.ids != PAD).sum()) if by_tokens else sentences
        with computing_in(self.precision, self.device):
            terms = self.model(batch, self.objective)
        self.system.zero_grad()
        loss = terms["loss"] * distributed.processes() / size  # DDP averages the gradients
        with cudnn_in(self.precision, self.device):
            loss.backward()
        with computing_in(self.precision, self.device):
            norm = self.optimizer.step()
        self.names = [*terms, "gradient_norm"]
        means = distributed.total(torch.stack(list(terms.values()))) / sentences
        return torch.cat([means, norm[None]])

    def _reseed(self, update: int) -> None:
        """An update's noise depends on its number alone, so a resumed run needs no saved generator."""
        seed = int(
            np.random.SeedSequence([self.run.seed, update, distributed.rank()]).generate_state(1)[0]
        )
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index].manual_seed(seed)


class CaptureError(Exception):
    """An update cannot be recorded as a graph. Recording runs no kernel, so nothing has changed."""


@contextmanager
def _refusing_to_wait() -> Iterator[None]:
    """torch then refuses to read a value on the host, before CUDA's own refusal spoils the capture."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


class GraphedStep(Step):
    """Small models spend their time on a GPU launching kernels, so this replays whole updates.

    Batches are rounded up to a few shapes. A shape's first update runs as usual, which warms up the
    libraries; its second is recorded. The graphs share their memory, as only one runs at a time.
    Once a recording has failed, this is a plain `Step`.
    """

    def __init__(self, system: System, pairs: Pairs, run: Run) -> None:
        super().__init__(system, pairs, run)
        self.seen: set[tuple[int, ...]] = set()
        self.graphs: dict[tuple[int, ...], Recording] = {}
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = torch.cuda.Stream()
        self.recordable = True

    def __call__(self, rows: np.ndarray, update: int, rate: float) -> Tensor:
        try:
            return super().__call__(rows, update, rate)
        except CaptureError as error:
            print(f"note: {self.run.system} trains without CUDA graphs, as one failed: {error}")
        self.recordable = False
        self.graphs.clear()
        return super().__call__(rows, update, rate)

    def launch(self, rows: np.ndarray) -> Tensor:
        if not self.recordable:
            return super().launch(rows)
        rows, longest = fixed_shape(self.pairs, rows)
        shape, on_device = (len(rows), *longest), self.upload(rows)
        if shape not in self.seen:
            self.seen.add(shape)
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.update(on_device, longest)
            torch.cuda.current_stream().wait_stream(self.stream)
            return result.clone()
        if shape not in self.graphs:
            self.graphs[shape] = self._record(on_device, longest)
        graph, graph_rows, result = self.graphs[shape]
        graph_rows.copy_(on_device)
        graph.replay()
        return result.clone()

    def _record(self, rows: Tensor, longest: tuple[int, int]) -> Recording:
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, self.pool, self.stream), _refusing_to_wait():
                return graph, rows, self.update(rows, longest)
        except RuntimeError as error:
            torch.cuda.set_stream(usual)  # torch stays on the other if it cannot end the capture
            raise CaptureError(str(error).partition("\n")[0]) from error


def make_step(system: System, pairs: Pairs, run: Run) -> Step:
    """Patches are read from disk for each batch, which a graph cannot replay."""
    alone = distributed.processes() == 1 and pairs.grid is None
    possible = pairs.device.type == "cuda" and run.optimizer not in OTHERS and alone
    return (GraphedStep if possible and run.training.cuda_graphs else Step)(system, pairs, run)
