"""Scores every system on one split, over its seeds and against the baseline."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from ..config.schema import Corpus, Params
from .details import Condition, Lead, Result, RunFigures, SplitFacts, fingerprint
from .forms import Forms
from .metrics import PHOTOGRAPHED, Scorer, main_score, short_lines_note, sign
from .outputs import CONDITIONS, Entrant, Outputs
from .probes import PROBES
from .significance import Comparison, Scores, compare, holm, interval, resample

Views = dict[str, Sequence[int]]  # the rows to score, by the ending that their scores' names get


def over_seeds(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean, and with several seeds its sample standard deviation as NAME_std."""
    means = {
        name: fmean(run[name] for run in runs)
        for name in runs[0]
        if all(name in run for run in runs)
    }
    return means | {
        f"{name}_std": stdev(run[name] for run in runs) for name in means if len(runs) > 1
    }


class SplitResults:
    def __init__(self, outputs: Outputs, scorer: Scorer, split: str, baseline: str) -> None:
        self.outputs, self.split = outputs, split
        self.references = outputs.references(split)
        self.measures = scorer.measures([self.references], split, outputs.sources(split))
        self.main = main_score([measure.name for measure in self.measures])
        self.photographed = np.flatnonzero(outputs.folders.images(split).has_image(split)).tolist()
        self.texts = {system.name: outputs.of(system, split) for system in outputs.systems}
        self.counts = {name: self._count(texts) for name, texts in self.texts.items() if texts}
        systems = [s for s in outputs.systems if s.name in self.counts and self._views(s)[""]]
        self.baseline = next((system for system in systems if system.name == baseline), None)
        self.resampled = {
            s.name: self._scores(self.counts[s.name], self._views(s)) for s in systems
        }
        self.families: dict[tuple[object, ...], list[Comparison]] = defaultdict(list)
        self.results = {system.name: self._result(system) for system in systems}
        for tests in self.families.values():
            holm(tests)

    def signatures(self) -> dict[str, str]:
        texts = [self.references, *(text for own in self.texts.values() for text in own.values())]
        return {measure.name: measure.signature(texts) for measure in self.measures}

    def facts(self) -> SplitFacts:
        notes = short_lines_note(self.references.tokens) if "bleu" in (self.main or "") else []
        runs = {name: len(result.runs) for name, result in self.results.items()}
        theirs = runs.pop(self.baseline.name) if self.baseline else 1
        seeds = max(theirs, min(runs.values(), default=1))
        references = fingerprint(self.references.plain)
        sizes = len(self.references.tokens), len(self.photographed)
        return SplitFacts(seeds, *sizes, self.main, self._lead(), notes, references)

    def _lead(self) -> Lead | None:
        main = self.main or ""
        scores = {
            name: sign(main) * result.scores[main]
            for name, result in self.results.items()
            if result.kind != "describer" and main in result.scores
        }
        if len(names := sorted(scores, key=scores.__getitem__, reverse=True)) < 2:
            return None
        first, second = (self.resampled[name][main] for name in names[:2])
        return Lead(names[0], names[1], compare(first, second))

    def _views(self, system: Entrant) -> Views:
        if system.kind == "describer":  # which writes nothing for a sentence without an image
            return {"": system.figures[0].splits[self.split].rows or []}
        everything = range(len(self.references.tokens))
        some = 0 < len(self.photographed) < len(everything)
        return {"": everything, PHOTOGRAPHED: self.photographed} if some else {"": everything}

    def _count(self, texts: dict[str, Forms]) -> list[list[np.ndarray]]:
        """By measure, then by seed."""
        return [[measure.count(text) for text in texts.values()] for measure in self.measures]

    def _scores(self, counts: list[list[np.ndarray]], views: Views) -> dict[str, Scores]:
        scores = {
            measure.name + ending: resample([seed[rows] for seed in seeds], measure.formula)
            for ending, rows in views.items()
            for measure, seeds in zip(self.measures, counts, strict=True)
        }
        return {name: own for name, own in scores.items() if not np.isnan(own.observed).any()}

    def _result(self, system: Entrant) -> Result:
        views, base = self._views(system), self.baseline
        own, theirs = self.resampled[system.name], {}
        if base and self._views(base) == views:
            theirs = self.resampled[base.name]
        elif base and len(self._views(base)[""]) >= len(views[""]):
            theirs = self._scores(self.counts[base.name], views)
        table = system.kind == "describer"  # these have a table of their own
        runs = _by_run(own, self.texts[system.name])
        diagnostics = [_diagnostics(figures, self.split) for figures in system.figures]
        against, conditions = theirs if system is not base else {}, {}
        for name in CONDITIONS:
            if texts := self.outputs.of(system, self.split, name):
                altered = self._scores(self._count(texts), views)
                conditions[name] = Condition(
                    over_seeds(list(_by_run(altered, texts).values())),
                    self._test(altered, own, table, name, same_models=texts.keys() == runs.keys()),
                    self._test(altered, against, table, name, "baseline"),
                )
        return Result(
            kind=system.kind,
            sentences=len(views[""]),
            scores=over_seeds(list(runs.values())),
            runs=runs,
            intervals={name: interval(scores) for name, scores in own.items()},
            tests=self._test(own, against, table),
            diagnostics=over_seeds(diagnostics) if diagnostics else {},
            conditions=conditions,
            photos=system.figures[0].splits[self.split].photos if system.figures else None,
        )

    def _test(
        self,
        ours: dict[str, Scores],
        theirs: dict[str, Scores],
        *family: object,
        same_models: bool = False,
    ) -> dict[str, Comparison]:
        """Tests of one score and one `family` are corrected together."""
        tests = {n: compare(ours[n], theirs[n], same_models) for n in ours if n in theirs}
        for name, test in tests.items():
            self.families[name, *family].append(test)
        return tests


