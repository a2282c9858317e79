"""The vmmt command. Each subcommand imports what it needs, so that --help answers at once."""

import sys

import typer

from ..support.errors import reporting_errors
from . import compare, score, translate, workspace

app = typer.Typer(
    help="Multimodal machine translation as one reproducible DVC graph.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (workspace, translate, score, compare):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with reporting_errors():
        app(prog_name="vmmt")
