"""One table for a paper: the systems of several experiments, by language, test set and score."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter

from ..evaluation.details import RESAMPLED, Details, Result, Scored, SplitFacts, unpacked
from ..evaluation.metrics import PHOTOGRAPHED, sign
from ..evaluation.significance import LEVEL, Comparison, Scores, compare, coverage_note, holm
from ..support.errors import InputError, suggestion
from .experiments import Experiment, differing
from .exports import Table, with_spread
from .summary import CONTRAST_LABELS, LABELS, shown_name

USUAL = ["generated_accuracy", "accuracy"]  # of CoMMuTE and DejaVu, unless others are asked for
MARKS = {
    "‡": "takes photos, but had none for this set",
    "§": "takes photos, but had them for only some of the sentences",
    "¶": "is scored only on the sentences with a photo, so it is not compared",
}
UNRELATED = "corpus.", "evaluate.", "systems", "seeds"  # to what a system is


class Heading(NamedTuple):
    task: str  # the languages, and any mask
    test: str
    metric: str


@dataclass(frozen=True)
class Entry:
    """One system's score in one column."""

    result: Result
    figures: dict[str, float]
    name: str  # the score's, in `figures`
    resampled: Scores | None

    def same(self, other: "Entry") -> bool:
        return [*self.result.runs.values()] == [*other.result.runs.values()]


@dataclass
class Column:
    facts: SplitFacts
    signature: str
    entries: dict[str, Entry] = field(default_factory=dict)  # by row
    baseline: str = ""


class Run:
    """What the evaluate stage left in one experiment."""

    def __init__(self, label: str, experiment: Experiment) -> None:
        self.label, self.experiment = label, experiment
        self.resampled = unpacked(experiment.read(f"runs/evaluation/{RESAMPLED}"))
        details = experiment.json("runs/evaluation/details.json")
        self.details = TypeAdapter(Details).validate_python(details)

    def columns(self, splits: Sequence[str], metrics: Sequence[str]) -> dict[Heading, Column]:
        """Their entries are by system."""
        details = self.details
        splits = splits or [name for name in details.splits if name != "val"] or ["val"]
        own = [name for name in metrics if name in CONTRAST_LABELS]
        wanted = [
            (name, Scored(details.splits[name], details.results[name]), metric)
            for name in splits
            if name in details.splits
            for metric in metrics
            if metric not in own
        ]
        wanted += [(*each, m) for each in details.contrasts.items() for m in own or USUAL]
        found = {Heading(details.task, t, m): self._column(t, scored, m) for t, scored, m in wanted}
        return {heading: column for heading, column in found.items() if column.entries}

    def _column(self, test: str, scored: Scored, metric: str) -> Column:
        plain = metric.replace(PHOTOGRAPHED, "")
        name = plain if scored.facts.photographed == scored.facts.sentences else metric
        column = Column(scored.facts, self.details.signatures.get(plain, ""))
        for system, result in scored.results.items():
            if name in (figures := _figures(result)):
                resampled = self.resampled.get((test, system, name))
                column.entries[system] = Entry(result, figures, name, resampled)
        return column


