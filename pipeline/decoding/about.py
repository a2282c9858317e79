"""What the report is told of a model, besides its translations."""

from typing import Any

import numpy as np
import torch

from ..corpora.split import Split
from ..data.pairs import NO_IMAGE, Pairs
from ..models.folder import TrainedModel
from ..models.systems import shown, summary_line
from ..text.mask import Mask

STANDARD = ("epoch", "update", "bleu", "chrf3", "perplexity", "averaged")  # every system has these
LOOKS = 4  # sentences of each split


def about(model: TrainedModel) -> dict[str, Any]:
    system, selected = model.system, model.summary["selected"]
    own = [
        name
        for name in selected
        if name in system.diagnostics or not (name in STANDARD or name.startswith("train_"))
    ]
    return {
        "system": {
            "description": summary_line(system),
            "reads_images": any(hasattr(member, "image_mean") for member in system.members),
            "needs_image_at_test": system.needs_image_at_test,
            "control": system.control is not None,
        },
        "features": model.features,
        "selected": selected,
        "diagnostics": shown(system, own),
    }


@torch.inference_mode()
def looks(model: TrainedModel, split: Split, pairs: Pairs, mask: Mask) -> list[dict[str, Any]]:
    """Where the masked words look, in the first sentences that have some and a new photo."""
    side, found = model.features.get("grid", 0), list[dict[str, Any]]()
    for row in np.flatnonzero(pairs.image_rows.cpu() != NO_IMAGE).tolist():
        if split.images[row] in (look["image"] for look in found):
            continue
        batch = pairs.batch(np.array([row]))
        if len(found) == LOOKS or (weights := model.system.look(batch)) is None:
            break
        tokens = [model.vocabulary.tokens[i] for i in batch.source.ids.tolist()]
        places = [i for i, token in enumerate(tokens) if token in mask.tokens]
        words = [
            {"word": word, "token": tokens[i], "weights": weights[0, i].view(side, side).tolist()}
            for word, i in zip(mask.hidden(split.source[row]), places, strict=False)
        ]
        if words:
            found.append({"line": row + 1, "image": split.images[row], "words": words})
    return found
