"""Moves a tuned model part of the way back to its start, which undoes some of its teacher's mistakes.

python -m benchmarks.blend TUNED START FOLDER
"""

import sys
from pathlib import Path

from pipeline.models.stored import TrainedModel
from pipeline.support.errors import reporting_errors

SHARE = 0.25  # of the start
TRANSLATING = (
    "backbone.",
    "prior_net.",
)  # the rest serves training alone, and stays the tuned model's


def main(tuned: str, start: str, folder: str) -> None:
    model, theirs = (
        TrainedModel.load(Path(tuned)),
        TrainedModel.load(Path(start)).system.state_dict(),
    )
    for name, value in model.system.state_dict().items():
        if name.startswith(TRANSLATING):
            value.lerp_(theirs[name], SHARE)
    model.summary["notes"].append(
        "after these validations, averaged with the model that it continues"
    )
    model.save(folder)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
