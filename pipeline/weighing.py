"""Fits a model's weights for the senses of words, and says what they do on lines that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu import CHRF

from .evaluation.contrastive import Commute, DejaVu
from .evaluation.fitting_sets import FittingSet
from .sensing.fitting import FOLDS, Drafts, Line, fit_weights, fold_of
from .sensing.posterior import Weights
from .translating.engine import Photo
from .translating.records import Request, Result
from .translator import Translator

SENTENCE_WEIGHTS = (1, 2, 5, 10, 20, 50)


def weigh(
    translator: Translator, sets: Mapping[str, FittingSet]
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """What is stored with the model, and each set's cross-validated translations, explained."""
    lines = {name: _lines(name, each) for name, each in sets.items()}
    every = [line for own in lines.values() for line in own]
    texts, drafts, senses = (
        [*dict.fromkeys(each.text for each in every)],
        Drafts(),
        translator.senses,
    )
    assert senses.looker
    translator.answer((Request(text, number=i) for i, text in enumerate(texts)), revising=drafts)
    cases = {text: drafts.cases[i] for i, text in enumerate(texts)}
    stored, folds = fit_weights(every, cases, senses.doubter, senses.looker)
    figures, evidence = {}, {}
    for name, own in lines.items():
        seen = _cross_validated(translator, folds, own, True)
        if contrasts := sets[name].contrasts:
            figures[name] = contrasts.figures(
                [{"written": [result.translation for result in seen]}]
            )
        else:
            blind = _cross_validated(translator, folds, own, False)
            written = ([result.translation for result in each] for each in (seen, blind))
            chrf = CHRF(references=[[line.right for line in own]])
            scores = (round(chrf.corpus_score(each, None).score, 2) for each in written)
            figures[name] = dict(zip(("chrf", "chrf_without_photos"), scores, strict=True))
        evidence[name] = ["\t".join([r.translation, *map(str, r.changes)]) for r in seen]
        if isinstance(contrasts, Commute):
            stored["weights"]["sentence"] = _sentence_weight(translator, own, Weights.of(stored))
    return stored | {"cross_validated": figures}, evidence


def _lines(name: str, each: FittingSet) -> list[Line]:
    if own := each.contrasts:
        rows = zip(own.sentences, map(Photo, own.photos), own.right, own.wrong, strict=True)
        return [Line(name, *row, stems=isinstance(own, DejaVu)) for row in rows]
    split = each.split
    photos = (Photo(Path(image)) for image in split.images)
    return [Line(name, *row) for row in zip(split.source, photos, split.target, strict=True)]


def _cross_validated(
    translator: Translator, folds: Sequence[dict[str, Any]], lines: Sequence[Line], seen: bool
) -> list[Result]:
    """Each line with the weights that the other folds give."""
    results: dict[int, Result] = {}
    for fold in range(FOLDS):
        rows = [i for i, line in enumerate(lines) if fold_of(line.text) == fold]
        senses = replace(translator.senses, weights=Weights.of(folds[fold]))
        requests = [Request(lines[i].text, lines[i].photo if seen else None) for i in rows]
        results |= zip(rows, translator.answer(requests, revising=senses), strict=True)
    return [results[i] for i in range(len(lines))]


def _sentence_weight(translator: Translator, lines: Sequence[Line], weights: Weights) -> float:
    """The nats for each logit of a whole translation's fit that best tell right ones from wrong."""
    sources, photos = [line.text for line in lines], [line.photo for line in lines]
    sides = [line.right for line in lines], [line.wrong for line in lines]
    looker = translator.senses.looker
    assert looker
    scores = np.array([translator.score(sources, each, carry=False) for each in sides])
    fits = np.array([looker.fits(each, photos, weights).tolist() for each in sides])
    lead, better = scores[0] - scores[1], fits[0] - fits[1]
    return max(SENTENCE_WEIGHTS, key=lambda weight: np.sum(lead + weight * better > 0))
