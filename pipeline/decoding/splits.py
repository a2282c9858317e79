"""Decodes whole validation and test sets with one model, or one ensemble."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..config.registry import DESCRIBERS
from ..config.schema import Decode
from ..corpora.split import Split
from ..data.batching import wrong_images
from ..data.pairs import NO_IMAGE, Pairs
from ..models.stored import TrainedModel
from ..models.systems import shown, summary_line
from ..ops.precision import computing_in
from ..support.errors import InputError
from ..support.files import write_json, write_lines
from ..text.masks import Mask
from ..vision.store import FeatureFile
from .judge import Judge
from .search import Translation, perplexity, search

Drafts = list[list[str]]  # each sentence's normalised translations, best first
EMBEDDED = 500  # validation sentences whose vectors are kept for the report


@dataclass
class SplitDecoder:
    model: TrainedModel
    settings: Decode
    device: torch.device
    mask: Mask = field(default_factory=Mask)
    writer: TrainedModel | None = None  # describes the image, for crosslingual description
    reviser: Callable[[str, dict[str, Drafts]], dict[str, Drafts]] | None = None

    def __post_init__(self) -> None:
        self.describes = self.model.run.system in DESCRIBERS
        self.sees_images = self.describes or self.model.system.needs_image_at_test
        self.model.system.to(self.device)
        self.looks: list[dict[str, Any]] = []

    def write_all(self, splits: dict[str, tuple[Split, FeatureFile | None]], output: Path) -> None:
        """`splits` has the tokenised text of each and, if the model `sees_images`, their features."""
        figures = {name: self._write(name, *data, output) for name, data in splits.items()}
        write_json(output / "figures.json", about(self.model) | {"splits": figures})
        if self.looks:
            write_json(output / "looks.json", self.looks)

    def _write(
        self, name: str, whole: Split, features: FeatureFile | None, output: Path
    ) -> dict[str, Any]:
        """SPLIT.txt and SPLIT.CONDITION.txt. A description model leaves lines without an image empty."""
        model = self.model
        for_scoring = model.tokenizer.for_scoring(model.run.target)
        features = self._usable(name, features)
        image_rows = features.rows(whole.images)
        rows = np.flatnonzero(image_rows != NO_IMAGE) if self.describes else np.arange(len(whole))
        split, image_rows = whole.keep(rows), image_rows[rows]
        mask = replace(self.mask, key=model.tokenizer.for_scoring(model.run.source))
        pieces = [mask.pieces(line, model.segmenters[0]) for line in split.source]
        sources = list(map(model.vocabulary.encode, pieces))

        def with_images(sources: list[list[int]], rows: np.ndarray) -> Pairs:
            targets = model.encode_targets(split.target)
            return Pairs(sources, targets, self.device, features.matrix, rows, features.grid)

        conditions = {"": (pairs := with_images(sources, image_rows))}
        if model.system.needs_image_at_test and len(set(image_rows) - {NO_IMAGE}) > 1:
            wrong = wrong_images(image_rows, np.random.default_rng(0))
            conditions[".wrong_image"] = with_images(sources, wrong)
        if self.writer:
            described = [best.ids for (best,) in search(self.writer.system.to(self.device), pairs)]
            conditions[".crosslingual"] = with_images(described, image_rows)
        drafts = {
            suffix: self._translate(each, split.source, name + suffix)
            for suffix, each in conditions.items()
        }
        if self.reviser:
            drafts = self.reviser(name, drafts)
        for suffix, translations in drafts.items():
            found = {row: best for row, (best, *_) in zip(rows.tolist(), translations, strict=True)}
            lines = [found.get(row, "") for row in range(len(whole))]
            write_lines(output / f"{name}{suffix}.txt", map(for_scoring, lines))
            write_lines(output / f"{name}{suffix}.detok.txt", model.readable(lines))
        if self.mask.words:
            write_lines(output / f"{name}.source.txt", map(self.mask, map(mask.key, split.source)))
            self.looks += [{"split": name} | one for one in looks(model, split, pairs, mask)]
        if name == "val" and len(pairs):
            with torch.inference_mode():
                vectors = model.system.embed(pairs.batch(np.arange(min(len(pairs), EMBEDDED))))
            if vectors is not None:
                np.save(output / "val.vectors.npy", vectors.cpu().numpy())
        figures: dict[str, Any] = {"rows": rows.tolist()} if self.describes else {}
        return figures | ({"perplexity": perplexity(model.system, pairs)} if len(pairs) else {})

    def _usable(self, name: str, features: FeatureFile | None) -> FeatureFile:
        """The features as the model takes them; without any, no rows of the right shapes."""
        own = self.model.features
        patches = own.get("grid", 0) ** 2, own.get("patch_size", 0)
        if not (features and features.names):
            grid = np.zeros((0, *patches), np.float16) if patches[1] else None
            return FeatureFile([], np.zeros((0, own.get("size", 0)), np.float16), {}, grid=grid)
        if (
            any(features.origin.get(key) != own.get(key) for key in ("weights_sha256", "transform"))
            or features.matrix.shape[1] != own["size"]
            or (patches[1] and (features.grid is None or features.grid.shape[1:] != patches))
        ):
            raise InputError(
                f"the features of {name} are of another kind than the training features; "
                "give photos for all splits, or .npy files of one shape for all"
            )
        return features if patches[1] else FeatureFile(features.names, features.matrix, {})

    def _translate(self, pairs: Pairs, sources: list[str], description: str) -> Drafts:
        settings, model = self.settings, self.model
        beam = 1 if self.describes else settings.beam
        with computing_in(settings.precision, self.device):
            found = search(
                model.system,
                pairs,
                beam,
                settings.length_penalty,
                settings.batch_size,
                description=description,
            )
            drafts = [
                [Translation(model.text(ids), score) for ids, score in each] for each in found
            ]
            if model.judge:
                return self._judged(
                    Judge(model.judge, model.run.languages, self.device), sources, drafts
                )
        return [[one.text for one in each] for each in drafts]

    def _judged(self, judge: Judge, sources: list[str], found: list[list[Translation]]) -> Drafts:
        """The judge may have another tokeniser, so it is given readable text."""
        model, texts = self.model, [one.text for each in found for one in each]
        readable = dict(zip(texts, model.readable(texts), strict=True))
        normalised = {shown: text for text, shown in readable.items()}
        reranked = judge.rerank(
            model.tokenizer.readable(sources, model.run.source, {}),
            [[Translation(readable[text], score) for text, score in each] for each in found],
        )
        return [[normalised[one.text] for one in each] for each in reranked]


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
