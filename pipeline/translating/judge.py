"""A second model's opinion of each candidate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from .choosing import Adviser, Candidate, Case, Opinion
from .engine import Engine, Search, Source

WEIGHT = 0.2  # of each direction, chosen on Multi30k's val


class Judge(Adviser):
    """Scores a translation given its sentence, the sentence given the translation, or both ways."""

    def __init__(self, forward: Engine | None, backward: Engine | None) -> None:
        self.forward, self.backward = forward, backward

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        """A judge that finds all of a sentence's candidates unlikely has little say."""
        sentences = [each.case.source.plain(each.case.source.text) for each in candidates]
        translations = [each.case.source.plain(each.text) for each in candidates]
        ways = (self.forward, sentences, translations), (self.backward, translations, sentences)
        means = np.array([_means(engine, *sides) for engine, *sides in ways if engine])
        trust: dict[Case, float] = defaultdict(float)
        for candidate, likelihood in zip(candidates, np.exp(means.mean(0)), strict=True):
            trust[candidate.case] = max(trust[candidate.case], likelihood)
        totals = zip(candidates, means.sum(0), strict=True)
        return [Opinion(float(WEIGHT * trust[each.case] * total)) for each, total in totals]


def _means(engine: Engine, given: list[str], texts: list[str]) -> list[float]:
    scored = engine.score([Source(text, raw=True) for text in given], texts)
    return [each.total / each.length for each in scored]
