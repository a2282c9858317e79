"""Lays out a workspace like a checkout, and brings it to a later release without losing an edit."""

import hashlib
import itertools
import re
import shutil
import subprocess
import tempfile
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .config.params import PACKAGE, TEMPLATE
from .planning.presets import first_params
from .support.errors import InputError
from .support.files import read_json, staged, write_bytes, write_json

RECORD = ".vmmt.json"  # the release that a workspace has, and its files as they came
IGNORE_LISTS = ".gitignore", ".dvcignore", ".dvc/.gitignore"
RETIRED = re.compile(r"(?m)^(look:.*\n(?: .*\n)*?)(?: +(?:margin|misfit|weight|floor):.*\n)+")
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
    """The next merge needs the originals of edited files, which git's history will never hold."""
    ids = {name: blob_id(data) for name, data in files.items()}
    edited = {
        name: data.decode() for name, data in files.items() if (folder / name).read_bytes() != data
    }
    write_json(folder / RECORD, {"version": version("vmmt"), "files": ids, "originals": edited})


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
        for name, data in files.items():
            write_bytes(draft / name, data)
        write_bytes(draft / "params.yaml", first_params(draft).encode())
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


def upgrade(folder: Path) -> list[str]:
    """Returns what the user should know. Files that vmmt never shipped are left alone."""
    if (folder / "pyproject.toml").exists() and not (folder / RECORD).exists():
        raise InputError(f"{folder} is a checkout of vmmt itself; `git pull` upgrades it")
    if not (folder / RECORD).exists():
        raise InputError(f"{folder} has no {RECORD}; a workspace of 0.1.0 must go to 0.2.0 first")
    record = read_json(folder / RECORD)
    if _numbers(record["version"]) > _numbers(version("vmmt")):
        raise InputError(
            f"{folder} has vmmt {record['version']}, and {version('vmmt')} is installed; "
            "install the newer one"
        )
    came, new = record["files"], shipped_files()
    changes: dict[str, bytes | None] = {}  # None removes the file
    displaced, notes = dict[str, bytes](), list[str]()
    for name in sorted(came.keys() | new.keys()):
        own = (folder / name).read_bytes() if (folder / name).is_file() else None
        theirs = new.get(name)
        if own == theirs:
            continue
        if own is None or blob_id(own) == came.get(name):
            changes[name] = theirs
        elif theirs is not None and blob_id(theirs) == came.get(name):
            notes.append(f"kept your edit of {name}")
        elif merged := _merge(name, own, _original(folder, record, name), theirs):
            changes[name] = merged
            notes.append(f"merged your edit of {name} with the new release")
        elif _is_users(name, came):
            notes.append(f"kept your {name}; the new release has another of that name")
        else:
            changes[name], displaced[name] = theirs, own

    params = folder / "params.yaml"
    if (
        params.is_file()
        and (kept := RETIRED.sub(r"\1", text := params.read_bytes().decode())) != text
    ):
        changes[params.name] = kept.encode()
        notes.append(
            "removed look.margin, misfit, weight and floor, as fitted weights replace them"
        )

    backup = next(
        p for n in itertools.count(1) if not (p := folder / f"before-upgrade-{n}").exists()
    )
    for name, data in displaced.items():
        write_bytes(backup / name, data)
        notes.append(
            f"your edit of {name} does not fit the new release: it is in {backup.name}/{name}"
        )
    for name, change in changes.items():
        if change is None:
            (folder / name).unlink()
        else:
            write_bytes(folder / name, change)
    if not (folder / "dvc.lock").exists():
        start_lock(folder)
    write_record(folder, new)
    return [*notes, f"{len(changes)} files changed; the workspace has vmmt {version('vmmt')}"]


def _is_users(name: str, came: dict[str, str]) -> bool:
    """A preset, or a system whose name the user had first."""
    preset = name.startswith("presets/") and name != "presets/defaults.yaml"
    return preset or (name.startswith("pipeline/models/systems/") and name not in came)


def _original(folder: Path, record: dict[str, Any], name: str) -> bytes | None:
    """The file as it came; None if it never did, or git's history lacks it."""
    if name in record.get("originals", {}):
        return record["originals"][name].encode()
    if name not in record["files"]:
        return None
    command = "git", "cat-file", "blob", record["files"][name]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout


def _merge(name: str, own: bytes, original: bytes | None, theirs: bytes | None) -> bytes | None:
    """None if the two changes cannot be combined. Those of a list of ignored files always can."""
    if theirs is None:
        return None
    merged = None if original is None else _three_way(own, original, theirs)
    if merged is None and name in IGNORE_LISTS:  # the user's lines go last, where they prevail
        shipped = {*theirs.splitlines(), *(original or b"").splitlines()}
        added = [line for line in own.splitlines() if line not in shipped]
        return b"\n".join([*theirs.splitlines(), *added, b""])
    return merged


def _three_way(own: bytes, original: bytes, theirs: bytes) -> bytes | None:
    """git's merge; None if the edits overlap."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"own": own, "original": original, "theirs": theirs}
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        done = subprocess.run(["git", "merge-file", "-p", *sides], cwd=scratch, capture_output=True)
    return None if done.returncode else done.stdout


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
