"""The vmmt command. Each subcommand imports what it needs, so that --help answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..launch import enclosing_workspace
from ..support.errors import reporting_errors
from ..support.files import read_json
from . import contrast, demo, manage, score, serve, translate

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich would double the time of --help
)
for command in (
    *(manage.init, manage.upgrade, manage.preset, manage.run),
    *(translate.translate, contrast.contrast, demo.demo, serve.serve),
    *(score.score, score.compare),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if not asked:
        return
    from importlib.metadata import version

    from ..workspace import RECORD

    print(f"vmmt {version('vmmt')}")
    root = enclosing_workspace(Path.cwd())
    if root and (root / RECORD).exists():
        own = read_json(root / RECORD)["version"]
        if own != version("vmmt"):
            print(f"this workspace runs its own copy of {own}; see `vmmt upgrade`")
    raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Multimodal machine translation as one reproducible DVC graph."""


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with reporting_errors():
        app(prog_name="vmmt")
