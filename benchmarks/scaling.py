"""Time and memory of the text stages on a tenth of Multi30k, and on all of it."""

import shutil
from pathlib import Path

from pipeline.corpora.split import Split
from stages import paths

from .harness import prepare, run_stage

TRAINING = "train_reverse", "backtranslate", "pretrain nmt-1"
STAGES = "tokenize", "bpe", *TRAINING
# The sample's small model, and a fraction of an epoch, which grows with the corpus all the same.
RECIPE = (
    "folder",
    "corpus.tests=[]",
    "systems=[nmt]",
    "model.width=64",
    "model.feedforward=128",
    "reverse.epochs=0.5",
    "reverse.sampled_words=800",
    "pretrain.epochs=0.05",
)


def scaling(corpus: Path, scratch: Path) -> dict[str, dict[str, float]]:
    """For each stage, the large corpus's figures as multiples of the small one's."""
    measured: list[dict[str, dict[str, float]]] = []
    for step in (1, 10):
        folder, languages = scratch / f"every_{step}", ("en", "de")
        for name in ("train", "val", "mono"):
            split = Split.read(corpus, name, languages)
            split.keep(range(0, len(split), step)).write(folder / "text", name, languages)
        costs = prepare(folder, *RECIPE, f"corpus.path={folder / 'text'}")
        for stage in TRAINING:
            costs[stage] = run_stage(folder, *stage.split())
            if measured and stage == "train_reverse":  # a worse model would write longer sentences
                _borrow_reverse(scratch / "every_1", folder, step)
        measured.append(costs)
    large, small = measured
    return {
        stage: large[stage]
        | {
            f"{what}_growth": round(large[stage][what] / small[stage][what], 1)
            for what in small[stage]
        }
        for stage in STAGES
    }


def _borrow_reverse(whole: Path, folder: Path, step: int) -> None:
    """The large corpus's reverse model, and the small corpus in that model's subwords."""
    for part in (paths.REVERSE, paths.BPE):
        shutil.copytree(whole / part, folder / part, dirs_exist_ok=True)
    for name in ("train", "val", "mono"):
        split = Split.read(whole / paths.BPE, name, ("en", "de"))
        split.keep(range(0, len(split), step)).write(folder / paths.BPE, name, ("en", "de"))
