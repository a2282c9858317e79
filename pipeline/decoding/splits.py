"""Decodes a workspace's validation and test sets with one model, or one ensemble."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..config.registry import DESCRIBERS
from ..config.schema import Decode
from ..corpora.split import Split, part_of
from ..data.images import wrong_images
from ..data.pairs import NO_IMAGE, Pairs
from ..models.ensemble import load_models
from ..models.folder import TrainedModel
from ..ops.precision import computing_in, open_device
from ..support import paths
from ..support.errors import InputError
from ..support.files import write_json, write_lines
from ..text.bpe import join_pieces
from ..vision.store import FeatureFile
from .search import perplexity, search

EMBEDDED = 500  # validation sentences whose vectors are kept for the report


class SplitDecoder:
    def __init__(self, folders: list[Path], settings: Decode) -> None:
        self.model, self.settings = load_models(folders), settings
        self.device = open_device(self.model.run.training.device)
        self.model.system.to(self.device)
        self.describes = self.model.run.system in DESCRIBERS

    def write_all(self, splits: list[str], output: Path) -> None:
        figures = {name: self._write(name, output) for name in splits}
        write_json(
            output / "figures.json", {"selected": self.model.summary["selected"], "splits": figures}
        )

    def _write(self, name: str, output: Path) -> dict[str, Any]:
        """SPLIT.txt and SPLIT.CONDITION.txt. A description model leaves lines without an image empty."""
        model, run = self.model, self.model.run
        whole = Split.read(paths.TOKENS / part_of(name), name, (run.source, run.target))
        matrix, image_rows = self._features(name, whole)
        rows = np.flatnonzero(image_rows != NO_IMAGE) if self.describes else np.arange(len(whole))
        split, image_rows = whole.keep(rows), image_rows[rows]
        sources, targets = model.encode_sources(split.source), model.encode_targets(split.target)
        pairs = Pairs(sources, targets, self.device, matrix, image_rows)
        conditions = {"": pairs}
        if model.system.needs_image_at_test and len(set(image_rows) - {NO_IMAGE}) > 1:
            wrong = wrong_images(image_rows, np.random.default_rng(0))
            conditions[".wrong_image"] = Pairs(sources, None, self.device, matrix, wrong)
        if self.describes and "_" in run.system:
            writer = TrainedModel.load(paths.SOURCE_MODELS / str(run.seed) / "mlm").system.to(
                self.device
            )
            described = [best.ids for (best,) in search(writer, pairs)]
            conditions[".crosslingual"] = Pairs(described, None, self.device, matrix, image_rows)
        for suffix, inputs in conditions.items():
            lines = dict(zip(rows.tolist(), self._translate(inputs, name + suffix), strict=True))
            write_lines(
                output / f"{name}{suffix}.txt", (lines.get(row, "") for row in range(len(whole)))
            )
        if name == "val":
            with torch.inference_mode():
                vectors = model.system.embed(pairs.batch(np.arange(min(len(pairs), EMBEDDED))))
            if vectors is not None:
                np.save(output / "val.vectors.npy", vectors.cpu().numpy())
        figures: dict[str, Any] = {"rows": rows.tolist()} if self.describes else {}
        return figures | ({"perplexity": perplexity(model.system, pairs)} if len(pairs) else {})

    def _features(self, name: str, split: Split) -> tuple[np.ndarray, np.ndarray]:
        none = (
            np.zeros((0, self.model.features.get("size", 0)), np.float16),
            np.full(len(split), NO_IMAGE),
        )
        if not (self.describes or self.model.system.needs_image_at_test):
            return none
        path = paths.FEATURES / f"{part_of(name)}.h5"
        features = FeatureFile.load(path)
        if not features.names:
            return none
        if features.origin.get("weights_sha256") != self.model.features.get("weights_sha256"):
            raise InputError(
                f"{path} was made with other weights than the training features; "
                "give photos for all splits, or .npy files for all"
            )
        return features.matrix, features.rows(split.images)

    def _translate(self, pairs: Pairs, description: str) -> list[str]:
        settings = self.settings
        beam = 1 if self.describes else settings.beam
        with computing_in(settings.precision, self.device):
            found = search(
                self.model.system,
                pairs,
                beam,
                settings.length_penalty,
                settings.batch_size,
                description=description,
            )
        return [
            join_pieces(self.model.vocabulary.decode(hypotheses[0].ids)) for hypotheses in found
        ]
