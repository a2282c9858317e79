"""Turns the splits that a run trains on into tensors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from ..config.schema import Run
from ..corpora.split import Split
from ..data.images import apply_control
from ..data.pairs import NO_IMAGE, Pairs
from ..support.errors import InputError
from ..text.bpe import join_pieces
from ..text.vocabulary import EOS, Vocabulary
from ..vision.photos import WHERE_TO_GET
from ..vision.store import FeatureFile
from .validation import Validation


@dataclass(frozen=True)
class Dataset:
    vocabulary: Vocabulary
    pairs: Pairs
    groups: list[np.ndarray]  # rows of `pairs` that share each batch equally
    validation: Validation
    images: np.ndarray  # the features of the gold pairs' images
    origin: dict[str, Any]  # how those were made

    @classmethod
    def build(
        cls,
        run: Run,
        vocabulary: Vocabulary,
        splits: list[Split],
        val: Split,
        features: FeatureFile | None,
        device: torch.device,
    ) -> Self:
        """`splits` is the gold split, then the synthetic one if there is one."""
        features = features or FeatureFile([], np.zeros((0, 0), np.float16), {})
        gold_rows = np.setdiff1d(features.rows(splits[0].images), [NO_IMAGE])
        matrix, rows = (
            features.matrix,
            features.rows(name for split in splits for name in split.images),
        )
        if run.images:
            if not len(gold_rows):
                raise InputError(
                    f"{run.system} needs images, and no training pair has one. {WHERE_TO_GET}"
                )
            matrix, rows = apply_control(
                run.images.control, matrix, rows, np.random.default_rng(run.seed)
            )

        def encode(parts: list[Split], matrix: np.ndarray, rows: np.ndarray) -> Pairs:
            sources = [vocabulary.encode(line) for part in parts for line in part.source]
            if run.tag:  # a leading EOS, which no gold source has, marks a synthetic one
                gold = len(parts[0])
                sources[gold:] = [[EOS, *source] for source in sources[gold:]]
            targets = [vocabulary.encode_target(line) for part in parts for line in part.target]
            return Pairs(sources, targets, device, matrix, rows)

        ends = np.cumsum([len(split) for split in splits])
        val_pairs = encode([val], features.matrix, features.rows(val.images))
        return cls(
            vocabulary,
            encode(splits, matrix, rows),
            np.split(np.arange(ends[-1]), ends[:-1]),
            Validation(val_pairs, [join_pieces(line) for line in val.target], vocabulary),
            features.matrix[gold_rows],
            features.origin | {"size": matrix.shape[1]} if run.images else {},
        )


def both_ways(split: Split) -> tuple[Vocabulary, Split]:
    """A reversed split together with its mirror image, under the forward systems' own ids."""
    forward = Vocabulary.build(split.target, split.source)
    doubled = Split(split.source + split.target, split.target + split.source, split.images * 2)
    return forward.all_outputs(), doubled
