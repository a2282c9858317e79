"""Lays out a new workspace like a checkout."""

import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

from .config.presets import write_params
from .support.errors import InputError
from .support.files import staged

PACKAGE = Path(__file__).parent
# A wheel carries these under template/ (see pyproject.toml); a checkout has them beside the package.
CONTENTS = (
    "dvc.yaml",
    "Makefile",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "stages/*.py",
    "presets/*.yaml",
    "plots/*.json",
    "inputs/none/README",
    "docs/*.md",
)


def init(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty")
    if not shutil.which("git"):
        raise InputError("a workspace needs git, and there is none on the PATH")
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
    # An existing folder is filled in place, since a shell may be standing in it.
    with nullcontext(folder) if folder.exists() else staged(folder) as draft:
        shutil.copytree(
            PACKAGE, draft / "pipeline", ignore=shutil.ignore_patterns("template", "__pycache__")
        )
        for source in (path for pattern in CONTENTS for path in template.glob(pattern)):
            copy = draft / source.relative_to(template)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        write_params(draft, [])
        for command in (["init", "--quiet"], ["add", "--all"]):
            subprocess.run(["git", *command], cwd=draft, check=True)
        # `dvc exp run` needs a commit to start from.
        commit = subprocess.run(
            ["git", "commit", "--quiet", "-m", "Create a vmmt workspace"],
            cwd=draft,
            capture_output=True,
        )
    if commit.returncode:
        print(
            "git could not make the first commit, which `dvc exp run` needs: "
            "set user.name and user.email, then commit"
        )
