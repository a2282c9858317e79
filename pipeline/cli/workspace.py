"""The commands that make a workspace and choose its settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ..launch import enclosing_workspace
from ..support.errors import InputError


def init(folder: Path) -> None:
    """Create a workspace, with git and DVC initialised."""
    from .. import workspace

    workspace.init(folder)
    print(f"created {folder}; run `dvc repro` there")


def preset(
    arguments: Annotated[
        list[str],
        Argument(metavar="NAME... [KEY=VALUE...]", help="Files in presets/, then overrides."),
    ],
) -> None:
    """Rewrite params.yaml from the defaults, then the presets, then the overrides."""
    from ..config.presets import write_params

    print(*write_params(Path.cwd(), arguments), sep="\n")


def upgrade() -> None:
    """Bring this workspace to the installed release, keeping params.yaml and your own files."""
    from ..upgrade import upgrade

    if not (root := enclosing_workspace(Path.cwd())):
        raise InputError(f"{Path.cwd()} is no workspace; `vmmt init` makes one")
    print(*upgrade(root), "commit the change with `git add --all && git commit`", sep="\n")


COMMANDS = [init, upgrade, preset]
