"""Joins the DVCLive logs of a workspace's runs, so that one plot can compare them."""

import csv
from dataclasses import dataclass
from pathlib import Path

from .outputs import Outputs

Row = dict[str, float]


@dataclass(frozen=True)
class Curve:
    """One run's validations. Fine-tuning's updates are counted on from pre-training's."""

    system: str
    run: str
    rows: list[Row]
    pretrained: float  # the update at which pre-training ended, or 0
    kept: Row  # the validation of the weights that were kept


def read_curve(folder: Path) -> list[Row]:
    """One row for each validation; none for a run that was skipped."""
    rows: dict[str, Row] = {}
    for log in sorted(folder.glob("plots/metrics/*.tsv")):
        for line in csv.DictReader(log.read_text("utf-8").splitlines(), delimiter="\t"):
            rows.setdefault(line["step"], {"update": int(line["step"])})[log.stem] = float(
                line[log.stem]
            )
    return sorted(rows.values(), key=lambda row: row["update"])


def joined_curves(outputs: Outputs) -> list[Curve]:
    curves = []
    for system in outputs.systems:
        for folder, figures in zip(system.folders, system.figures, strict=False):
            last = "describe" if system.kind == "describer" else "finetune"
            before, after = (
                read_curve(outputs.layout.curves / phase / folder.name)
                for phase in ("pretrain", last)
            )
            if after:  # an ensemble has none
                offset = before[-1]["update"] if before else 0
                *after, kept = (
                    row | {"update": row["update"] + offset}
                    for row in (*after, figures["selected"])
                )
                curves.append(Curve(system.name, folder.name, before + after, offset, kept))
    return curves


def plot_rows(curves: list[Curve]) -> list[dict[str, object]]:
    """All curves as one table for `dvc plots`, which wants each plotted key in every row."""
    rows = [{"model": curve.run, **row} for curve in curves for row in curve.rows]
    blank = dict.fromkeys(["kl", *(key for row in rows for key in row)])
    return [blank | row for row in rows]