class PaperTable:
    """A row joins the systems of one name and label. `notes` are for whoever makes the table."""

    def __init__(
        self,
        experiments: Sequence[tuple[str, Experiment]],
        metrics: Sequence[str] = ("bleu",),
        splits: Sequence[str] = (),
        baseline: str | None = None,
    ) -> None:
        runs = {run: run.columns(splits, metrics) for run in (Run(*each) for each in experiments)}
        self.metrics, self.columns = metrics, dict[Heading, Column]()
        self.rows = defaultdict[str, list[Experiment]](list)
        self.names: dict[str, str] = {}  # of each row, as it is shown
        clashing = _clashing(runs)
        for run, columns in runs.items():
            for heading, column in columns.items():
                self._add(run, heading, column, clashing, baseline)
        _require_all(list(runs), self.columns, metrics, splits)
        if baseline and baseline not in self.rows:
            raise InputError(f"there is no row {baseline}; {suggestion(baseline, self.rows)}")
        differences = (key for own in self.rows.values() for key in differing(own))
        keys = sorted({key for key in differences if not key.startswith(UNRELATED)})
        self.notes = [f"Careful: a row joins experiments that differ in {', '.join(keys)}."] * bool(
            keys
        )

    def _add(
        self, run: Run, heading: Heading, given: Column, clashing: set[str], baseline: str | None
    ) -> None:
        column = self.columns.setdefault(heading, Column(given.facts, given.signature))
        if column.facts.references != given.facts.references:
            raise InputError(
                f"{run.experiment.name} has other sentences in {heading.test} ({heading.task}) than "
                "an experiment before it, so they cannot share a column"
            )
        if column.signature != given.signature:
            column.signature += f" and {given.signature}" * (
                given.signature not in column.signature
            )
        for system, entry in given.entries.items():
            label = run.label or run.experiment.name * (system in clashing)
            row = f"{system} ({label})" if label and entry.result.kind != "outside" else system
            if not column.entries.setdefault(row, entry).same(entry):
                raise InputError(
                    f"two experiments have other results for {row} on {heading.test} "
                    f"({heading.task}); give each its own label, as in LABEL={run.experiment.name}"
                )
            self.rows[row].append(run.experiment)
            self.names[row] = shown_name(row, entry.result)
            if not column.baseline and (
                row == baseline if baseline else system == run.details.baseline
            ):
                column.baseline = row

    def table(self) -> Table:
        tasks = list(dict.fromkeys(heading.task for heading in self.columns))
        headings = sorted(
            self.columns, key=lambda h: (tasks.index(h.task), h.metric in CONTRAST_LABELS)
        )
        rows, best = [[self.names[row]] for row in self.rows], list[tuple[int, int]]()
        for place, heading in enumerate(headings, 1):
            cells, leaders = _cells(self.columns[heading])
            for i, row in enumerate(self.rows):
                rows[i].append(cells.get(row, ""))
                best += [(i, place)] * (row in leaders)
        levels = [[h.task for h in headings], [h.test for h in headings]]
        levels = levels[len(tasks) == 1 :]
        if len({heading.metric for heading in headings}) > 1:
            levels.append([_label(heading.metric) for heading in headings])
        *above, header = levels
        return Table(
            f"{' and '.join(map(_label, self.metrics))} by test set",
            ["system", *header],
            rows,
            " ".join(self._caption(tasks, "".join(cell for row in rows for cell in row[1:]))),
            self._signatures(),
            best_cells=best,
            above=[["", *level] for level in above],
        )

    def _caption(self, tasks: list[str], cells: str) -> Iterator[str]:
        yield "; ".join(tasks) + "."
        entries = [(row, e) for c in self.columns.values() for row, e in c.entries.items()]
        seeds = _grouped([(str(len(entry.result.runs)), row) for row, entry in entries])
        if list(seeds) == ["1"]:
            yield "One seed."
        else:
            counts = (f"{n} seed{'s' * (n != '1')}{own}" for n, own in seeds.items())
            yield f"Mean ± standard deviation of {'; '.join(counts)}."
        yield "The best is in bold."
        tested = {h: c for h, c in self.columns.items() if _tests(c)}
        if baselines := _grouped([(c.baseline, f"{h.test}, {h.task}") for h, c in tested.items()]):
            against = " or ".join(name + own for name, own in baselines.items())
            yield f"† differs from {against} at p < {LEVEL}, by a paired test."
            yield coverage_note(min(_seeds(column) for column in tested.values()))
        if untested := [h for h, c in self.columns.items() if h not in tested]:
            where = ", ".join(f"{_label(h.metric)} on {h.test} ({h.task})" for h in untested)
            yield f"Not tested: {where}." if tested else "No difference is tested."
        yield from (f"{mark} {meaning}." for mark, meaning in MARKS.items() if mark in cells)
        photos = [
            (h.test, f"{c.facts.photographed} of {c.facts.sentences}", h.task)
            for h, c in self.columns.items()
        ]
        yield f"Sentences with a photo: {'; '.join(map(' '.join, _by_name(photos).items()))}."
        if any(heading.metric in USUAL for heading in self.columns):
            yield (
                "Writes and prefers are the percentages of lines with the photo's sense; "
                "ignoring the photo gives 50 at most."
            )

    def _signatures(self) -> dict[str, str]:
        columns = self.columns.items()
        return _by_name(
            [(_label(h.metric), c.signature, h.task) for h, c in columns if c.signature]
        )


