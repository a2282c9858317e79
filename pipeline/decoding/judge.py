"""A second model that helps to choose among a sentence's best translations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..config.registry import DESCRIBERS
from ..data.pairs import Pairs
from ..models.stored import TrainedModel
from ..support.errors import InputError
from .search import Translation, rescore

WEIGHT = 0.2  # of each direction, chosen on Multi30k's val


def require_fit(judge: TrainedModel, languages: tuple[str, str], name: str) -> None:
    run = judge.run
    if run.system in DESCRIBERS or judge.system.needs_image_at_test:
        raise InputError(f"{name} must read text alone, and {run.system} needs photos")
    if set(run.languages) != set(languages):
        raise InputError(
            f"{name} knows {' and '.join(run.languages)}, not {' and '.join(languages)}"
        )


class Judge:
    """Scores a translation given its sentence, the sentence given the translation, or both ways."""

    def __init__(
        self, model: TrainedModel, languages: tuple[str, str], device: torch.device
    ) -> None:
        require_fit(model, languages, "the model in judge/")
        model.system.to(device)
        run, self.device = model.run, device
        turned = run.model_copy(update={"source": run.target, "target": run.source})
        runs = [run, turned] if run.data == "both_ways" else [run]
        ways = {each.languages: replace(model, run=each) for each in runs}
        self.forward, self.backward = ways.get(languages), ways.get(languages[::-1])

    def rerank(
        self, sentences: Sequence[str], found: Sequence[list[Translation]]
    ) -> list[list[Translation]]:
        """Best first. A winner keeps its score, and the others fall below it by what they lost."""
        rivals = [each if len(each) > 1 else [] for each in found]
        if not any(rivals):
            return list(found)
        sources = [line for line, each in zip(sentences, rivals, strict=True) for _ in each]
        targets = [one.text for each in rivals for one in each]
        ways = (self.forward, sources, targets), (self.backward, targets, sources)
        means = np.array([self._means(model, *sides) for model, *sides in ways if model])
        parts = np.split(means, np.cumsum(list(map(len, rivals))), axis=1)
        return [
            _reranked(each, own) if own.size else each
            for each, own in zip(found, parts[:-1], strict=True)
        ]

    def _means(self, model: TrainedModel, given: list[str], lines: list[str]) -> np.ndarray:
        """Each line's log-probability for each of its tokens."""
        source, target = map(model.tokenizer.normaliser, model.run.languages)
        ids = model.encode_sources(map(source, given)), model.encode_targets(map(target, lines))
        pairs = Pairs(*ids, self.device)
        return np.array(rescore(model.system, pairs)) / pairs.target.lengths


def _reranked(translations: list[Translation], means: np.ndarray) -> list[Translation]:
    """`means` is [directions, translations]. A judge that finds them all unlikely has little say."""
    trust = np.exp(means.mean(0).max())
    opinions = (WEIGHT * trust * means.sum(0)).tolist()
    ranked = sorted(zip(translations, opinions, strict=True), key=lambda x: -x[0].score - x[1])
    return [Translation(text, score + (own - ranked[0][1])) for (text, score), own in ranked]