def _by_run(scores: dict[str, Scores], runs: dict[str, Forms]) -> dict[str, dict[str, float]]:
    return {
        run: {name: float(own.observed[i]) for name, own in scores.items()}
        for i, run in enumerate(runs)
    }


def _diagnostics(figures: RunFigures, split: str) -> dict[str, float]:
    """Perplexity, and on validation whatever the system declares."""
    if not figures.selected:  # a chat model
        return {}
    selected = figures.selected if split == "val" else {}
    declared = {name: selected[name] for name in figures.diagnostics if name in selected}
    return {"perplexity": figures.splits[split].perplexity or math.nan} | declared


def task_of(corpus: Corpus) -> str:
    masked = f", with {corpus.mask} masked" if corpus.mask != "none" else ""
    return f"{corpus.source} to {corpus.target}{masked}"


def studies_the_image(params: Params, results: dict[str, Result]) -> bool:
    return (
        params.corpus.mask != "none"
        or any(metric in PROBES for metric in params.evaluate.metrics)
        or any("wrong_image" in result.conditions for result in results.values())
    )


def headline(system: Entrant, result: Result, seeds: int) -> dict[str, float]:
    """The flat figures of metrics/SPLIT/SYSTEM.json, for `dvc metrics show`.

    There is room for BLEU on the photographed sentences, or for the spread over seeds.
    """
    main, flat = main_score(list(result.scores)), _flat(result, photographed=False)
    if seeds == 1 and (name := f"{main}{PHOTOGRAPHED}") in result.scores:
        flat[name] = round(result.scores[name], 2)
    declared = system.figures[0].diagnostics if system.figures else {}
    for name, value in result.diagnostics.items():
        if name in declared and declared[name].headline:
            flat[name] = round(value, max(2, declared[name].digits))
        elif name == "perplexity" and system.kind == "describer":
            flat[name] = round(value, 2)
    return flat | _tested(result, "")


def on_photographed(result: Result) -> dict[str, float]:
    """The same scores on the sentences that have a photo, under the same names: a row, not columns."""
    return _flat(result, photographed=True) | _tested(result, PHOTOGRAPHED)


def _flat(result: Result, photographed: bool) -> dict[str, float]:
    return {
        name.replace(PHOTOGRAPHED, ""): round(value, 2)
        for name, value in result.scores.items()
        if (PHOTOGRAPHED in name) == photographed
    }


def _tested(result: Result, ending: str) -> dict[str, float]:
    """The main score and the accuracies under each other condition, and the main score's p."""
    main = main_score(list(result.scores))
    flat = {
        f"{plain}_{condition}": round(altered.scores[name], 2)
        for condition, altered in result.conditions.items()
        for name in altered.tests
        if name == (plain := name.removesuffix(PHOTOGRAPHED)) + ending
        and (plain == main or plain.startswith(PROBES))
    }
    if test := result.tests.get(f"{main}{ending}"):
        flat["p_value"] = test.shown_p
    return flat
