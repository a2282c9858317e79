"""Keeps val and every test set out of all that trains."""

import html
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath

import regex

from ..config.schema import Corpus
from ..support.errors import InputError
from ..vision.finding import COCO_2014
from .split import Split

MOST_SHARED = 0.1  # of a held-out split; more means that the splits were mixed up
NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def wording(line: str) -> str:
    """What a sentence keeps through any change of letter case, spacing or tokenisation."""
    line = unicodedata.normalize("NFKC", html.unescape(line)).casefold()
    return NOT_A_WORD.sub("", line) or "".join(line.split())


def photo_id(name: str) -> str:
    """What two lists' names for one photo have in common."""
    return COCO_2014.sub("", PurePosixPath(name).stem.casefold())


def worded_pairs(split: Split) -> list[tuple[str, str]]:
    return list(zip(map(wording, split.source), map(wording, split.target), strict=True))


class HeldOut:
    """Every split but train and mono. `removed` counts what each text lost, by cause."""

    def __init__(self, splits: Mapping[str, Split]) -> None:
        held = {name: split for name, split in splits.items() if name not in ("train", "mono")}
        self.pairs = {name: worded_pairs(split) for name, split in held.items()}
        self.sentences = {side for pairs in self.pairs.values() for pair in pairs for side in pair}
        names = {image for split in held.values() for image in split.images}
        self.photos = set(map(photo_id, names)) - {""}
        self.namesakes = set(splits["train"].images) - names  # as train/1.jpg is of test/1.jpg
        self.removed: dict[str, dict[str, int]] = {}

    def from_pairs(self, train: Split, corpus: Corpus) -> Split:
        trained = worded_pairs(train)
        shared = {pair for pairs in self.pairs.values() for pair in pairs if all(pair)}
        shared.intersection_update(trained)
        for name, pairs in self.pairs.items():
            lines = [number for number, pair in enumerate(pairs, 1) if pair in shared]
            if len(lines) > MOST_SHARED * len(pairs):
                corpus.stop_at(
                    "overlap",
                    f"{name}: {len(lines)} of {len(pairs)} pairs are among the training pairs, "
                    f"first line {lines[0]}. Split the corpus again, or move {name} away if it "
                    "is not held-out data",
                )
        long = {sentence for sentence in self.sentences if len(sentence) >= 20}
        kept = train.keep(
            row for row, pair in enumerate(trained) if pair not in shared and long.isdisjoint(pair)
        )
        if shared and not kept:
            raise InputError("every training pair is in val or a test set too, so none is left")
        self.removed["train"] = {"held-out pairs": len(train) - len(kept)}
        return kept

    def from_general(self, kind: str, pairs: Split) -> Split:
        """There is plenty of such text, so any pair goes that has a held-out sentence."""
        worded = enumerate(worded_pairs(pairs))
        kept = pairs.keep(row for row, pair in worded if self.sentences.isdisjoint(pair))
        self.removed[f"the {kind} text"] = {"held-out sentences": len(pairs) - len(kept)}
        return kept

    def from_captions(self, name: str, captions: Split) -> Split:
        shown = {i for i in set(captions.images) - self.namesakes if photo_id(i) in self.photos}
        unshown = [row for row, image in enumerate(captions.images) if image not in shown]
        lines = captions.target
        rows = [
            row for row in unshown if not lines[row] or wording(lines[row]) not in self.sentences
        ]
        self.removed[name] = {
            "captions of held-out photos": len(captions) - len(unshown),
            "held-out sentences": len(unshown) - len(rows),
        }
        return captions.keep(rows)

    def account(self) -> list[str]:
        return [
            f"Left out of {name}, as {cause}: {count}."
            for name, counts in self.removed.items()
            for cause, count in counts.items()
            if count
        ]
