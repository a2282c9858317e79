"""Each run's validations: shown, logged with DVCLive, and joined so that one plot compares them."""

import csv
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class Curves:
    """Without a folder, it only prints. `then` is called once a row is logged."""

    def __init__(self, folder: Path | None = None, then: Callable[[], None] = lambda: None) -> None:
        from dvclive import Live

        logging.getLogger("dvclive").setLevel(logging.ERROR)
        self.live = Live(str(folder), save_dvc_exp=False, dvcyaml=None) if folder else None
        self.start, self.then = time.monotonic(), then

    def __call__(self, row: dict[str, float]) -> None:
        figures = {name: value for name, value in row.items() if name != "update"}
        if self.live:
            self.live.step = int(row["update"])
            for name, value in figures.items():
                self.live.log_metric(name, value)
            self.live.make_summary()
            self.then()
        shown = "  ".join(
            f"{name} {value:.2f}"
            for name, value in figures.items()
            if name == "train_translation" or not name.startswith(("train_", "epoch", "unsure"))
        )
        print(
            f"epoch {row['epoch']:g}  {shown}  [{time.monotonic() - self.start:.0f} s]", flush=True
        )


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
            if value := line.get(log.stem):  # unless a running stage is still writing it
                rows.setdefault(line["step"], {"update": int(line["step"])})[log.stem] = float(
                    value
                )
    return sorted(rows.values(), key=lambda row: row["update"])


def plot_rows(curves: list[Curve]) -> list[dict[str, object]]:
    """All curves as one table for `dvc plots`, which wants each plotted key in every row."""
    rows = [{"model": curve.run, **row} for curve in curves for row in curve.rows]
    blank = dict.fromkeys(["kl", *(key for row in rows for key in row)])
    return [blank | row for row in rows]


def curves_so_far(root: Path) -> list[Curve]:
    """Of every run that has logs, finished or not, each by its folder's name."""
    logs = {log.parents[1].relative_to(root).as_posix(): log for log in root.rglob("plots/metrics")}
    return [Curve(name, name, read_curve(logs[name].parents[1]), 0, {}) for name in sorted(logs)]
