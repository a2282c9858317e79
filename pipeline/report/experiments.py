"""The files of a finished run: in a workspace's folder, or in a commit or a DVC experiment."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..config.params import parse_yaml
from ..support.errors import InputError
from ..support.files import decode, flatten, parse_json


class Experiment:
    def __init__(self, name: str, read: Callable[[str], bytes]) -> None:
        """`read` takes a path within the workspace."""
        self.name, self.read = name, read

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        def read(path: str) -> bytes:
            if not (folder / path).is_file():
                raise InputError(f"there is no {folder / path}; run `dvc repro` there first")
            return (folder / path).read_bytes()

        return cls(folder.resolve().name, read)

    @classmethod
    def at(cls, name: str, revision: str) -> Self:
        from dvc.api import DVCFileSystem
        from dvc.exceptions import DvcException

        files = DVCFileSystem(".", rev=revision)

        def read(path: str) -> bytes:
            try:
                return files.read_bytes(path)
            except (OSError, DvcException):
                raise InputError(
                    f"{name}: {path} is not in DVC's cache; run the experiment with this release, "
                    "or `dvc exp pull` it"
                ) from None

        return cls(name, read)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return flatten(parse_yaml(self.text("params.yaml"), self.name))

    def text(self, path: str) -> str:
        return decode(self.read(path), f"{self.name}: {path}")

    def json(self, path: str) -> Any:
        return parse_json(self.read(path), f"{self.name}: {path}")


def find_experiments(names: list[str]) -> list[Experiment]:
    """The named experiments or git revisions, or else every experiment on the current commit."""
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            found = {
                name: rev for entries in repo.experiments.ls().values() for name, rev in entries
            }
            chosen = {
                name: repo.scm.resolve_rev(found.get(name) or name) for name in names
            } or found
    except Exception as error:  # DVC and its git library each have their own kinds
        raise InputError(f"could not read the experiments: {error}") from None
    if not chosen:
        raise InputError(
            "the current commit has no experiments; make some with `dvc exp run -S KEY=VALUE`"
        )
    return [Experiment.at(name, revision) for name, revision in sorted(chosen.items())]


def labelled(arguments: Sequence[str]) -> list[tuple[str, Experiment]]:
    """Each is a workspace's folder, an experiment or a commit, perhaps after LABEL=."""
    parts = [argument.rpartition("=")[::2] for argument in arguments]
    folders = {name for _, name in parts if Path(name, "params.yaml").is_file() or name == "."}
    found = {name: Experiment.in_folder(Path(name)) for name in folders}
    if stored := [name for _, name in parts if name not in found]:
        found |= {each.name: each for each in find_experiments(stored)}
    return [(label, found[name]) for label, name in parts]


def differing(experiments: Iterable[Experiment]) -> set[str]:
    """The settings in which they differ."""
    first, *others = (each.settings for each in experiments)
    return {key for other in others for key in first if other.get(key, first[key]) != first[key]}
