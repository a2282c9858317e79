"""`vmmt translate pretrained/t5-en-de` as a whole process, beside release 0.3.0's."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from huggingface_hub.constants import HF_HOME
from platformdirs import user_cache_path

from pipeline.support.files import write_lines

from .harness import ROOT, cost

RELEASE = "ca92b5a"  # 0.3.0, which this clone's history must hold
MODEL = "pretrained/t5-en-de"
VECTORS = "text_vectors.sqlite"


class Command:
    """Both sides have run before: their kernels are compiled, and our matrices are in the cache."""

    def __init__(self, scratch: Path, environment: dict[str, str]) -> None:
        self.scratch, self.roots = scratch, {"ours": ROOT, "peer": scratch / "release"}
        self.roots["peer"].mkdir()
        parts = "pipeline", "presets", "pretrained"
        archive = subprocess.check_output(["git", "archive", RELEASE, *parts], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=self.roots["peer"], check=True)
        self.cache = scratch / "cache" / "vmmt"  # the user's, but for the texts' vectors
        self.cache.mkdir(parents=True)
        for path in user_cache_path("vmmt").glob("*"):
            if not path.name.startswith(VECTORS):
                (self.cache / path.name).symlink_to(path)
        self.environment = environment | {
            "XDG_CACHE_HOME": str(self.cache.parent),
            "HF_HOME": HF_HOME,
        }
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.warm: set[bool] = set()  # by whether there were photos
        compiling = [sys.executable, "-c", "from pipeline.ops.native import library; library()"]
        for root in self.roots.values():
            cost(compiling, root, self.environment)

    def compare(self, lines: list[str], photos: list[Path], rounds: int) -> dict[str, Any]:
        """With photos, `ours` has met none of the texts, and `ours_again` all of them."""
        if bool(photos) not in self.warm:
            self.warm.add(bool(photos))
            self._round(lines[:1], photos[:1])
        found = [self._round(lines, photos) for _ in range(rounds)]
        seconds, megabytes = (
            {side: round(median(each[side][what] for each in found), 2) for side in found[0]}
            for what in ("seconds", "megabytes")
        )
        ratios = {
            side.replace("ours", name): round(figures["peer"] / figures[side], 2)
            for name, figures in (("ratio", seconds), ("memory_ratio", megabytes))
            for side in seconds
            if side != "peer"
        }
        return {"lines": len(lines), "seconds": seconds, "megabytes": megabytes, **ratios}

    def _round(self, lines: list[str], photos: list[Path]) -> dict[str, dict[str, float]]:
        write_lines(text := self.scratch / "lines.txt", lines)
        write_lines(listing := self.scratch / "photos.txt", map(os.path.abspath, photos))
        command = [sys.executable, "-m", "pipeline", "translate", MODEL, "--input", str(text)]
        run = partial(cost, command + ["--images", str(listing)] * bool(photos))
        (self.cache / VECTORS).unlink(missing_ok=True)
        sides = self.roots | ({"ours_again": ROOT} if photos else {})
        return {side: run(root, self.environment) for side, root in sides.items()}
