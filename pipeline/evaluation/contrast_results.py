"""Scores every system on CoMMuTE or DejaVu, over its seeds and against the baseline."""

import math
from contextlib import suppress
from pathlib import Path

from ..config.schema import Corpus
from ..support.errors import InputError
from ..support.files import read_json, read_together, require_aligned
from .contrastive import Commute, Contrasts, Run, by_pair
from .details import Result, Scored, SplitFacts, fingerprint
from .formulas import percent
from .outputs import Entrant, Outputs, read_outside, require_language
from .results import over_seeds
from .significance import Scores, compare, holm, interval, resample

MAIN = "generated_accuracy"


class ContrastResults:
    def __init__(self, outputs: Outputs, contrasts: Contrasts, baseline: str) -> None:
        self.contrasts, self.runs = contrasts, runs_of(outputs, contrasts)
        self.resampled = {name: self._resample(runs) for name, runs in self.runs.items()}
        theirs = self.resampled.get(baseline, {})
        self.results = {
            system.name: self._result(system, theirs if system.name != baseline else {})
            for system in outputs.systems
            if system.name in self.runs
        }
        for name in theirs:
            holm([result.tests[name] for result in self.results.values() if name in result.tests])

    def scored(self) -> Scored:
        lines, seeds = len(self.contrasts.rows), min(map(len, self.runs.values()), default=1)
        references = fingerprint(self.contrasts.right)
        return Scored(SplitFacts(seeds, lines, lines, MAIN, None, [], references), self.results)

    def _resample(self, runs: dict[str, Run]) -> dict[str, Scores]:
        seeds = list(map(self.contrasts.accuracies, runs.values()))
        return {name: resample([by_pair(s[name]) for s in seeds], percent) for name in seeds[0]}

    def _result(self, system: Entrant, theirs: dict[str, Scores]) -> Result:
        runs, own = self.runs[system.name], self.resampled[system.name]
        figures = self.contrasts.figures(list(runs.values()))
        for name, (low, high) in figures.pop("intervals").items():
            figures |= {f"{name}_low": low, f"{name}_high": high}
        by_run = {
            run: {name: float(scores.observed[i]) for name, scores in own.items()}
            for i, run in enumerate(runs)
        }
        return Result(
            kind=system.kind,
            sentences=len(self.contrasts.rows),
            scores=over_seeds(list(by_run.values())) | figures,
            runs=by_run,
            intervals={name: interval(scores) for name, scores in own.items()},
            tests={name: compare(own[name], theirs[name]) for name in own if name in theirs},
            diagnostics={},
            conditions={},
        )


def contrast_headline(result: Result) -> dict[str, float]:
    """The flat figures of a file in metrics/."""
    flat = {name: round(value, 2) for name, value in result.scores.items()}
    tests = {f"{name}_p_value": test.shown_p for name, test in result.tests.items()}
    return flat | tests | {"seeds": len(result.runs)}


def runs_of(outputs: Outputs, contrasts: Contrasts) -> dict[str, dict[str, Run]]:
    """By system and run, for the systems that have any."""
    found = {}
    for system in outputs.systems:
        runs = {
            folder.name: _outside(folder, contrasts, outputs.corpus)
            if system.kind == "outside"
            else _own(folder / f"{contrasts.name}.json")
            for folder in system.folders
        }
        if len({tuple(run) for run in runs.values()}) > 1:
            raise InputError(
                f"evaluate.outside: {', '.join(runs)} must all have the same files for "
                f"{contrasts.title}"
            )
        found[system.name] = runs
    return {name: runs for name, runs in found.items() if any(runs.values())}


def _own(path: Path) -> Run:
    return read_json(path) if path.exists() else {}


def _outside(folder: Path, contrasts: Contrasts, corpus: Corpus) -> Run:
    """NAME.txt has translations, and the other two have perplexities, as CoMMuTE's script takes."""
    run: Run = {}
    total = len(contrasts.rows) + contrasts.skipped
    if (path := folder / f"{contrasts.name}.txt").exists():
        run["written"] = read_outside(path, contrasts.title, total)
        require_language(path, run["written"], corpus)
    paths = [folder / f"{contrasts.name}.{side}.txt" for side in ("correct", "incorrect")]
    if isinstance(contrasts, Commute) and any(map(Path.exists, paths)):
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"evaluate.outside: {missing[0]} is missing; both files are needed")
        for side, (path, lines) in zip(
            ("right", "wrong"), read_together(paths).items(), strict=True
        ):
            require_aligned({path: lines, contrasts.title: range(total)})
            run[side] = [-_perplexity(line, path, n) for n, line in enumerate(lines, 1)]
    return {key: [values[row] for row in contrasts.rows] for key, values in run.items()}


def _perplexity(text: str, path: Path, line: int) -> float:
    """A log-probability would turn the result round, so it is refused."""
    with suppress(ValueError):
        if 0 <= (value := float(text)) < math.inf:
            return value
    raise InputError(f"{path}, line {line}: {text[:40]!r} is no perplexity, a positive number")
