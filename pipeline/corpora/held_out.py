"""Keeps val and every test set out of all that trains. docs/own-data.md states the rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..config.schema import Corpus
from ..support.errors import InputError
from ..vision.finding import Parts, loose_name
from .album import Album
from .sentences import is_long, wording
from .split import Split

CONTRASTS, FITTING = "evaluate.contrasts", "look.fit"  # start the names of their sets
MOST_SHARED = 0.1  # of a held-out split; more means that the splits were mixed up
MOST_LOST = 0.5  # of the training pairs
LABELS = 0.1  # the share of short pairs that repeat in training, from which they recur by chance


class Example(NamedTuple):
    pair: tuple[str, str]  # as worded
    long: frozenset[str]  # the sides that are too long to recur by chance
    photo: frozenset[str]  # its marks


class HeldOut:
    """Every split but train and mono. `removed` counts what each text lost, by cause."""

    def __init__(self, splits: Mapping[str, Split], album: Album | None = None) -> None:
        self.album, self.train = album or Album(), splits["train"]
        held = {name: split for name, split in splits.items() if name not in ("train", "mono")}
        self._splits = list(held.values())
        self._held = {name: self._examples(split) for name, split in held.items()}
        for name, examples in self._held.items():
            if name.startswith((CONTRASTS, FITTING)):  # written to be tested on, however short
                examples[:] = [e._replace(long=frozenset(e.pair) - {""}) for e in examples]
        self._all = [example for examples in self._held.values() for example in examples]
        self.sentences = {side for example in self._all for side in example.pair} - {""}
        self._photos = {mark for example in self._all for mark in example.photo}
        self._trained = self._examples(self.train)
        short = Counter(example.pair for example in self._trained if not example.long)
        self._has_labels = sum(n for n in short.values() if n > 1) > LABELS * len(self.train)
        self.removed: dict[str, dict[str, int]] = {}

    def require_apart(self, tests: Iterable[str]) -> None:
        """Models are selected on val, so it may not be what they are tested on."""
        val = self._held["val"]
        sources = {example.pair[0] for example in val} - {""}
        for name in tests:
            test = self._held[name]
            rows = self._among(test, val)
            rows |= {
                row for row, e in enumerate(test) if e.pair[0] in sources and e.pair[0] in e.long
            }
            if len(rows) > MOST_SHARED * len(test):
                raise InputError(
                    f"{name}: {len(rows)} of {len(test)} pairs are in val too, first line "
                    f"{min(rows) + 1}, so models would be selected on the test set. Give val pairs "
                    "of its own, or do not score this set"
                )

    def from_train(self, corpus: Corpus) -> Split:
        for name, examples in self._held.items():
            rows = self._among(examples, self._trained)
            if len(rows) > MOST_SHARED * len(examples) and not name.startswith(
                (CONTRASTS, FITTING)
            ):
                corpus.stop_at(
                    "overlap",
                    f"{name}: {len(rows)} of {len(examples)} pairs are among the training pairs, "
                    f"first line {min(rows) + 1}. Split the corpus again, or move {name} away if "
                    "it is not held-out data",
                )
        trained, long = self._trained, {side for example in self._all for side in example.long}
        causes: dict[str, Callable[[int], object]] = {
            "held-out pairs": self._among(trained, self._all).__contains__,
            "pairs with a held-out sentence": lambda row: long.intersection(trained[row].pair),
            "pairs with a held-out photo": lambda row: trained[row].photo & self._photos,
        }
        kept = self._without("train", self.train, causes)
        if len(kept) < (1 - MOST_LOST) * len(self.train):
            counts = " and ".join(f"{n} {cause}" for cause, n in self.removed["train"].items() if n)
            finding = f"train has {len(self.train)} pairs, of which {counts} cannot train"
            if not kept:
                raise InputError(f"{finding}, so none is left. Split the corpus again")
            corpus.stop_at("overlap", f"{finding}. Split the corpus again")
        return kept

    def from_general(self, kind: str, pairs: Split) -> Split:
        """There is plenty of such text, so any pair goes that has a held-out sentence."""
        return self._without(f"the {kind} text", pairs, self._with_sentences(pairs))

    def from_captions(self, name: str, captions: Split) -> Split:
        marks, named = self.album.marks(captions), self._like_held_out(captions)
        shown = {
            "captions of held-out photos": lambda row: (
                marks[row] & self._photos or captions.images[row] in named
            )
        }
        return self._without(name, captions, shown | self._with_sentences(captions))

    def account(self) -> list[str]:
        return [
            f"Left out of {name}, as {cause}: {count}."
            for name, counts in self.removed.items()
            for cause, count in counts.items()
            if count
        ]

    def _examples(self, split: Split) -> list[Example]:
        examples = []
        for *sides, photo in zip(split.source, split.target, self.album.marks(split), strict=True):
            source, target = worded = list(map(wording, sides))
            long = (words for words, side in zip(worded, sides, strict=True) if is_long(side))
            examples.append(Example((source, target), frozenset(long), photo))
        return examples

    def _among(self, examples: Sequence[Example], others: Sequence[Example]) -> set[int]:
        """The rows that `others` has too. A short pair under another photo is another example, and
        so is one without a photo where training shows that such pairs recur."""
        photos = defaultdict[tuple[str, str], set[str]](set)
        for other in others:
            photos[other.pair] |= other.photo or {""}

        def is_there(example: Example) -> bool:
            if not (all(example.pair) and (theirs := photos.get(example.pair))):
                return False
            unshown = not example.photo or "" in theirs
            return bool(
                example.long or example.photo & theirs or (unshown and not self._has_labels)
            )

        return {row for row, example in enumerate(examples) if is_there(example)}

    def _like_held_out(self, captions: Split) -> set[str]:
        """Other lists name other folders, so where either file is missing, the file names decide."""
        found, missing, names = set[Parts](), set[Parts](), set[str]()
        for split in self._splits:
            files = self.album.files(split)
            for name in filter(None, split.images):
                (found if name in files else missing).add(loose_name(name)[-1:])
                names.add(name)
        namesakes = set(self.train.images) - names  # as train/1.jpg is of test/1.jpg
        files, either = self.album.files(captions), found | missing
        return {
            name
            for name in set(captions.images) - namesakes - {""}
            if loose_name(name)[-1:] in (missing if name in files else either)
        }

    def _with_sentences(self, split: Split) -> dict[str, Callable[[int], object]]:
        return {
            "held-out sentences": lambda row: any(
                side[row] and wording(side[row]) in self.sentences
                for side in (split.source, split.target)
            )
        }

    def _without(
        self, name: str, split: Split, causes: Mapping[str, Callable[[int], object]]
    ) -> Split:
        """A row counts under the first cause that holds for it."""
        rows, self.removed[name] = list(range(len(split))), {}
        for cause, holds in causes.items():
            left = [row for row in rows if not holds(row)]
            self.removed[name][cause], rows = len(rows) - len(left), left
        return split.keep(rows)
