"""Runs every benchmark and writes speed.json: python -m benchmarks.speed MULTI30K IMAGES"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pipeline  # noqa: F401  (it must come before torch, to set how threads wait)

# isort: split
import torch

from pipeline import fairseq
from pipeline.ops.native import instruction_set
from pipeline.ops.precision import has_bf16, open_device
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_lines, write_json
from pipeline.support.threads import WAITING
from stages import paths

from .decoding import Decoding
from .harness import ROOT, prepare, run_stage
from .ratios import RUNS
from .scaling import scaling
from .training import LSTM, TINY, Training, matrix_rates

# The model that every side decodes: quick_adam's reverse model, which translates both ways.
RECIPE = (
    "multi30k",
    "quick_adam",
    "systems=[nmt]",
    "corpus.tests=[test_2016_flickr]",
    "reverse.epochs=2",
    "reverse.warmup=200",
)
GREEDY_SHARE = 10  # every tenth caption of the back-translation job


def hardware() -> dict[str, Any]:
    device, cpuinfo = open_device(), Path("/proc/cpuinfo")
    names = (
        [line.split(": ")[1] for line in read_lines(cpuinfo) if line.startswith("model name")]
        if cpuinfo.exists()
        else []
    )
    return {
        "cpu": names[0] if names else platform.processor(),
        "instructions": instruction_set(),
        "cpu_has_bf16": has_bf16(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if device.type == "cuda" else None,
        "matrix_gflops": matrix_rates(device),
        "versions": {name: version(name) for name in ("torch", "ctranslate2")},
    }


def alone(
    costs: dict[str, dict[str, float]], training: Training, scratch: Path
) -> Iterator[tuple[str, Any]]:
    """The cases that have no peer."""
    neighbour = subprocess.check_output([sys.executable, "-m", "benchmarks.neighbour"], cwd=ROOT)
    yield "busy_neighbour", json.loads(neighbour)
    seconds = costs["tokenize"]["seconds"] + costs["bpe"]["seconds"]
    yield "tokenize_and_bpe_seconds", round(seconds, 1)
    yield "ten_times_the_corpus", scaling(scratch / paths.CORPUS / "training", scratch)
    yield (
        "step_cost_over_nmt",
        {"transformer": training.latent_cost(TINY), "lstm": training.latent_cost(LSTM)},
    )


def apart(module: str, *given: Path) -> Iterator[tuple[str, Any]]:
    """Its cases, in a process with its own memory."""
    command = sys.executable, "-m", f"benchmarks.{module}", *map(str, given)
    yield from json.loads(subprocess.check_output(command, cwd=ROOT)).items()


def measure(
    multi30k: Path, images: Path, scratch: Path, ratios_only: bool
) -> Iterator[tuple[str, Any]]:
    yield "hardware", hardware()
    yield from apart("translating", multi30k, images)
    costs = prepare(scratch, *RECIPE, f"corpus.path={multi30k}")
    fairseq.binarise(scratch / paths.BPE, "en", "de", scratch / "binarised")
    training = Training(scratch / paths.BPE, scratch / "binarised")
    if not ratios_only:
        yield from alone(costs, training, scratch)
    yield "train_transformer", training.against_fairseq(TINY)
    yield "train_lstm", training.against_fairseq(LSTM)

    run_stage(scratch, "train_reverse")
    decoding = Decoding(scratch / paths.REVERSE, scratch)
    test = read_lines(scratch / paths.TOKENS / "tests" / "test_2016_flickr.en")
    yield "decoded_model_validation_bleu", round(decoding.model.summary["selected"]["bleu"], 1)
    yield (
        "decode_beam",
        decoding.beam(list(map(decoding.model.segmenters[0], test)), training.vocabulary.outputs),
    )
    yield (
        "decode_greedy",
        decoding.greedy(read_lines(scratch / paths.BPE / "mono.de")[::GREEDY_SHARE]),
    )
    if not ratios_only:
        yield from apart("pretrained", multi30k)


def share_threads() -> None:
    """The peers get as many as we do."""
    fairseq.program("train")
    open_device()
    os.environ["OMP_NUM_THREADS"] = str(torch.get_num_threads())
    if WAITING.items() <= os.environ.items():  # our torch has read these; fairseq keeps its own
        for name in WAITING:
            del os.environ[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi30k", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument(
        "--ratios-only", action="store_true", help="only the main tables' cases; keeps speed.json"
    )
    given = parser.parse_args()
    share_threads()
    start, results = time.monotonic(), dict[str, Any]()
    kept = RUNS / time.strftime("%Y-%m-%d-%H%M.json")
    with tempfile.TemporaryDirectory() as scratch:
        cases = measure(
            given.multi30k.resolve(), given.images.resolve(), Path(scratch), given.ratios_only
        )
        for name, result in cases:
            print(f"[{time.monotonic() - start:.0f} s] {name}: {result}", flush=True)
            results |= {name: result, "minutes": round((time.monotonic() - start) / 60, 1)}
            write_json(kept, results)
    if not given.ratios_only:
        write_json(Path(__file__).with_suffix(".json"), results)


if __name__ == "__main__":
    with reporting_errors():
        main()
