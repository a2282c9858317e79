"""Lays out a new workspace like a checkout."""

import hashlib
import shutil
import subprocess
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

from .support.errors import InputError
from .support.files import staged, write_bytes, write_json

PACKAGE = Path(__file__).parent
RECORD = ".vmmt.json"  # the release that a workspace has, and its files as they came
# A wheel carries these under template/ (see pyproject.toml); a checkout has them beside the package.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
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
    "data/README.md",
    "docs/*.md",
)


def shipped_files() -> dict[str, bytes]:
    """This release's files, by their path in a workspace."""
    files = {path.relative_to(TEMPLATE): path for glob in CONTENTS for path in TEMPLATE.glob(glob)}
    for path in filter(Path.is_file, PACKAGE.rglob("*")):
        if not {"template", "__pycache__"} & set((name := path.relative_to(PACKAGE)).parts):
            files["pipeline" / name] = path
    return {name.as_posix(): files[name].read_bytes() for name in sorted(files)}


def blob_id(data: bytes) -> str:
    """git's name for this content, by which the workspace's history gives it back."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def write_record(folder: Path, files: dict[str, bytes]) -> None:
    ids = {name: blob_id(data) for name, data in files.items()}
    write_json(folder / RECORD, {"version": version("vmmt"), "files": ids})


def start_lock(folder: Path) -> None:
    """An experiment warns of each output that git's dvc.lock lacks, so begin with the sample's."""
    write_bytes(folder / "dvc.lock", (TEMPLATE / "dvc.lock").read_bytes())


def init(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty")
    if not shutil.which("git"):
        raise InputError("a workspace needs git, and there is none on the PATH")
    files = shipped_files()
    # An existing folder is filled in place, since a shell may be standing in it.
    with nullcontext(folder) if folder.exists() else staged(folder) as draft:
        for name, data in (files | {"params.yaml": files["presets/defaults.yaml"]}).items():
            write_bytes(draft / name, data)
        write_record(draft, files)
        start_lock(draft)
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
