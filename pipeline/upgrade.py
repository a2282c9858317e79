"""Brings a workspace's code to the installed release, without losing an edit."""

import itertools
import re
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from .support.errors import InputError
from .support.files import read_json, write_bytes
from .workspace import RECORD, blob_id, shipped_files, start_lock, write_record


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
        elif merged := _merge(folder, came.get(name), own, theirs):
            changes[name] = merged
            notes.append(f"merged your edit of {name} with the new release")
        elif _is_users(name, came):
            notes.append(f"kept your {name}; the new release has another of that name")
        else:
            changes[name], displaced[name] = theirs, own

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


def _merge(folder: Path, base: str | None, own: bytes, theirs: bytes | None) -> bytes | None:
    """git's three-way merge; None if the edits overlap, or the history lacks the original."""
    if base is None or theirs is None:
        return None
    original = subprocess.run(["git", "cat-file", "blob", base], cwd=folder, capture_output=True)
    if original.returncode:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"own": own, "original": original.stdout, "theirs": theirs}
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        done = subprocess.run(["git", "merge-file", "-p", *sides], cwd=scratch, capture_output=True)
    return None if done.returncode else done.stdout


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
