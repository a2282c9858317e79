"""Scores every system on one split, over its seeds and against the baseline."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np

from .metrics import PHOTOGRAPHED, Scorer, main_score, short_lines_note
from .outputs import CONDITIONS, Outputs, System
from .significance import Scores, Test, compare, holm, interval, resample
from .text import Text

Result = dict[str, Any]  # docs/comparing.md lists its keys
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
        self.photographed = np.flatnonzero(outputs.layout.images(split).has_image(split)).tolist()
        self.texts = {system.name: outputs.of(system, split) for system in outputs.systems}
        self.counts = {name: self._count(texts) for name, texts in self.texts.items() if texts}
        systems = [s for s in outputs.systems if s.name in self.counts and self._views(s)[""]]
        self.baseline = next((system for system in systems if system.name == baseline), None)
        self.families: dict[tuple[object, ...], list[Test]] = defaultdict(list)
        self.results = {system.name: self._result(system) for system in systems}
        for tests in self.families.values():
            holm(tests)
        for result in self.results.values():
            for altered in result["conditions"].values():
                altered |= altered["tests"].get(self.main, {})

    def signatures(self) -> dict[str, str]:
        texts = [self.references, *(text for own in self.texts.values() for text in own.values())]
        return {measure.name: measure.signature(texts) for measure in self.measures}

    def facts(self) -> dict[str, Any]:
        notes = short_lines_note(self.references.tokens) if "bleu" in (self.main or "") else []
        runs = {name: len(result["runs"]) for name, result in self.results.items()}
        theirs = runs.pop(self.baseline.name) if self.baseline else 1
        return {
            "seeds": max(theirs, min(runs.values(), default=1)),  # of the weakest comparison
            "sentences": len(self.references.tokens),
            "photographed": len(self.photographed),
            "main": self.main,
            "notes": notes,
        }

    def _views(self, system: System) -> Views:
        if system.kind == "describer":  # which writes nothing for a sentence without an image
            return {"": system.figures[0]["splits"][self.split]["rows"]}
        everything = range(len(self.references.tokens))
        some = 0 < len(self.photographed) < len(everything)
        return {"": everything, PHOTOGRAPHED: self.photographed} if some else {"": everything}

    def _count(self, texts: dict[str, Text]) -> list[list[np.ndarray]]:
        """By measure, then by seed."""
        return [[measure.count(text) for text in texts.values()] for measure in self.measures]

    def _scores(self, counts: list[list[np.ndarray]], views: Views) -> dict[str, Scores]:
        scores = {
            measure.name + ending: resample([seed[rows] for seed in seeds], measure.formula)
            for ending, rows in views.items()
            for measure, seeds in zip(self.measures, counts, strict=True)
        }
        return {name: own for name, own in scores.items() if not np.isnan(own.observed).any()}

    def _result(self, system: System) -> Result:
        views, base = self._views(system), self.baseline
        own = self._scores(self.counts[system.name], views)
        comparable = base and len(self._views(base)[""]) >= len(views[""])
        theirs = self._scores(self.counts[base.name], views) if base and comparable else {}
        table = system.kind == "describer"  # these have a table of their own
        runs = _by_run(own, self.texts[system.name])
        diagnostics = [_diagnostics(figures, self.split) for figures in system.figures]
        result: Result = {
            "kind": system.kind,
            "sentences": len(views[""]),
            "scores": over_seeds(list(runs.values())),
            "runs": runs,
            "intervals": {name: interval(scores) for name, scores in own.items()},
            "tests": self._test(own, theirs if system is not base else {}, table),
            "diagnostics": over_seeds(diagnostics) if diagnostics else {},
            "conditions": {},
        }
        if self.main in own:
            result["interval"] = result["intervals"][self.main]
        if self.main in result["tests"]:
            result["against_baseline"] = result["tests"][self.main]
        for condition in CONDITIONS:
            if texts := self.outputs.of(system, self.split, condition):
                altered = self._scores(self._count(texts), views)
                same = texts.keys() == runs.keys()
                result["conditions"][condition] = {
                    "scores": over_seeds(list(_by_run(altered, texts).values())),
                    "tests": self._test(altered, own, table, condition, same_models=same),
                    "baseline_tests": self._test(
                        altered, theirs if system is not base else {}, table, condition, "baseline"
                    ),
                }
        return result

    def _test(
        self,
        ours: dict[str, Scores],
        theirs: dict[str, Scores],
        *family: object,
        same_models: bool = False,
    ) -> dict[str, Test]:
        """Tests of one score and one `family` are corrected together."""
        tests = {n: compare(ours[n], theirs[n], same_models) for n in ours if n in theirs}
        for name, test in tests.items():
            self.families[name, *family].append(test)
        return tests


def _by_run(scores: dict[str, Scores], runs: dict[str, Text]) -> dict[str, dict[str, float]]:
    return {
        run: {name: float(own.observed[i]) for name, own in scores.items()}
        for i, run in enumerate(runs)
    }


def _diagnostics(figures: dict[str, Any], split: str) -> dict[str, float]:
    """Perplexity, and on validation whatever the system declares."""
    selected = figures["selected"] if split == "val" else {}
    declared = {name: selected[name] for name in figures.get("diagnostics", {}) if name in selected}
    return {"perplexity": figures["splits"][split]["perplexity"]} | declared
