"""The report's section on CoMMuTE: both photos, beside what was written for each."""

from typing import Any

from ..config.schema import Params
from ..evaluation.contrastive import Contrasts, runs_of
from ..evaluation.outputs import Outputs
from .pictures import thumbnail

PAIRS, SIDE = 100, 160  # shown at most, and a photo's pixels


def contrast_section(params: Params, outputs: Outputs) -> dict[str, Any] | None:
    if not (runs := runs_of(outputs.systems)):
        return None
    contrasts = Contrasts.of(params)
    lines = [
        {
            "source": contrasts.sentences[row],
            "reference": contrasts.right[row],
            "photo": thumbnail(photo, SIDE),
            "written": {name: each[0]["written"][row] for name, each in runs.items()},
        }
        for row, photo in enumerate(contrasts.photos[: 2 * PAIRS])
        if photo
    ]
    return {
        "figures": {name: contrasts.figures(each) for name, each in runs.items()},
        "pairs": [lines[start : start + 2] for start in range(0, len(lines), 2)],
    }
