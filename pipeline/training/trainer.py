"""The training loop: validation, selection, averaging, patience and resuming."""

import io
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..config.schema import Run, SelectingPhase
from ..data.batching import epoch_batches
from ..data.pairs import Pairs
from ..models.system import System
from ..ops import distributed
from ..ops.precision import computing_in
from ..support.errors import InputError
from ..support.progress import meter
from ..support.resume import read_sealed, write_sealed
from .optimizer import learning_rate
from .step import make_step

Row = dict[str, float]
Weights = dict[str, Tensor]
Merit = Callable[[Row], float]  # of a validation; more is better
CHECK_EVERY = 20  # updates between two looks at the losses, each of which waits for the device


def high_bleu(row: Row) -> float:
    """While BLEU is under 1 it says nothing, and chrF3 decides."""
    return row["bleu"] if row["bleu"] >= 1 else row.get("chrf3", row["bleu"]) / 100


def high_chrf(row: Row) -> float:
    return row["chrf3"]


def low_perplexity(row: Row) -> float:
    return -row["perplexity"]


@dataclass
class State:
    """With the weights and the optimiser, all that a resumed run needs."""

    update: int = 0
    epoch: int = 1
    position: int = 0  # batches done in this epoch
    logged: list[list[float]] = field(default_factory=list)  # each update since the last validation
    history: list[Row] = field(default_factory=list)  # each validation
    best: Weights = field(default_factory=dict)
    latest: list[Weights] = field(default_factory=list)  # at the validations that are averaged

    @property
    def trained(self) -> list[Row]:
        """The validations but the start's. Patience and the rate follow these alone."""
        return [row for row in self.history if row["update"]]


