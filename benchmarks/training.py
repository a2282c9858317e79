"""Training speed, in target tokens a second without padding."""

import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

import numpy as np
import torch

from pipeline import fairseq
from pipeline.config.schema import Run
from pipeline.corpora.split import Split
from pipeline.data.batching import epoch_batches
from pipeline.data.pairs import Pairs
from pipeline.models.system import System
from pipeline.models.systems import build
from pipeline.ops.linear import linear
from pipeline.ops.precision import computing_in, open_device, resolve
from pipeline.planning.runs import finetune_run
from pipeline.text.vocabulary import Vocabulary
from pipeline.training.step import make_step

from .harness import in_turns, per_second, settings, with_ratios

# Batches are counted in sentences, since fairseq's token limit counts padding: 276 are 4,096 tokens.
TINY = ("tiny", "training.clip=1", "training.batch_unit=sentences", "training.batch_size=276")
LSTM = ("paper",)
FEATURES = 2048


class Training:
    def __init__(self, bpe: Path, binarised: Path) -> None:
        self.device, self.binarised = open_device(), binarised
        self.updates = 8 if self.device.type == "cpu" else 100
        train = Split.read(bpe, "train", ("en", "de"))
        self.vocabulary = Vocabulary.build(train.source, train.target)
        sides = (
            [self.vocabulary.encode(line) for line in side] for side in (train.source, train.target)
        )
        features = (
            np.random.default_rng(0).random((len(train), FEATURES), np.float32).astype(np.float16)
        )
        self.pairs = Pairs(next(sides), next(sides), self.device, features, np.arange(len(train)))

    def against_fairseq(self, recipe: tuple[str, ...]) -> dict[str, Any]:
        run = _run(*recipe)
        sides = {
            "ours": self.ours(run),
            "ours_fp32": self.ours(_run(*recipe, "training.precision=fp32")),
            "peer": lambda: self.peer(run),
        }
        if self.device.type == "cpu":  # an estimate of the loss, so it is no part of the ratio
            sides["ours_sampled_words"] = self.ours(_run(*recipe, "finetune.sampled_words=800"))
        rates = with_ratios(in_turns(sides))
        return rates | {
            "unit": "target tokens/s",
            "precision": {"ours": resolve("auto", self.device), "peer": "fp32"},
            "ours_gflops": round(rates["ours"] * self.operations(run) / 1e9, 1),
        }

    def latent_cost(self, recipe: tuple[str, ...]) -> dict[str, float]:
        """The time of a step, as a multiple of nmt's, when every sentence has an image."""
        rates = in_turns(
            {name: self.ours(_run(*recipe, system=name)) for name in ("nmt", "vmmt_f", "vmmt_c")}
        )
        return {name: round(rates["nmt"] / rates[name], 2) for name in ("vmmt_f", "vmmt_c")}

    def ours(self, run: Run) -> Callable[[], float]:
        system = build(run, self.vocabulary, FEATURES).to(self.device)
        return timed_updates(system, self.pairs, run, self.updates)

    def peer(self, run: Run) -> float:
        """fairseq's own rate, leaving out the first of three logging intervals."""
        interval = self.updates // 2
        quiet = fairseq.flags(
            log_interval=interval, no_save=True, disable_validation=True, save_dir=self.binarised
        )
        log = fairseq.call(
            "train",
            self.binarised,
            *fairseq.model_flags(run),
            *fairseq.training_flags(run, 3 * interval),
            *quiet,
        )
        rows = [
            json.loads(line[line.index("{") :])
            for line in log.splitlines()
            if "| train_inner |" in line
        ][1:]
        return harmonic_mean(
            [float(row["wps"]) for row in rows], [float(row["wpb"]) for row in rows]
        )

    def operations(self, run: Run) -> float:
        """Floating-point operations for each target token: 6 for each weight that a token meets."""
        backbone = build(run, self.vocabulary, FEATURES).backbone
        sources = self.pairs.source.lengths.sum() / self.pairs.target.lengths.sum()
        total = float(backbone.output_layer()[0].numel())
        for name, weight in backbone.named_parameters():
            if (
                weight.ndim == 2
                and not any(part in name for part in ("embedding", "bridge"))
                and name != "output.weight"
            ):
                on_source = any(part in name for part in ("encoder", "memory", "bilinear"))
                total += weight.numel() * (sources if on_source else 1)
        return 6 * total


def timed_updates(system: System, pairs: Pairs, run: Run, updates: int) -> Callable[[], float]:
    """Warms up, and gives what measures the rate of that many updates."""
    step = make_step(system, pairs, run)
    rows, rng, numbers = [np.arange(len(pairs))], np.random.default_rng(0), count(1)
    size, unit = run.training.batch_size, run.training.batch_unit
    batches = epoch_batches(pairs, rows, size, unit, rng)[:updates]

    def train(batches: list[np.ndarray]) -> None:
        torch.stack([step(batch, next(numbers), 1e-4) for batch in batches]).cpu()

    train(batches[:2] if pairs.device.type == "cpu" else 2 * batches)  # a GPU records its graphs
    tokens = sum(int(pairs.target.lengths[batch].sum()) for batch in batches)
    return lambda: per_second(tokens, lambda: train(batches))


def _run(*arguments: str, system: str = "nmt") -> Run:
    return finetune_run(settings(*arguments), system, 1)


def matrix_rates(device: torch.device) -> dict[str, float]:
    """GFLOP/s of a large matrix product, in fp32 and in the automatic precision: the limit."""

    size = 1024 if device.type == "cpu" else 8192
    x, weight = torch.randn(2, size, size, device=device)

    def measure(precision: str) -> float:
        with computing_in(precision, device):
            return per_second(
                40 * size**3 / 1e9, lambda: [linear(x, weight)[0, 0].item() for _ in range(20)]
            )

    return {
        p: round(max(measure(p) for _ in range(5)), 1)
        for p in dict.fromkeys(["fp32", resolve("auto", device)])
    }
