"""Joins the DVCLive logs of a workspace's runs, so that one plot can compare them."""

import csv
from pathlib import Path

from ..config.schema import Params
from ..support import paths


def read_curve(folder: Path) -> list[dict[str, float]]:
    """One row for each validation; none for a run that was skipped."""
    rows: dict[str, dict[str, float]] = {}
    for log in sorted(folder.glob("plots/metrics/*.tsv")):
        for line in csv.DictReader(log.read_text("utf-8").splitlines(), delimiter="\t"):
            rows.setdefault(line["step"], {"update": int(line["step"])})[log.stem] = float(
                line[log.stem]
            )
    return list(rows.values())


def joined_curves(params: Params) -> dict[str, list[dict[str, float]]]:
    """Each model's curve. Fine-tuning's updates are counted on from pre-training's."""
    curves = {}
    for seed in params.seeds:
        for system in params.systems:
            before, after = (
                read_curve(paths.CURVES / phase / f"{system}-{seed}")
                for phase in ("pretrain", "finetune")
            )
            offset = before[-1]["update"] if before else 0
            curves[f"{system}-{seed}"] = before + [
                row | {"update": row["update"] + offset} for row in after
            ]
        for variant in params.describe.variants:
            curves[f"{variant}-{seed}"] = read_curve(
                paths.CURVES / "describe" / f"{variant}-{seed}"
            )
    return curves


def plot_rows(params: Params) -> list[dict[str, object]]:
    """All curves as one table for `dvc plots`, which wants the same keys in every row."""
    rows = [
        {"model": model, **row} for model, curve in joined_curves(params).items() for row in curve
    ]
    blank = dict.fromkeys(["kl", *(key for row in rows for key in row)])
    return [blank | row for row in rows]