def _figures(result: Result) -> dict[str, float]:
    """With those under other conditions, such as bleu_wrong_image."""
    return result.scores | {
        f"{name.removesuffix('_std')}_{condition}{'_std' * name.endswith('_std')}": value
        for condition, altered in result.conditions.items()
        for name, value in altered.scores.items()
    }


def _clashing(runs: dict[Run, dict[Heading, Column]]) -> set[str]:
    """The systems that have different results in one column, and so need their experiments' names."""
    firsts: dict[tuple[Heading, str], Entry] = {}
    return {
        system
        for run, columns in runs.items()
        for heading, column in columns.items()
        for system, entry in column.entries.items()
        if not (run.label or firsts.setdefault((heading, system), entry).same(entry))
    }


def _require_all(
    runs: list[Run], columns: dict[Heading, Column], metrics: Sequence[str], splits: Sequence[str]
) -> None:
    sets = {name: results for run in runs for name, results in run.details.results.items()}
    if unknown := [name for name in splits if name not in sets]:
        raise InputError(f"there are no scores for {unknown[0]}; {suggestion(unknown[0], sets)}")
    if unknown := [name for name in metrics if all(h.metric != name for h in columns)]:
        known = dict.fromkeys(n for own in sets.values() for r in own.values() for n in r.intervals)
        raise InputError(f"there is no metric {unknown[0]}; {suggestion(unknown[0], known)}")


def _comparable(column: Column) -> dict[str, Entry]:
    whole = column.facts.sentences
    return {row: e for row, e in column.entries.items() if e.result.sentences == whole}


def _tests(column: Column) -> dict[str, Comparison]:
    """Against the column's baseline, corrected for the number of its rows."""
    scores = {row: e.resampled for row, e in _comparable(column).items() if e.resampled}
    if not (theirs := scores.pop(column.baseline, None)):
        return {}
    tests = {row: compare(ours, theirs) for row, ours in scores.items()}
    holm(list(tests.values()))
    return tests


def _seeds(column: Column) -> int:
    """Of the weakest comparison."""
    runs = {row: len(entry.result.runs) for row, entry in column.entries.items()}
    return max(runs.pop(column.baseline), min(runs.values()))


def _cells(column: Column) -> tuple[dict[str, str], list[str]]:
    """By row, and the rows that share the best score as it is shown."""
    comparable, tests, cells = _comparable(column), _tests(column), {}
    for row, entry in column.entries.items():
        photos, marks = entry.result.photos, "†" * (row in tests and tests[row].significant)
        if row not in comparable:
            marks += "¶"
        elif photos == 0:
            marks += "‡"
        elif photos and photos < column.facts.sentences and PHOTOGRAPHED not in entry.name:
            marks += "§"
        cells[row] = with_spread(entry.figures, entry.name) + marks
    values = {row: sign(e.name) * round(e.figures[e.name], 1) for row, e in comparable.items()}
    return cells, [row for row, value in values.items() if value == max(values.values())]


def _grouped(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each value, where it holds, in brackets; or nothing, if there is only one value."""
    found = {value: dict.fromkeys(w for v, w in pairs if v == value) for value, _ in pairs}
    return {value: f" ({', '.join(own)})" * (len(found) > 1) for value, own in found.items()}


def _by_name(facts: Sequence[tuple[str, str, str]]) -> dict[str, str]:
    """From names, values and where they hold."""
    groups = {name: _grouped([own[1:] for own in facts if own[0] == name]) for name, *_ in facts}
    return {name: ", ".join(map("".join, own.items())) for name, own in groups.items()}


def _label(metric: str) -> str:
    plain = metric.removesuffix(PHOTOGRAPHED)
    return (LABELS | CONTRAST_LABELS).get(plain, plain) + " with a photo" * (plain != metric)
