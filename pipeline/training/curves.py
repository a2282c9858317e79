"""Shows each validation as a line of text, and logs it with DVCLive."""

import logging
import time
from pathlib import Path

from dvclive import Live


class Curves:
    """Without a folder, it only prints."""

    def __init__(self, folder: Path | None = None) -> None:
        logging.getLogger("dvclive").setLevel(logging.ERROR)
        self.live = Live(str(folder), save_dvc_exp=False, dvcyaml=None) if folder else None
        self.start = time.monotonic()

    def __call__(self, row: dict[str, float]) -> None:
        figures = {name: value for name, value in row.items() if name != "update"}
        if self.live:
            self.live.step = int(row["update"])
            for name, value in figures.items():
                self.live.log_metric(name, value)
            self.live.make_summary()
        shown = "  ".join(
            f"{name} {value:.2f}"
            for name, value in figures.items()
            if name == "train_translation" or not name.startswith(("train_", "epoch"))
        )
        print(
            f"epoch {row['epoch']:g}  {shown}  [{time.monotonic() - self.start:.0f} s]", flush=True
        )
