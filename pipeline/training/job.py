"""A whole training run: from text and features to a trained model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from ..bases.base_tokenizer import tokenizer_of
from ..config.schema import Run, SelectingPhase
from ..corpora.seen import Seen
from ..corpora.split import joined
from ..evaluation.curves import Curves
from ..models.stored import TrainedModel
from ..models.system import System
from ..models.systems import build
from ..ops import distributed
from ..support.errors import InputError
from ..text.masks import Mask
from ..text.vocabulary import Vocabulary
from ..vision.store import FeatureFile
from .dataset import Dataset, TrainingText
from .trainer import Merit, Row, Trainer, high_bleu, high_chrf

Report = Callable[[Row], None]
STATISTICS = ("image_mean", "image_scale", "patch_mean", "patch_scale")


def train_translator(
    run: Run,
    text: TrainingText,
    features: FeatureFile | None = None,
    *,
    mask: Mask | None = None,
    start: Path | None = None,
    checkpoint: Path | None = None,
    report: Report | None = None,
) -> TrainedModel:
    """`start` is the model to continue from. With a `checkpoint` file, a killed run resumes."""
    earlier = TrainedModel.load(start) if start else None
    seen = _seen_in(text, run) | (earlier.seen if earlier else Seen())
    vocabulary, text = text.for_run(run, mask or Mask(), earlier)
    splits = [text.train, *text.synthetic]
    device = distributed.join(run.training.device)
    dataset = Dataset.build(run, vocabulary, splits, text.val, features, device)
    system = new_system(run, dataset)
    if earlier:
        if not _extends(vocabulary, earlier.vocabulary):
            raise InputError(
                f"{start} was trained with another vocabulary; `dvc repro` retrains it"
            )
        continue_from(system, earlier.system, earlier.features == dataset.origin)
    short = dataset.validation.too_short_for_bleu
    if short and distributed.rank() == 0:
        print("note: the sentences are too short for BLEU, so chrF3 selects the checkpoint")
    summary = fit(system, run, dataset, checkpoint, report, [high_chrf if short else high_bleu])
    return TrainedModel(
        system, run, vocabulary, text.codes, text.truecase, dataset.origin, summary, seen=seen
    )


def new_system(run: Run, dataset: Dataset) -> System:
    torch.manual_seed(run.seed)
    patch_size = dataset.origin.get("patch_size", 0)
    system = build(run, dataset.vocabulary, dataset.images.shape[1], patch_size)
    if run.images:
        system.fit_images(torch.from_numpy(dataset.images).float(), dataset.image_share)
    if dataset.patches is not None:
        system.fit_patches(torch.from_numpy(dataset.patches))
    return system


def continue_from(system: System, earlier: System, same_features: bool) -> None:
    """Take over every weight that both have.

    A two-way reverse model has more output words, no z and no mask's tokens, so only the part of
    a matrix that is in common is copied.
    """
    own = system.state_dict()
    for name, value in earlier.state_dict().items():
        if name in own and (same_features or name not in STATISTICS):
            common = tuple(slice(min(n)) for n in zip(value.shape, own[name].shape, strict=True))
            own[name][common] = value[common]


def fit(
    system: System,
    run: Run,
    dataset: Dataset,
    checkpoint: Path | None,
    report: Report | None,
    merits: Sequence[Merit],
) -> dict[str, object]:
    """Train or resume, and return the summary. Under torchrun the first process does the talking."""
    first = distributed.rank() == 0
    system.to(dataset.pairs.device)
    summary = Trainer(
        system,
        run,
        dataset.pairs,
        dataset.groups,
        dataset.validation,
        checkpoint,
        report or (Curves() if first else lambda row: None),
        merits,
    ).train()
    summary["notes"] = system.advise(summary["selected"], summary["history"])
    if run.phase.epochs and summary["selected"]["update"] == 0:
        start = "finetune.start" if run.start == "stored" else "the model that it started from"
        summary["notes"] = [*summary["notes"], f"no epoch beat {start}, so its weights are kept"]
    chose = isinstance(run.phase, SelectingPhase) and len(summary["history"]) > 1
    if first and chose and merits[0] is high_bleu and summary["selected"]["bleu"] < 1:
        print("note: BLEU stayed under 1, so chrF3 selected the checkpoint")
    for note in summary["notes"] if first else ():
        print(f"note: {note}")
    return summary


def _seen_in(text: TrainingText, run: Run) -> Seen:
    """Both sides, since a judge may read either, and a reference leaks as a source does."""
    pairs, lessons = joined(text.train, *text.synthetic), text.lessons or joined()
    whole = map(tokenizer_of(run).join, pairs.source + pairs.target)
    return Seen.of([*whole, *lessons.source, *lessons.target])


def _extends(vocabulary: Vocabulary, earlier: Vocabulary) -> bool:
    return vocabulary.tokens[: len(earlier.tokens)] == earlier.tokens
