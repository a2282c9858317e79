"""Words that one model copies well, to stand in for what is carried over into its translations."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import torch

from ..data.pairs import Pairs
from ..models.stored import TrainedModel
from ..text.carried import Finder, Item, Source, alone, set_apart
from ..text.vocabulary import BYTES, EOS, UNK
from .pictures import Pictures
from .search import rescore

# Many languages spell these alike. A model uses those that it reads and writes as one token.
NUMBERS = [str(number) for number in range(2, 13)]
NAMES = [
    [
        "London",
        "Paris",
        "Berlin",
        "Chicago",
        "Boston",
        "Miami",
        "Seattle",
        "Texas",
        "China",
        "Japan",
    ],
    ["Tom", "John", "Maria", "Anna", "David", "Peter", "Obama", "Elmo", "Elvis", "Batman"],
    ["Nike", "Adidas", "Pepsi", "Disney", "Walmart", "Lego", "Honda", "Toyota", "Sony", "Google"],
]
# A sentence is tried with a place, a person and a brand in turn, and with as many numbers.
TRIES = len(NAMES)
MOST = 6  # stand-ins in a sentence: each adds a beam to its search


class StandIns:
    def __init__(self, model: TrainedModel, device: torch.device) -> None:
        self.model, run, vocabulary = model, model.run, model.vocabulary
        self.tokenize = model.tokenizer.normaliser(run.source)
        spelt = "".join(set(vocabulary.tokens[EOS + 1 :]) - set(BYTES))
        self.find = Finder(
            run.source,
            frozenset(spelt.lower()),
            self._fewest_pieces,
            names=not run.model.has_base,
            numbers=not run.model.has_base,
        )
        outputs = vocabulary.tokens[: vocabulary.outputs]
        self.digits = [i for i, t in enumerate(outputs) if t not in BYTES and re.search(r"\d", t)]
        words = chain(["1"], NUMBERS, *NAMES)
        self.ids = {word: ids for word in words if (ids := self._spellings(word))}
        self.device = device

    @cached_property
    def pools(self) -> list[list[str]]:
        """The numbers, then each kind of name."""
        return [self._best_first(pool, self.device) for pool in (NUMBERS, *NAMES)]

    def hide(
        self, line: str, translation: str | None = None, numbers: bool = False
    ) -> list[Source]:
        """The ways to show the model a line. Given a translation, only what both have is hidden.

        With `numbers`, they are hidden even from a model that mostly copies them.
        """
        items = replace(self.find, numbers=self.find.numbers or numbers)(line)
        if translation is not None:
            items = [item for item in items if alone(item.text).search(translation)]
        if not items:
            return [Source(line)]
        choices = (self._choose(line, items, turn) for turn in range(TRIES))
        return list(dict.fromkeys(Source.hiding(line, items, choice) for choice in choices))

    def required(self, source: Source) -> list[list[int]]:
        """For each stand-in, the ids that spell it."""
        return [self.ids[swap.stand_in] for swap in source.swaps]

    def restore(self, source: Source, ids: Sequence[int]) -> str:
        """The readable translation that these ids stand for."""
        model = self.model
        marks = {i: swap.mark for swap in source.swaps for i in self.ids[swap.stand_in]}
        pieces = [
            re.sub(r"\w+", marks[i], piece) if i in marks else piece
            for i, piece in zip(ids, model.vocabulary.decode(ids).split(), strict=False)
        ]
        line = model.tokenizer.join(" ".join(pieces))
        line = set_apart(line) if marks else line
        (text,) = model.readable([line])
        return source.restored_in(text) if source.swaps or source.loose else text

    def _choose(self, line: str, items: list[Item], turn: int) -> dict[Item, str]:
        """A small number may stand for itself, and 1 must, since the others make plurals."""
        taken, chosen = set(re.findall(r"\w+", line.title())), dict[Item, str]()
        numbers, *kinds = self.pools
        names, numbers = list(chain(*kinds[turn:], *kinds[:turn])), numbers[turn:] + numbers[:turn]
        for item in [item for item in items if item.kind != "sign"][:MOST]:
            free = [
                word
                for word in (names if item.kind == "name" else []) + numbers
                if word not in taken
            ]
            own = item.text in self.ids and (turn == 0 or item.text == "1")
            if own and item.text not in chosen.values():
                free = [item.text]
            if free:
                chosen[item] = free[0]
                taken.add(free[0])
        return chosen

    def _best_first(self, words: list[str], device: torch.device) -> list[str]:
        """By how surely the model copies a sentence of that one word."""
        model, words = self.model, [word for word in words if word in self.ids]
        lines = [self.tokenize(f"{word}.") for word in words]
        no_images = Pictures(model, device)(None, len(lines))
        pairs = Pairs(model.encode_sources(lines), model.encode_targets(lines), device, *no_images)
        scores = dict(zip(words, rescore(model.system, pairs), strict=True))
        return sorted(words, key=lambda word: -scores[word])

    def _spellings(self, word: str) -> list[int]:
        """The word's own id and, for a number, its id before a hyphen or after no space."""
        vocabulary, forms = self.model.vocabulary, self.model.tokenizer.spellings(word)
        ids = [vocabulary.ids.get(form, vocabulary.outputs) for form in forms]
        ids = [i for i in ids if i < vocabulary.outputs]
        return ids if self._encode(word)[-1] in ids else []

    def count_pieces(self, word: str) -> int:
        return len(word) if UNK in (ids := self._encode(word)) else len(ids) or 1

    def _fewest_pieces(self, word: str) -> int:
        return min(map(self.count_pieces, {word, word.lower()}))

    def _encode(self, text: str) -> list[int]:
        return self.model.vocabulary.lookup(self.model.segmenters[0](self.tokenize(text)))
