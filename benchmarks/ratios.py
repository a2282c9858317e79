"""The median and range of each ratio over the kept runs of `make bench`: python -m benchmarks.ratios"""

from collections import defaultdict
from pathlib import Path
from statistics import median

from pipeline.support.files import read_json

RUNS = Path(__file__).parent / "results" / "speed"
# A case, our side, and the side that it is compared with.
RATIOS = [
    ("train_transformer", "ours", "peer"),
    ("train_transformer", "ours_fp32", "peer"),
    ("train_transformer", "ours_sampled_words", "peer"),
    ("train_lstm", "ours", "peer"),
    ("train_lstm", "ours_fp32", "peer"),
    ("train_lstm", "ours_sampled_words", "peer"),
    ("decode_beam", "ours", "peer"),
    ("decode_beam", "ours", "ctranslate2"),
    ("decode_beam", "ours_auto", "ctranslate2"),
    ("decode_greedy", "ours", "peer"),
    ("decode_pretrained", "ours", "peer"),
    ("one_at_a_time", "ours", "peer"),
    ("features", "ours", "peer"),
    ("features", "ours_fp32", "peer"),
]


def main() -> None:
    by_instructions = defaultdict(list)
    for run in map(read_json, sorted(RUNS.glob("*.json"))):
        by_instructions[run["hardware"]["gpu"] or run["hardware"]["instructions"]].append(run)
    for instructions, runs in by_instructions.items():
        print(f"{instructions}, {len(runs)} runs")
        for case, ours, peer in RATIOS:
            found = (run.get(case, {}) for run in runs)
            rates = [(each[ours], each[peer]) for each in found if ours in each]
            if ratios := [a / b for a, b in rates]:
                a, b = map(median, zip(*rates, strict=True))
                print(
                    f"  {case:18} {ours:18} {a:8,.0f}  {peer:11} {b:6,.0f}  "
                    f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                )


if __name__ == "__main__":
    main()
