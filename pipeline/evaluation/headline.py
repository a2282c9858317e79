"""The flat figures of metrics/SPLIT/SYSTEM.json. By default `dvc metrics show` fits 100 columns."""

from ..config.schema import Params
from .metrics import PHOTOGRAPHED, main_score
from .outputs import System
from .probes import PROBES
from .results import Result


def studies_the_image(params: Params, results: dict[str, Result]) -> bool:
    return (
        params.corpus.mask != "none"
        or any(metric in PROBES for metric in params.evaluate.metrics)
        or any("wrong_image" in result["conditions"] for result in results.values())
    )


def headline(system: System, result: Result, wide: bool, seeds: int) -> dict[str, float]:
    """If `wide`, every score is also given on the photographed sentences and with wrong images.

    If not, there is room for BLEU on the photographed sentences, or for the spread over seeds.
    """
    scores, main = result["scores"], main_score(list(result["scores"]))
    flat = {
        name: round(value, 2)
        for name, value in scores.items()
        if wide or PHOTOGRAPHED not in name or (name == f"{main}{PHOTOGRAPHED}" and seeds == 1)
    }
    declared = system.figures[0].get("diagnostics", {}) if system.figures else {}
    for name, value in result["diagnostics"].items():
        if name in declared and declared[name]["headline"]:
            flat[name] = round(value, max(2, declared[name]["digits"]))
        elif name == "perplexity" and system.kind == "describer":
            flat[name] = round(value, 2)
    for condition, altered in result["conditions"].items():
        for name in altered["tests"]:
            if name.removesuffix(PHOTOGRAPHED) == main or name.startswith(PROBES):
                flat[f"{name}_{condition}"] = round(altered["scores"][name], 2)
    for ending in ("", PHOTOGRAPHED) if wide else ("",):
        if test := result["tests"].get(f"{main}{ending}"):
            flat[f"p_value{ending}"] = max(round(test["p_value"], 3), 0.001)
    return flat
