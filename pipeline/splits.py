"""Translates whole validation and test sets, by the one way, and writes what the graph scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from .config.schema import Decode, Look, Params
from .corpora.split import Split
from .data.batching import wrong_images
from .data.pairs import NO_IMAGE, Pairs
from .decoding.search import perplexity, search
from .engines.chat import SPOILT
from .engines.pictures import FEATURES
from .engines.stored import StoredEngine
from .models.stored import TrainedModel
from .models.systems import shown, summary_line
from .ops.precision import computing_in
from .support.errors import InputError
from .support.files import write_json, write_lines
from .support.progress import meter
from .text.masks import Mask
from .text.tokenizers import TOKENIZERS
from .translating.engine import Draft, Photo, Search, Source
from .translating.records import Request, Result
from .translator import Translator
from .vision.store import FeatureFile

WRONG = ".wrong_image"
EMBEDDED = 500  # validation sentences whose vectors are kept for the report


class SplitEngine(StoredEngine):
    """Hides a mask's words, and remembers each translation as the model wrote it, to be scored so."""

    def __init__(self, *arguments: Any, mask: Mask, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.mask = replace(mask, key=self.model.tokenizer.for_scoring(self.languages[0]))
        self.normalised: dict[str, str] = {}
        self.known: dict[str, list[Draft]] = {}

    def encode(self, text: str) -> list[int]:
        pieces = self.mask.pieces(self.normalisers[0](text), self.model.segmenters[0])
        return self.model.vocabulary.encode(pieces)

    def readable(self, normalised: str) -> str:
        self.normalised.setdefault(text := super().readable(normalised), normalised)
        return text

    def translate(
        self,
        sources: Sequence[Source],
        search: Search,
        advance: Callable[[int], None] = lambda done: None,
    ) -> list[list[Draft]]:
        """A model that takes no photo drafts once, for the right photos and the wrong ones."""
        if self.model.system.needs_image_at_test:
            return super().translate(sources, search, advance)
        keys = [repr((replace(source, photo=None), search)) for source in sources]
        new = {
            key: source for key, source in zip(keys, sources, strict=True) if key not in self.known
        }
        advance(len(sources) - len(new))
        self.known.update(
            zip(new, super().translate([*new.values()], search, advance), strict=True)
        )
        return [self.known[key] for key in keys]


class Given(NamedTuple):
    text: Split  # as written
    features: FeatureFile | None  # if the model reads any
    photos: Mapping[str, Path]  # by name, if the model or an adviser looks at them


class SplitTranslator:
    def __init__(
        self,
        model: TrainedModel,
        device: torch.device,
        settings: Decode,
        look: Look,
        mask: Mask,
        writer: TrainedModel | None = None,
    ) -> None:
        """The `writer` describes the image, for crosslingual description."""
        engine = partial(SplitEngine, mask=mask, batch_size=settings.batch_size)
        precision = None if settings.command else settings.precision
        self.translator = Translator(model, device, precision, look.model_dump(), engine)
        self.model, self.device, self.mask, self.writer = model, device, mask, writer
        self.engine: Any = self.translator.engine
        plain = {"beam": settings.beam, "length_penalty": settings.length_penalty, "carry": False}
        self.options: dict[str, Any] = {} if settings.command else plain
        self.looks: list[dict[str, Any]] = []

    def write_all(self, splits: Mapping[str, Given], output: Path) -> None:
        figures = {name: self._write(name, given, output) for name, given in splits.items()}
        write_json(output / "figures.json", about(self.model) | {"splits": figures})
        if self.looks:
            write_json(output / "looks.json", self.looks)

    def _write(self, name: str, given: Given, output: Path) -> dict[str, Any]:
        """SPLIT.txt and SPLIT.CONDITION.txt. A description model leaves lines without an image empty."""
        model, engine, whole = self.model, self.engine, given.text
        features = self._usable(name, given.features)
        image_rows = features.rows(whole.images)
        rows = np.flatnonzero(image_rows != NO_IMAGE) if engine.describes else np.arange(len(whole))
        split = whole.keep(rows)
        tokens = split.map(*engine.normalisers)

        def with_images(sources: list[list[int]]) -> Pairs:
            seen = features.matrix, image_rows[rows], features.grid
            return Pairs(sources, model.encode_targets(tokens.target), self.device, *seen)

        pairs = with_images(list(map(engine.encode, split.source)))
        read = features if engine.takes_photos else None
        (photos, conditions), found = _conditions(split.images, read, given.photos), {}
        for suffix, images in conditions.items():
            shown = list(map(photos.get, images))
            results = _answered(self.translator, split.source, shown, name + suffix, self.options)
            found[suffix] = [result.translation for result in results]

        def spread(lines: list[str]) -> list[str]:
            by_row = dict(zip(rows.tolist(), lines, strict=True))
            return [by_row.get(row, "") for row in range(len(whole))]

        if WRONG in conditions:
            write_lines(output / f"{name}{WRONG}.images", spread(conditions[WRONG]))
        if self.writer:
            described = [best.ids for (best,) in search(self.writer.system.to(self.device), pairs)]
            with computing_in(engine.precision, self.device):
                hypotheses = search(model.system, with_images(described))
            found[".crosslingual"] = [
                engine.readable(model.text(best.ids)) for (best,) in hypotheses
            ]
        for_scoring = model.tokenizer.for_scoring(model.run.target)
        for suffix, translations in found.items():
            lines = spread(translations)
            normalised = (engine.normalised.get(x) or engine.normalisers[1](x) for x in lines)
            write_lines(output / f"{name}{suffix}.txt", map(for_scoring, normalised))
            write_lines(output / f"{name}{suffix}.detok.txt", lines)
        if self.mask.words:
            hidden = map(self.mask, map(engine.mask.key, tokens.source))
            write_lines(output / f"{name}.source.txt", hidden)
            self.looks += [
                {"split": name} | one for one in looks(model, tokens, pairs, engine.mask)
            ]
        if name == "val" and len(pairs):
            with torch.inference_mode():
                vectors = model.system.embed(pairs.batch(np.arange(min(len(pairs), EMBEDDED))))
            if vectors is not None:
                np.save(output / "val.vectors.npy", vectors.cpu().numpy())
        figures: dict[str, Any] = {"rows": rows.tolist()} if engine.describes else {}
        if self.translator.sees_photos:
            figures["photos"] = sum(image in photos for image in split.images)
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


def write_chat_splits(
    translator: Translator, splits: Mapping[str, Given], params: Params, output: Path
) -> None:
    """The same files as a trained model's. Its record says how many answers were of no use."""
    corpus, decode, record, figures = params.corpus, params.decode, translator.record, {}
    options = {} if decode.command else {"length_penalty": decode.length_penalty, "carry": False}
    normalise = TOKENIZERS[corpus.tokenizer].normaliser(corpus.target)
    for name, (split, _, paths) in splits.items():
        photos, conditions = _conditions(split.images, None, paths)
        for suffix, images in conditions.items():
            shown, whole = list(map(photos.get, images)), name + suffix
            results = _answered(translator, split.source, shown, whole, options)
            lines = [result.translation for result in results]
            write_lines(output / f"{whole}.txt", map(normalise, lines))
            write_lines(output / f"{whole}.detok.txt", lines)
            if spoilt := sum(not set(each.notes).isdisjoint(SPOILT) for each in results):
                record[f"empty or cut-off answers in {whole}"] = spoilt
                print(f"note: {spoilt} of the {len(lines)} answers in {whole} are empty or cut off")
        if WRONG in conditions:
            write_lines(output / f"{name}{WRONG}.images", conditions[WRONG])
        seen = sum(image in photos for image in split.images)
        figures[name] = {"photos": seen} if translator.sees_photos else {}
    facts = "; ".join(f"{key}: {value!r}" for key, value in record.items())
    traits = {
        "description": f"A chat model, not trained here. {facts}.",
        "reads_images": False,
        "control": False,
    }
    untrained: dict[str, Any] = {"features": {}, "selected": {}, "diagnostics": {}}
    write_json(
        output / "figures.json", {"system": traits, "chat": record, "splits": figures} | untrained
    )


def _conditions(
    names: list[str], features: FeatureFile | None, paths: Mapping[str, Path]
) -> tuple[dict[str, Photo], dict[str, list[str]]]:
    """The photos by name; and the name of each line's own and, where photos count, another's."""
    order = {name: row for row, name in enumerate(dict.fromkeys(n for n in names if n in paths))}
    rows = np.array([order.get(name, NO_IMAGE) for name in names], int)
    photos = {name: Photo(paths[name]) for name in order}
    if features is not None:
        rows = features.rows(names)
        photos = {
            name: Photo(paths.get(name), {FEATURES: (features.matrix, row, features.grid)})
            for name, row in zip(names, rows.tolist(), strict=True)
            if row != NO_IMAGE
        }
    conditions, named = {"": names}, dict(zip(rows.tolist(), names, strict=True)) | {NO_IMAGE: ""}
    if len(named) > 2:
        wrong = wrong_images(rows, np.random.default_rng(0))
        conditions[WRONG] = [named[row] for row in wrong.tolist()]
    return photos, conditions


def _answered(
    translator: Translator,
    lines: list[str],
    photos: list[Photo | None],
    description: str,
    options: Mapping[str, Any],
) -> list[Result]:
    with meter(description, len(lines)) as advance:
        results = translator.answer(map(Request, lines, photos), advance=advance, **options)
    for number, result in enumerate(results, 1):
        if result.error:
            raise InputError(f"{description}, line {number}: {result.error}")
    return results


STANDARD = (
    "epoch",
    "update",
    "bleu",
    "chrf3",
    "perplexity",
    "unsure",
    "averaged",
)  # of every system
LOOKS = 4  # sentences of each split


def about(model: TrainedModel) -> dict[str, Any]:
    system, selected = model.system, model.summary["selected"]
    own = [
        name
        for name in selected
        if name in system.diagnostics or not (name in STANDARD or name.startswith("train_"))
    ]
    network = model.run.model
    base = network.base * network.has_base
    base += f", revision {network.revision[:12]}" if base and network.revision else ""
    return {
        "system": {
            "description": summary_line(system),
            "reads_images": any(hasattr(member, "image_mean") for member in system.members),
            "needs_image_at_test": system.needs_image_at_test,
            "control": system.control is not None,
            "base": base,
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
