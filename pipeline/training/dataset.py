"""The text that a run learns from, in subwords and as tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from ..bases.base_tokenizer import tokenizer_of
from ..config.schema import Run
from ..corpora.split import Split
from ..data.batching import NoiseGrid, apply_control
from ..data.pairs import NO_IMAGE, Pairs
from ..models import system_class
from ..models.stored import TrainedModel
from ..support.errors import InputError
from ..text.masks import Mask
from ..text.vocabulary import EOS, Vocabulary
from ..vision.store import WHERE_TO_GET, FeatureFile, side_of
from .validation import Validation


@dataclass(frozen=True)
class TrainingText:
    train: Split
    val: Split
    codes: bytes
    truecase: dict[str, str] = field(default_factory=dict)  # of the target language
    synthetic: Sequence[Split] = ()  # the back-translated pairs, then any from the teachers
    lessons: Split | None = None  # as written; they take the place of `train`

    def for_run(self, run: Run, mask: Mask, start: TrainedModel | None) -> tuple[Vocabulary, Self]:
        """The run's vocabulary, and the text in its subwords."""
        train, tokenizer = self.train, tokenizer_of(run)
        if run.data == "both_ways":  # under the forward systems' own ids
            forward = tokenizer.vocabulary(train.target, train.source)
            both = Split(train.source + train.target, train.target + train.source, train.images * 2)
            return forward.all_outputs(), replace(self, train=both)
        text = self
        if start and run.start == "stored":
            vocabulary, forms = start.vocabulary, start.truecase | self.truecase
            text = replace(self, codes=start.codes, truecase=forms)
        else:
            vocabulary = tokenizer.vocabulary(train.source, train.target)
        if text is not self or mask.words:
            source, target = tokenizer.segmenters(text.codes, run.languages, vocabulary)
            mask = replace(mask, key=tokenizer.for_scoring(run.source))
            text = text._mapped(
                lambda line: mask.pieces(tokenizer.join(line), source),
                str if text is self else lambda line: target(tokenizer.join(line)),
            )
        if self.lessons:
            train = self.lessons.map(*tokenizer.segmenters(text.codes, run.languages, vocabulary))
            vocabulary = vocabulary.with_outputs(tokenizer.vocabulary(train.source, train.target))
            text = replace(text, train=train)
        tokens = tuple(dict.fromkeys(vocabulary.tokens + mask.tokens))
        return replace(vocabulary, tokens=tokens), text

    def _mapped(self, source: Callable[[str], str], target: Callable[[str], str]) -> Self:
        train, val = self.train.map(source, target), self.val.map(source, target)
        synthetic = [split.map(source, target) for split in self.synthetic]
        return replace(self, train=train, val=val, synthetic=synthetic)


SAMPLED_GRIDS = 300  # images whose patches stand for all


@dataclass(frozen=True)
class Dataset:
    vocabulary: Vocabulary
    pairs: Pairs
    groups: list[np.ndarray]  # rows of `pairs` that share each batch equally
    validation: Validation
    images: np.ndarray  # the features of the gold pairs' images
    patches: np.ndarray | None  # of some of those
    origin: dict[str, Any]  # how they were made

    @property
    def image_share(self) -> float:
        """Of an average batch's pairs, those with an image."""
        present = (self.pairs.image_rows != NO_IMAGE).cpu().numpy()
        return float(np.mean([present[group].mean() for group in self.groups]))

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
        """`splits` is the gold split, then any synthetic ones, of which the first is back-translated."""
        if not (features and run.images):
            features = FeatureFile([], np.zeros((0, 0), np.float16), {})
        gold_rows = np.setdiff1d(features.rows(splits[0].images), [NO_IMAGE])
        matrix, rows = features.matrix, features.rows(n for split in splits for n in split.images)
        origin: dict[str, Any] = {}
        grid: Any = None
        own_grid = patches = None
        if run.images:
            if not len(gold_rows):
                raise InputError(
                    f"{run.system} needs images, and no training pair has one. {WHERE_TO_GET}"
                )
            origin = features.origin | {"size": matrix.shape[1], "grid": 0}
            rng = np.random.default_rng(run.seed)
            matrix, rows = apply_control(run.images.control, matrix, rows, rng)
        if run.images and run.images.patches:
            if (grid := features.grid) is None:
                raise InputError(f"{run.system} needs patches: set features.grid to 7, or so")
            origin |= {"grid": side_of(grid), "patch_size": grid.shape[2]}
            own_grid = grid
            patches = grid[gold_rows[:: -(-len(gold_rows) // SAMPLED_GRIDS)]].astype(np.float32)
            if run.images.control == "noise":
                grid = NoiseGrid(patches, len(grid), run.seed)

        def encode(parts: list[Split], matrix: np.ndarray, rows: np.ndarray, grid: Any) -> Pairs:
            sources = [vocabulary.encode(line) for part in parts for line in part.source]
            if run.tag:  # a leading EOS, which no real source has, marks a synthetic one
                made = slice(len(parts[0]), sum(map(len, parts[:2])))
                sources[made] = [[EOS, *source] for source in sources[made]]
            targets = [vocabulary.encode_target(line) for part in parts for line in part.target]
            return Pairs(sources, targets, device, matrix, rows, grid)

        ends = np.cumsum([len(split) for split in splits])
        groups = np.split(np.arange(ends[-1]), ends[:-1])
        if system_class(run.system).only_photographed:
            groups = [kept for group in groups if len(kept := group[rows[group] != NO_IMAGE])]
        val_pairs = encode([val], features.matrix, features.rows(val.images), own_grid)
        return cls(
            vocabulary,
            encode(splits, matrix, rows, grid),
            groups,
            Validation(val_pairs, val.target, vocabulary, run),
            features.matrix[gold_rows],
            patches,
            origin,
        )
