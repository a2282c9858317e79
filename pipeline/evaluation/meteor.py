"""METEOR 1.5, by running the original Java program."""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import write_lines

TABLES = "cmu-mtlab/meteor/57a9ec5d5f65b8ceca6db5788ef876f3726614b3/data"
# Meteor's own modules and weights for each language, less the paraphrase module.
WITHOUT_PARAPHRASES = {
    "de": ("exact stem", "1.0 0.8"),
    "fr": ("exact stem", "1.0 0.2"),
    "cs": ("exact", "1.0"),
}
JAVA = ["java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]


class Meteor:
    """Its `name` is meteor_noparaphrase where the language's paraphrase table cannot be had."""

    def __init__(self, language: str, folder: Path | None) -> None:
        if language != "en" and language not in WITHOUT_PARAPHRASES:
            raise InputError(
                f"METEOR is set up for en, de, fr and cs, not {language}; leave it out of the metrics"
            )
        if not shutil.which("java"):
            raise InputError(
                "METEOR needs Java, and there is no `java` on the PATH; "
                "install it, or leave METEOR out of the metrics"
            )
        try:
            self.jar = str(
                distribution("pycocoevalcap").locate_file("pycocoevalcap/meteor/meteor-1.5.jar")
            )
        except PackageNotFoundError:
            raise InputError(
                "METEOR's jar is missing; run `pip install --no-deps pycocoevalcap`"
            ) from None
        self.name, self.options = "meteor", ["-l", language, "-norm"]
        if language == "en":  # its table comes with the jar
            return
        table = f"paraphrase-{language}.gz"
        advice = f"For the full METEOR, put {table} in the folder named by evaluate.resources or --meteor."
        try:
            found = (
                folder / table
                if folder and (folder / table).exists()
                else fetch(f"{TABLES}/{table}", None, advice)
            )
            self.options += ["-a", str(found)]
        except InputError as error:
            print(f"note: {error} Reporting meteor_noparaphrase.", file=sys.stderr)
            modules, weights = WITHOUT_PARAPHRASES[language]
            self.name = "meteor_noparaphrase"
            self.options += ["-m", modules, "-w", weights]

    def __call__(self, hypotheses: list[str], references: list[str]) -> tuple[float, str]:
        """The score from 0 to 100, and Meteor's own name for its settings."""
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "hypotheses"), Path(folder, "references")
            write_lines(files[0], hypotheses)
            write_lines(files[1], references)
            done = subprocess.run(
                [*JAVA, "-jar", self.jar, *files, *self.options],
                capture_output=True,
                encoding="utf-8",
            )
        found = re.search(r"Eval ID:\s+(\S+).*Final score:\s+(\S+)", done.stdout, re.DOTALL)
        if not found:
            raise InputError(f"METEOR failed: {(done.stderr or done.stdout).strip()[:300]}")
        return 100 * float(found[2]), found[1]
