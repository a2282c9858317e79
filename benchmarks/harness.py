"""What the cases share: Multi30k prepared by the real stages, settings, and timing in turns."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from pipeline.config.params import check, parse_yaml
from pipeline.config.schema import Params
from pipeline.planning.presets import compose
from pipeline.support.files import read_lines

ROOT = Path(__file__).parents[1]
ROUNDS = 3
PREPARING = "configure", "corpus", "tokenize", "bpe", "mask"
# A child's peak memory starts at its parent's, so a small process stands between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def settings(*arguments: str) -> Params:
    return check(parse_yaml(compose(ROOT, arguments), "settings"), "settings")


def prepare(folder: Path, *arguments: str) -> dict[str, dict[str, float]]:
    """Makes a workspace in which text-only systems can train, and gives each stage's cost."""
    shutil.copytree(ROOT / "inputs", folder / "inputs")
    (folder / "params.yaml").write_text(compose(ROOT, arguments), "utf-8")
    return {stage: run_stage(folder, stage) for stage in PREPARING}


def run_stage(folder: Path, name: str, *arguments: str) -> dict[str, float]:
    """The wall time and peak memory of a stage's process, start-up included."""
    command = [sys.executable, "-m", f"stages.{name}", *arguments]
    return cost(command, folder, os.environ | {"PYTHONPATH": str(ROOT)})


def cost(command: list[str], folder: Path, environment: dict[str, str]) -> dict[str, float]:
    start = time.perf_counter()
    measured = [sys.executable, "-S", "-c", PEAK_MEMORY, *command]
    kilobytes = subprocess.check_output(measured, cwd=folder, env=environment)
    return {"seconds": round(time.perf_counter() - start, 2), "megabytes": int(kilobytes) // 1024}


def raw_lines(multi30k: Path, name: str) -> list[str]:
    return read_lines(next(multi30k.glob(f"**/task1/raw/{name}.gz")))


def per_second(amount: float, work: Callable[[], object]) -> float:
    """`work` must wait for the device before it returns."""
    start = time.perf_counter()
    work()
    return amount / (time.perf_counter() - start)


def in_turns(
    sides: dict[str, Callable[[], float]], digits: int = 1, rounds: int = ROUNDS
) -> dict[str, float]:
    """Each side's median rate. They take turns, so a slow spell of the machine hits them alike."""
    found = [{name: measure() for name, measure in sides.items()} for _ in range(rounds)]
    return {name: round(median(rates[name] for rates in found), digits) for name in sides}


def with_ratios(rates: dict[str, float]) -> dict[str, float]:
    """ours -> ratio, ours_fp32 -> ratio_fp32, and so on."""
    ours = (name for name in rates if name.startswith("ours"))
    return rates | {
        name.replace("ours", "ratio"): round(rates[name] / rates["peer"], 2) for name in ours
    }
