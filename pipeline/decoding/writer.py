"""Translates and scores single sentences, as written, carrying over what the model cannot copy."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from ..config.registry import DESCRIBERS
from ..data.pairs import Pairs
from ..models.stored import TrainedModel
from ..text.carried import Source, alone
from ..text.meaning import in_digits, is_negation, loses_negation, lost_numbers, spelt
from .constrained import SentenceSearch
from .pictures import Seen
from .search import Translation, rescore
from .stand_ins import StandIns


@dataclass(frozen=True)
class Job:
    """Sentences, each with its image's features and the number that decides its z."""

    sentences: list[str]
    features: Seen
    numbers: np.ndarray

    def of(self, rows: Sequence[int], sentences: list[str] | None = None) -> Self:
        """Some rows, perhaps with other text."""
        (matrix, image_rows, grid), index = self.features, np.array(rows, np.int64)
        texts = [self.sentences[row] for row in rows] if sentences is None else sentences
        return type(self)(texts, (matrix, image_rows[index], grid), self.numbers[index])

    def pairs(self, sources: Any, targets: Any, device: torch.device) -> Pairs:
        return Pairs(sources, targets, device, *self.features)


class Writer:
    """Call it inside `computing_in`."""

    def __init__(self, model: TrainedModel, device: torch.device) -> None:
        self.model, self.device, self.stand_ins = model, device, StandIns(model, device)
        self.source, self.target = map(model.tokenizer.normaliser, model.run.languages)
        self.translates = model.run.system not in DESCRIBERS

    def search(
        self,
        job: Job,
        search: SentenceSearch,
        carry: bool,
        done: Callable[[int], None] = lambda row: None,
        also: Sequence[list[int]] = (),
        numbers: bool = False,
    ) -> list[list[Translation]]:
        """Each sentence's translations, best first. They must have one id from each list in `also`."""
        lines, stand_ins = job.sentences, self.stand_ins
        tries = [
            (i, source)
            for i, line in enumerate(lines)
            for source in self._ways(line, carry, numbers)
        ]
        tried, left = job.of([i for i, _ in tries]), Counter(i for i, _ in tries)
        encoded = self.model.encode_sources(self.source(source.text) for _, source in tries)
        required = [[*stand_ins.required(source), *also] for _, source in tries]
        found: list[list[Translation]] = [[] for _ in lines]
        for row, each in search(tried.pairs(encoded, None, self.device), tried.numbers, required):
            i, source = tries[row]
            found[i] += (Translation(stand_ins.restore(source, ids), score) for ids, score in each)
            left[i] -= 1
            if not left[i]:
                done(i)
        for i in set(range(len(lines))) - set(left):
            done(i)
        return [_distinct(each) or [Translation(lines[i], 0.0)] for i, each in enumerate(found)]

    def mend(self, job: Job, search: SentenceSearch, found: list[list[Translation]]) -> None:
        """Search again where a number or a negation was lost."""
        languages, lines = self.model.run.languages, list(job.sentences)
        spelling: dict[int, list[str]] = {}  # of numbers that now go through the model as digits
        for row, line in enumerate(lines):
            if lost_numbers(line, found[row][0].text, languages):
                lines[row] = in_digits(line, languages[0]) or line
                spelling[row] = [n for n in re.findall(r"\d+", lines[row]) if n not in line]

        def again(rows: list[int], *also: list[int]) -> None:
            some = job.of(rows, [lines[row] for row in rows])
            for row, each in zip(
                rows, self.search(some, search, True, also=also, numbers=True), strict=True
            ):
                numbers = spelling.get(row, [])
                found[row] = [
                    Translation(self._spell(text, numbers), score) for text, score in each
                ]

        again(list(spelling))
        rows = [i for i, x in enumerate(lines) if loses_negation(x, found[i][0].text, languages)]
        if rows and (negations := self._negation_ids()):
            again(rows, negations)

    def totals(self, job: Job, translations: list[str], carry: bool) -> list[tuple[float, int]]:
        """Log-probabilities and lengths. Equal pairs are scored once, so that they tie exactly."""

        def encode(source: Source, translation: str, image: int) -> tuple[Any, ...]:
            (ids,) = self.model.encode_sources([self.source(source.text)])
            (target,) = self.model.encode_targets([self.target(source.hidden_in(translation))])
            return tuple(ids), tuple(target), image

        matrix, image_rows, grid = job.features
        hide = self.stand_ins.hide if carry and self.translates else lambda x, _: [Source(x)]
        tries = [
            [encode(source, text, image) for source in hide(line, text)]
            for line, text, image in zip(
                job.sentences, translations, image_rows.tolist(), strict=True
            )
        ]
        cases = list(dict.fromkeys(case for each in tries for case in each))
        sources, targets, rows = ([case[i] for case in cases] for i in range(3))
        pairs = Pairs(sources, targets, self.device, matrix, np.array(rows, np.int64), grid)
        totals = dict(zip(cases, rescore(self.model.system, pairs), strict=True))
        return [max((totals[case], len(case[1])) for case in each) for each in tries]

    @torch.inference_mode()
    def word_scores(self, job: Job, words: list[str]) -> np.ndarray:
        """[sentences, words] the log-probability of each word of one translation, given each sentence."""
        ids = [each[:-1] for each in self.model.encode_targets(map(self.target, words))]
        target = [i for each in ids for i in each] + self.model.encode_targets([""])[0]
        sources = self.model.encode_sources(map(self.source, job.sentences))
        batch = job.pairs(sources, [target] * len(sources), self.device).batch(
            np.arange(len(sources))
        )
        scores = batch.target.layout.unpack(self.model.system.word_log_probabilities(batch)).cpu()
        parts = scores[:, :-1].split(list(map(len, ids)), 1)
        return torch.stack([part.sum(1) for part in parts], 1).numpy()

    def _ways(self, line: str, carry: bool, numbers: bool) -> list[Source]:
        """To show the model a line. There is none if it has no word to translate."""
        if not (carry and self.translates):
            return [Source(line)] if line or self.model.run.system == "mlm" else []
        ways = self.stand_ins.hide(line, numbers=numbers)
        return ways if ways[0].has_words() else []

    def _negation_ids(self) -> list[int]:
        model = self.model
        return [
            i
            for i, token in enumerate(model.vocabulary.tokens[: model.vocabulary.outputs])
            if is_negation(word := model.tokenizer.join(token), model.run.target)
            and token == model.tokenizer.spellings(word)[0]
        ]

    def _spell(self, text: str, numbers: list[str]) -> str:
        for number in numbers:
            word = spelt(number, self.model.run.target)
            word = word.capitalize() if text.startswith(number) else word
            text = alone(number).sub(word, text, count=1)
        return text


def _distinct(translations: list[Translation]) -> list[Translation]:
    """Best first. Those that read alike count once, and an empty one not at all."""
    distinct: dict[str, Translation] = {}
    for translation in sorted(translations, key=lambda translation: -translation.score):
        distinct.setdefault(translation.text, translation)
    return [translation for text, translation in distinct.items() if text]
