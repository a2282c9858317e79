"""Shows each validation as a line of text, and logs it with DVCLive."""

import logging
import time
from pathlib import Path

from dvclive import Live

SHOWN = (
    "train_translation",
    "perplexity",
    "bleu",
    "kl",
    "active_units",
    "image_loss",
    "median_rank",
    "gate",
)


class Curves:
    def __init__(self, folder: Path) -> None:
        logging.getLogger("dvclive").setLevel(logging.ERROR)
        self.live = Live(str(folder), save_dvc_exp=False, dvcyaml=None)
        self.start = time.monotonic()

    def __call__(self, row: dict[str, float]) -> None:
        self.live.step = int(row["update"])
        for name in row.keys() - {"update"}:
            self.live.log_metric(name, row[name])
        self.live.make_summary()
        figures = "  ".join(f"{name} {row[name]:.2f}" for name in SHOWN if name in row)
        print(
            f"epoch {row['epoch']:g}  {figures}  [{time.monotonic() - self.start:.0f} s]",
            flush=True,
        )
