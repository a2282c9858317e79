"""The report's tables."""

from typing import Any

from ..config.schema import Params
from .published import SCORES
from .tables import Table, verdict, with_spread

Results = dict[str, dict[str, Any]]  # by split, then by system
METRICS = {
    "bleu": "BLEU",
    "chrf3": "chrF3",
    "meteor": "METEOR",
    "meteor_noparaphrase": "METEOR (no paraphrases)",
    "beer": "BEER",
}
DIAGNOSTICS = {
    "perplexity": ("perplexity", 2),
    "kl": ("KL (nats)", 2),
    "active_units": ("active units", 0),
    "train_floor_binds": ("share of updates under the floor", 2),
    "image_loss": ("image loss", 0),
    "image_loss_of_mean": ("image loss of the mean vector", 0),
    "median_rank": ("median rank of the image", 1),
    "ranked_images": ("images ranked", 0),
    "gate": ("mean gate", 3),
}


def has_published(params: Params) -> bool:
    return params.corpus.name == "multi30k" and params.corpus.languages == ("en", "de")


def score_tables(params: Params, results: Results) -> list[Table]:
    tables = []
    for split in (*params.corpus.tests, "val"):
        published = SCORES.get(split, {}) if has_published(params) else {}
        for title, systems in (
            (split, params.translators),
            (f"{split}, description models (pairs with an image)", params.describe.variants),
        ):
            records = [
                _scores(system, results[split][system], system in params.describe.variants)
                | {
                    f"published {name}": f"{score:.1f}"
                    for name, score in published.get(system, {}).items()
                }
                for system in systems
                if system in results[split]
            ]
            if records:
                table = Table.of(title, records)
                order = sorted(table.header, key=lambda name: name.startswith("published"))
                tables.append(
                    Table.of(
                        title, [{key: record.get(key, "") for key in order} for record in records]
                    )
                )
    return tables


def _scores(system: str, result: dict[str, Any], describes: bool) -> dict[str, str]:
    scores = result["scores"]
    record = {"system": system, "sentences": str(result["sentences"])}
    record |= {
        label: with_spread(scores, name) for name, label in METRICS.items() if name in scores
    }
    if describes:
        record["perplexity"] = with_spread(result["diagnostics"], "perplexity", 2)
    if "bleu" in scores:
        record["BLEU, 95% interval"] = (
            f"{scores['bleu'] - result['interval']:.1f}–{scores['bleu'] + result['interval']:.1f}"
        )
    if "against_baseline" in result:
        record |= verdict(result["against_baseline"], "against the baseline")
    return record


def condition_table(results: Results) -> Table:
    records = [
        {"split": split, "system": system, "input": condition.replace("_", " ")}
        | {
            label: with_spread(altered["scores"], name)
            for name, label in METRICS.items()
            if name in altered["scores"]
        }
        | verdict(altered, "against its usual input")
        for split, systems in results.items()
        for system, result in systems.items()
        for condition, altered in result["conditions"].items()
    ]
    return Table.of("Wrong images, and crosslingual description", records)


def diagnostics_table(results: Results) -> Table:
    records = [
        {"system": system}
        | {
            label: with_spread(result["diagnostics"], name, digits)
            for name, (label, digits) in DIAGNOSTICS.items()
            if name in result["diagnostics"]
        }
        for system, result in results["val"].items()
    ]
    return Table.of("On validation, at the selected checkpoint", records)


def data_table(coverage: dict[str, dict[str, int]], filtered: dict[str, dict[str, int]]) -> Table:
    records = [
        {
            "split": split,
            "sentences": str(counts["sentences"]),
            "with an image": f"{counts['with_image']} ({counts['with_image'] / counts['sentences']:.0%})",
            "dropped as empty": str(filtered.get(split, {}).get("empty", 0)),
            "dropped as too long": str(filtered.get(split, {}).get("too_long", 0)),
        }
        for split, counts in coverage.items()
        if counts["sentences"]
    ]
    return Table.of("Image coverage, and what was filtered", records)
