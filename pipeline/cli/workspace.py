"""The commands that make a workspace and choose its settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

if TYPE_CHECKING:
    pass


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

    write_params(Path.cwd(), arguments)
    print("wrote params.yaml")


COMMANDS = [init, preset]