class Trainer:
    """`groups` are rows of `pairs` that share each batch equally.

    The first of `merits` picks the best validation. Patience lasts while any of them improves.
    """

    def __init__(
        self,
        system: System,
        run: Run,
        pairs: Pairs,
        groups: list[np.ndarray],
        validate: Callable[[System], Row],
        checkpoint: Path | None,
        report: Callable[[Row], None] = lambda row: None,
        merits: Sequence[Merit] = (high_bleu,),
    ) -> None:
        self.system, self.run, self.pairs, self.groups = system, run, pairs, groups
        self.validate, self.checkpoint, self.report = validate, checkpoint, report
        self.merit, self.merits = merits[0], merits
        self.step = make_step(system, pairs, run)
        self.state = State()
        self.pending: list[Tensor] = []
        self.saved_at = time.monotonic()

    def train(self) -> dict[str, Any]:
        """Leave the selected weights in the system, and return a summary of the run."""
        if self.checkpoint and (saved := read_sealed(self.checkpoint)):
            self._resume(saved)
        elif self._must_beat_its_start():
            self._validate(0)
        state, updates = self.state, math.ceil(self.run.phase.epochs * len(self._batches(1)))
        shown = meter(f"training {self.run.system}", updates - state.update)
        with shown if distributed.rank() == 0 else nullcontext(lambda _: None) as advance:
            while state.update < updates and not self._out_of_patience():
                self._epoch(updates, advance)
        if not state.history:
            self._validate(0)
        selected, weights = self._selected(), state.best
        if len(state.latest) > 1:
            row, mean = self._averaged()
            if self.merit(row) > self.merit(selected):
                selected, weights = row, mean
        self.system.load_state_dict(weights)
        self.system.eval()
        return {"selected": selected, "history": state.history}

    def _must_beat_its_start(self) -> bool:
        """But not with lessons: `val` cannot show that the start has learnt none of them."""
        can_translate = self.run.start != "scratch" or self.run.model.has_base
        can_translate &= self.run.data != "lessons"
        return can_translate and isinstance(self.run.phase, SelectingPhase)

    def _epoch(self, updates: int, advance: Callable[[int], None]) -> None:
        state, phase = self.state, self.run.phase
        batches = self._batches(state.epoch)
        period = phase.validate_every * len(batches)
        self.system.train()
        for rows in batches[state.position :][: updates - state.update]:
            self._save_if_due()
            state.update += 1
            state.position += 1
            rate = learning_rate(phase, state.update, updates, state.epoch, state.trained)
            self.pending.append(self.step(rows, state.update, rate))
            advance(1)
            done = (state.epoch - 1) * len(batches) + state.position
            if state.update == updates:
                self._validate(min(state.epoch, phase.epochs))
            elif done // period > (done - 1) // period:
                self._validate(min(round(done / len(batches), 3), phase.epochs))
                if self._out_of_patience():
                    return
                self.system.train()
        state.epoch, state.position = state.epoch + 1, 0

    def _batches(self, epoch: int) -> list[np.ndarray]:
        settings, rng = self.run.training, np.random.default_rng([self.run.seed, epoch])
        return epoch_batches(self.pairs, self.groups, settings.batch_size, settings.batch_unit, rng)

    def _selected(self) -> Row:
        history = self.state.history
        return (
            max(history, key=self.merit)
            if isinstance(self.run.phase, SelectingPhase)
            else history[-1]
        )

    def _out_of_patience(self) -> bool:
        history, phase = self.state.trained, self.run.phase
        if not history or not isinstance(phase, SelectingPhase):
            return False
        improved = max(history.index(max(history, key=merit)) for merit in self.merits)
        return len(history) - 1 - improved >= phase.patience

    def _collect(self) -> None:
        """Fetch the latest losses from the device, and stop at the first that is not finite."""
        rows = torch.stack(self.pending).tolist() if self.pending else []
        self.pending.clear()
        for update, row in enumerate(rows, self.state.update - len(rows) + 1):
            broken = [
                n for n, value in zip(self.step.names, row, strict=True) if not math.isfinite(value)
            ]
            if broken:
                term = next((name for name in broken if name != "loss"), "loss")
                raise InputError(
                    f"{self.run.system}: the {term} term is not finite at update {update}; "
                    "lower the learning rate, or set training.clip"
                )
        self.state.logged += rows

    def _validate(self, epoch: float) -> None:
        self._collect()
        state = self.state
        row: Row = {"epoch": epoch, "update": state.update, **self._scores()}
        if state.logged:
            means = np.mean(state.logged, 0).tolist()
            row |= {
                f"train_{name}": mean for name, mean in zip(self.step.names, means, strict=True)
            }
        state.logged = []
        state.history.append(row)
        weights = {name: value.clone() for name, value in self.system.state_dict().items()}
        if self._selected() is row:
            state.best = weights
        if isinstance(phase := self.run.phase, SelectingPhase) and phase.average > 1 and epoch:
            state.latest = [*state.latest, weights][-phase.average :]
        self.report(row)

    def _scores(self) -> Row:
        with computing_in(self.step.precision, self.pairs.device):
            return distributed.from_first(self.validate(self.system.eval()))

    def _averaged(self) -> tuple[Row, Weights]:
        """The mean of the latest weights, and its validation."""
        latest = self.state.latest
        mean = {
            name: torch.stack([one[name] for one in latest]).mean(0)
            if last.is_floating_point()
            else last
            for name, last in latest[-1].items()
        }
        self.system.load_state_dict(mean)
        row = self.state.history[-1] | self._scores() | {"averaged": len(latest)}
        if distributed.rank() == 0:
            print(f"mean of the last {len(latest)} validated weights  bleu {row['bleu']:.2f}")
        return row, mean

    def _save_if_due(self) -> None:
        if not self.state.update or self.state.update % CHECK_EVERY:
            return
        self._collect()
        if (
            self.checkpoint
            and distributed.rank() == 0
            and time.monotonic() - self.saved_at >= self.run.training.checkpoint_seconds
        ):
            saved = {
                "state": vars(self.state),
                "weights": self.system.state_dict(),
                "optimizer": self.step.optimizer.state(),
            }
            torch.save(saved, data := io.BytesIO())
            write_sealed(self.checkpoint, data.getvalue())
            self.saved_at = time.monotonic()

    def _resume(self, data: bytes) -> None:
        saved = torch.load(io.BytesIO(data), self.pairs.device, weights_only=True)
        self.state = State(**saved["state"])
        self.system.load_state_dict(saved["weights"])
        self.step.optimizer.restore(saved["optimizer"])
        if distributed.rank() == 0:
            print(f"resuming after update {self.state.update}")
        for row in self.state.history:
            self.report(row)
