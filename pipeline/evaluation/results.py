"""Scores the configured systems and seeds of a workspace, and nothing else that lies on disk."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from ..config.schema import Params
from ..corpora.split import part_of
from ..support import paths
from ..support.files import read_json, read_lines, require_aligned
from .metrics import Scorer
from .significance import paired_test

BASELINE = "nmt"
CONDITIONS = ("wrong_image", "crosslingual")
DIAGNOSTICS = (
    "kl",
    "active_units",
    "image_loss",
    "image_loss_of_mean",
    "median_rank",
    "ranked_images",
    "gate",
    "train_floor_binds",
)


def over_seeds(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean, and with several seeds its sample standard deviation as NAME_std."""
    means = {name: fmean(run[name] for run in runs) for name in runs[0]}
    return means | {
        f"{name}_std": stdev(run[name] for run in runs) for name in means if len(runs) > 1
    }


def evaluate_system(
    params: Params, scorer: Scorer, split: str, system: str
) -> dict[str, Any] | None:
    """None if the system could translate no sentence of the split."""
    reference_path = paths.TOKENS / part_of(split) / f"{split}.{params.corpus.target}"
    all_references = read_lines(reference_path)
    figures = [read_json(paths.TRANSLATIONS / run / "figures.json") for run in params.runs(system)]
    rows = figures[0]["splits"][split].get("rows", range(len(all_references)))
    if not rows:
        return None
    references = [all_references[row] for row in rows]

    def outputs(system: str, name: str) -> list[list[str]]:
        files = {
            path: read_lines(path)
            for run in params.runs(system)
            if (path := paths.TRANSLATIONS / run / f"{name}.txt").exists()
        }
        require_aligned(files | {reference_path: all_references})
        return [[lines[row] for row in rows] for lines in files.values()]

    own = outputs(system, split)
    by_run = [scorer(lines, references) for lines in own]
    result: dict[str, Any] = {
        "sentences": len(rows),
        "scores": over_seeds(by_run),
        "runs": dict(zip(params.runs(system), by_run, strict=True)),
        "diagnostics": over_seeds([_diagnostics(one, split) for one in figures]),
        "conditions": {},
    }
    against = (
        outputs(BASELINE, split) if BASELINE in params.systems and system != BASELINE else None
    )
    # An ensemble has one output, which meets each seed of the baseline.
    ours = own * (len(against) // len(own)) if against else own
    test = paired_test(ours, against or own, references)
    result["interval"] = test.pop("interval")
    if against:
        result["against_baseline"] = test
    for condition in CONDITIONS:
        if altered := outputs(system, f"{split}.{condition}"):
            scores = over_seeds([scorer(lines, references) for lines in altered])
            result["conditions"][condition] = {
                "scores": scores,
                **paired_test(altered, own, references),
            }
    return result


def _diagnostics(figures: dict[str, Any], split: str) -> dict[str, float]:
    selected = figures["selected"] if split == "val" else {}
    return {"perplexity": figures["splits"][split]["perplexity"]} | {
        name: selected[name] for name in DIAGNOSTICS if name in selected
    }


def headline(result: dict[str, Any], describes: bool) -> dict[str, float]:
    """The few flat figures that `dvc metrics show` lists."""
    shown = ("kl", "perplexity") if describes else ("kl",)
    flat = result["scores"] | {
        name: value for name, value in result["diagnostics"].items() if name in shown
    }
    for condition, altered in result["conditions"].items():
        if "bleu" in altered["scores"]:
            flat[f"bleu_{condition}"] = altered["scores"]["bleu"]
    flat = {name: round(value, 2) for name, value in flat.items()}
    if "against_baseline" in result:
        flat["p_value"] = round(result["against_baseline"]["p_value"], 3)
    return flat
