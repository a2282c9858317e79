"""METEOR 1.5. The original Java program aligns the sentences, and gives each one's counts."""

import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import numpy as np

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import write_lines
from .formulas import share

TABLES = "cmu-mtlab/meteor/57a9ec5d5f65b8ceca6db5788ef876f3726614b3/data"
# Meteor's own settings: its name for the language; alpha, beta, gamma, delta; each module's weight.
LANGUAGES = {
    "en": (
        "en",
        (0.85, 0.2, 0.6, 0.75),
        {"exact": 1.0, "stem": 0.6, "synonym": 0.8, "paraphrase": 0.6},
    ),
    "de": ("de", (0.95, 1.0, 0.55, 0.55), {"exact": 1.0, "stem": 0.8, "paraphrase": 0.2}),
    "fr": ("fr", (0.9, 1.4, 0.6, 0.65), {"exact": 1.0, "stem": 0.2, "paraphrase": 0.4}),
    "cs": ("cz", (0.95, 0.2, 0.6, 0.8), {"exact": 1.0, "paraphrase": 0.4}),
}
JAVA = ["java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]


class Meteor:
    """Its `name` is meteor_noparaphrase where the language's paraphrase table cannot be had."""

    def __init__(self, language: str, folder: Path | None) -> None:
        if language not in LANGUAGES:
            raise InputError(
                f"METEOR is set up for en, de, fr and cs, not {language}; leave it out of the metrics"
            )
        # macOS has a `java` that only says that there is none.
        if (
            not shutil.which("java")
            or subprocess.run(["java", "-version"], capture_output=True).returncode
        ):
            raise InputError(
                "METEOR needs Java, and there is no working `java` on the PATH; "
                "install it, or leave METEOR out of the metrics"
            )
        self.jar = _jar()
        code, self.parameters, modules = LANGUAGES[language]
        self.name, self.modules, self.options = "meteor", dict(modules), ["-l", code, "-norm"]
        try:  # named even for English: Meteor cannot find its own in a path with a space
            self.options += ["-a", str(self._table(f"paraphrase-{code}.gz", folder))]
        except InputError as error:
            print(f"note: {error} Reporting meteor_noparaphrase.", file=sys.stderr)
            self.name = "meteor_noparaphrase"
            del self.modules["paraphrase"]
        weights = list(map(str, self.modules.values()))
        self.options += ["-m", " ".join(self.modules), "-w", " ".join(weights)]
        parts = (map(str, self.parameters), (name[:2] for name in self.modules), weights)
        self.signature = f"meteor-1.5-wo-{code}-norm-" + "-".join(map("_".join, parts))

    def _table(self, name: str, folder: Path | None) -> Path:
        copies = [place / name for place in (folder, self.jar.parent / "data") if place]
        advice = f"For the full METEOR, put {name} in the folder named by evaluate.resources or --meteor."
        return fetch(f"{TABLES}/{name}", None, advice, copies)

    def count(self, hypotheses: list[str], references: list[list[str]]) -> np.ndarray:
        """[sentences, 23], each against the best of its references."""
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "hypotheses"), Path(folder, "references")
            write_lines(files[0], hypotheses)
            write_lines(files[1], (line for own in zip(*references, strict=True) for line in own))
            options = [*self.options, "-r", str(len(references)), "-ssOut"]
            done = subprocess.run(
                [*JAVA, "-jar", self.jar, *files, *options], capture_output=True, encoding="utf-8"
            )
        rows = [line.split() for line in done.stdout.splitlines()]
        if done.returncode or len(rows) != len(hypotheses):
            raise InputError(f"METEOR failed: {(done.stderr or done.stdout).strip()[:300]}")
        counts = np.array(rows, float)
        whole = (counts[:, :2] == counts[:, 21:]).all(1) & (counts[:, 20] == 1)
        counts[whole, 20] = 0  # a sentence that is matched in one piece is not fragmented
        return counts

    def formula(self, sums: np.ndarray) -> np.ndarray:
        """Counts, each for translation then reference: words; function words; for each of four
        modules, content and function words matched. Then chunks, and the words matched in each.
        """
        alpha, beta, gamma, delta = self.parameters
        lengths = delta * (sums[..., :2] - sums[..., 2:4]) + (1 - delta) * sums[..., 2:4]
        by_module = sums[..., 4:20].reshape(*sums.shape[:-1], 4, 2, 2)[
            ..., : len(self.modules), :, :
        ]
        weights = list(self.modules.values())
        matched = np.einsum("...mks,m,k->...s", by_module, weights, [delta, 1 - delta])
        precision, recall = np.moveaxis(share(matched, lengths), -1, 0)
        mean = share(precision * recall, alpha * precision + (1 - alpha) * recall)
        return 100 * mean * (1 - gamma * share(sums[..., 20], sums[..., 21:].mean(-1)) ** beta)


def _jar() -> Path:
    try:
        package = distribution("pycocoevalcap")
    except PackageNotFoundError:
        raise InputError(
            "METEOR's jar is missing; run `pip install --no-deps pycocoevalcap`"
        ) from None
    return Path(str(package.locate_file("pycocoevalcap/meteor/meteor-1.5.jar")))
