"""Seconds from BPE'd text to 38 BLEU on val: python -m benchmarks.time_to_quality MULTI30K"""

import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from pipeline import fairseq
from pipeline.planning.runs import finetune_run
from pipeline.support.errors import InputError, reporting_errors
from pipeline.support.files import read_json, write_json
from stages import paths

from .harness import prepare, run_stage, settings
from .speed import hardware, share_threads
from .training import Training

TARGET = 38
SEEDS = [1, 2, 3]
OURS = ("multi30k", "sprint", f"seeds={SEEDS}", "corpus.tests=[]")
# fairseq's token limit counts padding, so its batches are given in sentences: 552 are 8,192 tokens.
PUBLISHED = ("tiny", "training.batch_unit=sentences", "training.batch_size=552")
CURVE = Path(__file__).parent / "results" / "tiny" / "validations.json"  # with beam 5


def published_epochs() -> float:
    """How long the published recipe took to the target in our trainer. fairseq is not run that far."""
    return next(row["epoch"] for row in read_json(CURVE) if row["bleu"] >= TARGET)


def measure(multi30k: Path, scratch: Path) -> dict[str, Any]:
    prepare(scratch, *OURS, f"corpus.path={multi30k}")
    fairseq.binarise(scratch / paths.BPE, "en", "de", scratch / "binarised")
    training = Training(scratch / paths.BPE, scratch / "binarised")
    tokens = published_epochs() * int(training.pairs.target.lengths.sum())
    rounds = []
    for seed in SEEDS:
        seconds = run_stage(scratch, "finetune", f"nmt-{seed}")["seconds"]
        summary = read_json(scratch / paths.MODELS / f"nmt-{seed}" / "model.json")["summary"]
        rate = training.peer(finetune_run(settings(*PUBLISHED), "nmt", seed))
        bleu = round(summary["selected"]["bleu"], 2)
        rounds.append({"seed": seed, "bleu": bleu, "ours": seconds, "peer": round(tokens / rate)})
        print(rounds[-1], flush=True)
    middle = {key: median(row[key] for row in rounds) for key in ("bleu", "ours", "peer")}
    if middle["bleu"] < TARGET:
        raise InputError(f"the median seed reached only {middle['bleu']} BLEU; lengthen sprint")
    return middle | {
        "ratio": round(middle["peer"] / middle["ours"], 1),
        "unit": "seconds",
        "peer_epochs": published_epochs(),
        "rounds": rounds,
    }


def main(multi30k: str) -> None:
    share_threads()
    with tempfile.TemporaryDirectory() as scratch:
        results = {"hardware": hardware()} | measure(Path(multi30k).resolve(), Path(scratch))
    write_json(Path(__file__).with_suffix(".json"), results)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
