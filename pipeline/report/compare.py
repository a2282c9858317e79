"""Compares DVC experiments, grouped by the value of one parameter."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from matplotlib.figure import Figure

from ..config.params import parse_yaml
from ..corpora.split import part_of
from ..evaluation.results import over_seeds
from ..evaluation.significance import coverage_note, paired_test
from ..support import paths
from ..support.errors import InputError, suggestion
from ..support.files import flatten, parse_json, split_lines, staged
from .tables import Table, verdict, with_spread


@dataclass(frozen=True)
class Outcome:
    """Of one system and seed."""

    scores: dict[str, float]
    translations: list[str]
    references: list[str]


class Experiment:
    def __init__(self, name: str, revision: str) -> None:
        self.name, self.files = name, DVCFileSystem(".", rev=revision)
        self.settings = flatten(parse_yaml(self._read(Path("params.yaml")), name))

    def outcomes(self, split: str) -> dict[tuple[str, str], Outcome]:
        results = parse_json(self._read(paths.EVALUATION / "details.json"), self.name)["results"]
        if split not in results:
            raise InputError(f"{self.name} has no scores for {split}; {suggestion(split, results)}")
        references = self._lines(
            paths.TOKENS / part_of(split) / f"{split}.{self.settings['corpus.target']}"
        )
        outcomes = {}
        for system, result in results[split].items():
            for run, scores in result["runs"].items():
                folder = paths.TRANSLATIONS / run
                figures = parse_json(self._read(folder / "figures.json"), self.name)
                rows, lines = (
                    figures["splits"][split].get("rows", range(len(references))),
                    self._lines(folder / f"{split}.txt"),
                )
                kl = {"kl": figures["selected"]["kl"]} if "kl" in figures["selected"] else {}
                seeds = self.settings["seeds"]  # all of which an ensemble spans
                outcomes[system, run.partition("-")[2] or str(seeds)] = Outcome(
                    scores | kl, [lines[i] for i in rows], [references[i] for i in rows]
                )
        return outcomes

    def _lines(self, path: Path) -> list[str]:
        return split_lines(self._read(path), path)

    def _read(self, path: Path) -> str:
        try:
            return self.files.read_text(path.as_posix(), encoding="utf-8")
        except (OSError, DvcException):
            raise InputError(
                f"{self.name}: {path} is not in DVC's cache; run the experiment, or `dvc exp pull` it"
            ) from None


def find_experiments(names: list[str]) -> list[Experiment]:
    """The named experiments or git revisions, or else every experiment on the current commit."""
    try:
        with Repo() as repo:
            found = {
                name: rev for entries in repo.experiments.ls().values() for name, rev in entries
            }
            chosen = {
                name: repo.scm.resolve_rev(found.get(name) or name) for name in names
            } or found
    except Exception as error:  # DVC and its git library each have their own kinds
        raise InputError(f"could not read the experiments: {error}") from None
    if not chosen:
        raise InputError(
            "the current commit has no experiments; make some with `dvc exp run -S KEY=VALUE`"
        )
    return [Experiment(name, revision) for name, revision in sorted(chosen.items())]


class Comparison:
    """Experiments with the same value are pooled over their seeds. Each value is tested against the first."""

    def __init__(self, experiments: list[Experiment], key: str, split: str, metric: str) -> None:
        self.key, self.split, self.metric = key, split, metric
        self.notes: list[str] = []
        for experiment in experiments:
            if key not in experiment.settings:
                raise InputError(
                    f"{experiment.name} has no setting {key}; {suggestion(key, experiment.settings)}"
                )
        first = experiments[0].settings
        others = {k for e in experiments for k in first if e.settings.get(k) != first[k]} - {
            key,
            "seeds",
            "systems",
        }
        if others:
            self.notes.append(
                f"Careful: these experiments also differ in {', '.join(sorted(others))}."
            )
        self.groups: dict[str, dict[str, dict[str, Outcome]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for experiment in sorted(experiments, key=lambda e: _order(e.settings[key])):
            value = _label(experiment.settings[key])
            for (system, seed), outcome in experiment.outcomes(split).items():
                if metric not in outcome.scores:
                    raise InputError(
                        f"{experiment.name} has no {metric}; {suggestion(metric, outcome.scores)}"
                    )
                if self.groups[system][value].setdefault(seed, outcome) != outcome:
                    raise InputError(
                        f"{experiment.name} and another experiment both have {key}={value} and seed {seed}, "
                        "with different results; name the experiments to compare"
                    )

    def table(self) -> Table:
        records, tested = [], set()
        for system, values in self.groups.items():
            baseline = next(iter(values.values()))
            for value, seeds in values.items():
                figures = over_seeds([outcome.scores for outcome in seeds.values()])
                record = {"system": system, self.key: value, "seeds": str(len(seeds))}
                record |= {
                    name: with_spread(figures, name, 2)
                    for name in (self.metric, "kl")
                    if name in figures
                }
                shared = [
                    seed
                    for seed in seeds
                    if seed in baseline and seeds[seed].references == baseline[seed].references
                ]
                if shared and seeds is not baseline:
                    ours, theirs = (
                        [side[seed].translations for seed in shared] for side in (seeds, baseline)
                    )
                    test = paired_test(ours, theirs, seeds[shared[0]].references)
                    record["BLEU against the first"], record["p"] = verdict(test).values()
                    tested.add(len(shared))
                records.append(record)
        self.notes += [coverage_note(seeds) for seeds in sorted(tested)]
        return Table.of(self.split, records)

    def plot(self, path: Path) -> None:
        figure = Figure((6, 4), layout="constrained")
        axes = figure.subplots()
        for system, values in self.groups.items():
            figures = [
                over_seeds([outcome.scores for outcome in seeds.values()])
                for seeds in values.values()
            ]
            means, spreads = (
                [f.get(name, 0) for f in figures] for name in (self.metric, f"{self.metric}_std")
            )
            axes.errorbar(
                [value.replace("$", r"\$") for value in values],
                means,
                spreads,
                marker="o",
                capsize=3,
                label=system,
            )
        axes.set(xlabel=self.key, ylabel=f"{self.metric} on {self.split}")
        axes.legend(frameon=False)
        kind = path.suffix.removeprefix(".")
        if kind not in ("png", "svg", "pdf"):
            raise InputError(f"{path}: the plot's name must end in .png, .svg or .pdf")
        with staged(path) as draft:
            figure.savefig(draft, format=kind, dpi=150)


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _order(value: Any) -> tuple[float, str]:
    """Numbers by size, and `none`, which is no control at all, before other names."""
    return (value, "") if isinstance(value, int | float) else (-(value == "none"), str(value))
