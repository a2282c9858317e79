"""The table that a paper needs: the workspace's systems by its test sets."""

from pathlib import Path

from ..config.schema import Params
from ..evaluation.metrics import main_score
from ..support.errors import InputError, suggestion
from ..support.files import read_json
from .tables import Table, with_spread

LEVEL = 0.05


def systems_table(params: Params, metrics: Path, metric: str) -> Table:
    splits = params.corpus.tests or ["val"]
    found = {
        split: {path.stem: read_json(path) for path in sorted((metrics / split).glob("*.json"))}
        for split in splits
    }
    if not all(found.values()):
        raise InputError(f"{metrics}/ lacks scores for these settings; run `dvc repro` first")
    everyone = [name for scores in found.values() for name in scores]
    systems = list(dict.fromkeys([*(s for s in params.translators if s in everyone), *everyone]))
    tested = metric == main_score(
        params.evaluate.metrics
    )  # a metrics file holds the p of this one alone
    rows, best = [[system] for system in systems], []
    for column, scores in enumerate(found.values(), 1):
        if not (values := {name: each[metric] for name, each in scores.items() if metric in each}):
            known = next(iter(scores.values()))
            raise InputError(f"there is no metric {metric}; {suggestion(metric, known)}")
        top = (min if metric.startswith("ter") else max)(round(v, 1) for v in values.values())
        for row, system in enumerate(systems):
            if system not in values:
                rows[row].append("")
                continue
            marked = tested and scores[system].get("p_value", 1) < LEVEL
            rows[row].append(with_spread(scores[system], metric) + "†" * marked)
            best += [(row, column)] * (round(values[system], 1) == top)
    seeds = len(params.seeds)
    caption = f"Mean ± standard deviation of {seeds} seeds." if seeds > 1 else "One seed."
    caption += " The best is in bold."
    if tested:
        caption += f" † differs from {params.evaluate.baseline} at p < {LEVEL}, by a paired test."
    title = f"{metric.replace('bleu', 'BLEU')} by test set"
    return Table(title, ["system", *splits], rows, caption, best_cells=best)
