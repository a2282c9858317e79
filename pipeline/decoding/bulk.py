"""Translates monolingual text in chunks that survive a kill."""

from collections.abc import Sequence

import numpy as np

from ..data.pairs import Pairs
from ..models.folder import TrainedModel
from ..ops.precision import computing_in, decoding_device
from ..support.resume import Resume
from .search import search

CHUNK = 20_000


def translate_in_bulk(
    model: TrainedModel, lines: list[str], beam: int, resume: Resume, on: str
) -> list[str]:
    """BPE pieces in and out, in the training precision: a flipped near tie does no harm here."""
    device = decoding_device(on)
    model.system.to(device)
    batch_size = (1000 if device.type == "cpu" else 8000) // beam

    def translate(chunk: Sequence[str]) -> np.ndarray:
        pairs = Pairs([model.vocabulary.encode(line) for line in chunk], None, device)
        with computing_in(model.run.training.precision, device):
            found = search(model.system, pairs, beam, batch_size=batch_size)
        return np.array([model.vocabulary.decode(hypotheses[0].ids) for hypotheses in found])

    distinct = sorted(dict.fromkeys(lines), key=lambda line: line.count(" "))
    outputs = [
        line
        for chunk in resume.chunks(distinct, CHUNK, translate, "translating")
        for line in chunk.tolist()
    ]
    translation = dict(zip(distinct, outputs, strict=True))
    return [translation[line] for line in lines]
