"""Compares DVC experiments, grouped by the value of one setting, whichever release made them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..corpora.split import part_of
from ..evaluation.forms import Forms, Language
from ..evaluation.metrics import ON_PLAIN_TEXT, PHOTOGRAPHED, Measure, Scorer
from ..evaluation.results import over_seeds
from ..evaluation.significance import Scores, compare, coverage_note, holm, resample
from ..support.errors import InputError, suggestion
from ..support.files import split_lines, staged
from ..vision.inventory import Inventory
from .experiments import Experiment, differing
from .exports import Table, verdict, with_spread


@dataclass(frozen=True)
class Outcome:
    """Of one system and seed."""

    scores: dict[str, float]
    translations: Forms
    references: Forms
    rows: list[int]  # the sentences that count


def outcomes(experiment: Experiment, split: str, metric: str) -> dict[tuple[str, str], Outcome]:
    """By system and seed. Outside systems are left out, since no experiment holds their text."""
    name, results = experiment.name, experiment.json("runs/evaluation/details.json")["results"]
    if split not in results:
        raise InputError(f"{name} has no scores for {split}; {suggestion(split, results)}")
    target = f"{part_of(split)}/{split}.{experiment.settings['corpus.target']}"
    references = _text(experiment, metric, f"data/tokens/{target}", f"data/corpus/{target}")
    found, photographed = {}, None
    if metric.endswith(PHOTOGRAPHED):
        inventory = Inventory(**experiment.json(f"data/corpus/inventory/{part_of(split)}.json"))
        photographed = [i for i, has in enumerate(inventory.has_image(split)) if has]
    for system, result in results[split].items():
        for run, scores in result["runs"].items() if result.get("kind") != "outside" else ():
            stem = f"runs/translations/{run}/{split}"
            figures = experiment.json(f"runs/translations/{run}/figures.json")
            kl = {"kl": figures["selected"]["kl"]} if "kl" in figures["selected"] else {}
            if metric not in scores | kl:
                raise InputError(f"{name} has no {metric}; {suggestion(metric, scores)}")
            rows = photographed or figures["splits"][split].get(
                "rows", range(len(references.tokens))
            )
            translations = _text(experiment, metric, f"{stem}.txt", f"{stem}.detok.txt")
            seed = run.removeprefix(system) or str(experiment.settings["seeds"])  # an ensemble's
            found[system, seed.removeprefix("-")] = Outcome(
                scores | kl, translations, references, list(rows)
            )
    return found


def _text(experiment: Experiment, metric: str, tokens: str, plain: str) -> Forms:
    """Only the form that the metric needs is read."""
    path = plain if metric.removesuffix(PHOTOGRAPHED) in ON_PLAIN_TEXT else tokens
    lines, settings = split_lines(experiment.text(path), path), experiment.settings
    language = Language(settings["corpus.target"])
    if path is plain:
        return language.from_plain(lines)
    if settings.get("corpus.tokenizer", "moses") == "moses":
        return language.from_tokens(lines, lines)._replace(plain=[])
    return language.from_plain(lines)._replace(plain=[])


class Sweep:
    """Experiments with the same value are pooled over their seeds. Each value is tested against the first."""

    def __init__(self, experiments: list[Experiment], key: str, split: str, metric: str) -> None:
        self.key, self.split, self.metric = key, split, metric
        self.notes: list[str] = []
        for experiment in experiments:
            if key not in experiment.settings:
                raise InputError(
                    f"{experiment.name} has no setting {key}; {suggestion(key, experiment.settings)}"
                )
        self.settings = experiments[0].settings
        if others := differing(experiments) - {key, "seeds", "systems"}:
            self.notes.append(
                f"Careful: these experiments also differ in {', '.join(sorted(others))}."
            )
        self.groups: dict[str, dict[str, dict[str, Outcome]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for experiment in sorted(experiments, key=lambda e: _order(e.settings[key])):
            value = _label(experiment.settings[key])
            for (system, seed), outcome in outcomes(experiment, split, metric).items():
                if self.groups[system][value].setdefault(seed, outcome) != outcome:
                    raise InputError(
                        f"{experiment.name} and another experiment both have {key}={value} and seed {seed}, "
                        "with different results; name the experiments to compare"
                    )

    def table(self) -> Table:
        records, tested = [], []
        for system, values in self.groups.items():
            first = list(next(iter(values.values())).values())
            measure = self._measure(first[0])
            for i, (value, seeds) in enumerate(values.items()):
                ours = list(seeds.values())
                figures = over_seeds([outcome.scores for outcome in ours])
                record = {"system": system, self.key: value, "seeds": str(len(ours))}
                shown = (name for name in (self.metric, "kl") if name in figures)
                records.append(record | {name: with_spread(figures, name, 2) for name in shown})
                if i and all(_same_sentences(outcome, first[0]) for outcome in ours + first):
                    test = compare(_scores(measure, ours), _scores(measure, first))
                    tested.append((records[-1], test, measure.name))
                    self.notes.append(coverage_note(max(len(ours), len(first))))
                elif i:
                    self.notes.append(f"{self.key}={value} has other sentences, and is not tested.")
        holm([test for _, test, _ in tested])
        for record, test, name in tested:
            record |= verdict(test, f"{name.replace('bleu', 'BLEU')} against the first")
        self.notes = list(dict.fromkeys(self.notes))
        return Table.of(self.split, records)

    def _measure(self, outcome: Outcome) -> Measure:
        """The chosen metric, or BLEU if that is no score or what it needs is not here."""
        name, folder = self.metric.removesuffix(PHOTOGRAPHED), self.settings["evaluate.resources"]
        language, references = self.settings["corpus.target"], [outcome.references]
        try:
            scorer = Scorer([name.partition("_")[0]], language, *[Path(folder)] * 3)
            return {m.name: m for m in scorer.measures(references, self.split)}[name]
        except (InputError, KeyError):
            self.notes.append(f"The test is of BLEU, since {name} cannot be computed again here.")
            return Scorer(["bleu"], language).measures(references)[0]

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


def _same_sentences(a: Outcome, b: Outcome) -> bool:
    return (a.references, a.rows) == (b.references, b.rows)


def _scores(measure: Measure, seeds: list[Outcome]) -> Scores:
    return resample([measure.count(one.translations)[one.rows] for one in seeds], measure.formula)


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _order(value: Any) -> tuple[float, str]:
    """Numbers by size, and `none`, which is no control at all, before other names."""
    return (value, "") if isinstance(value, int | float) else (-(value == "none"), str(value))
