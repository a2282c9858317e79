"""The commands that make a workspace, choose its settings and run it."""

import os
import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    from ..planning.presets import write_params

    print(*write_params(Path.cwd(), arguments), sep="\n")


def upgrade() -> None:
    """Bring this workspace to the installed release, keeping params.yaml and your own files."""
    from ..workspace import upgrade

    if not (root := enclosing_workspace(Path.cwd())):
        raise InputError(f"{Path.cwd()} is no workspace; `vmmt init` makes one")
    print(*upgrade(root), "commit the change with `git add --all && git commit`", sep="\n")


QUEUED = 64  # jobs that Slurm is given at a time, by default


def run(
    targets: Annotated[list[str] | None, Argument(help="Stages to make. Default: all.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Stages at a time.", show_default="1")] = None,
    threads: Annotated[
        int | None, Option(min=1, help="For each stage.", show_default="the cores, shared out")
    ] = None,
    slurm: Annotated[
        bool, Option("--slurm", help="Submit each stage, with the resources in slurm.yaml.")
    ] = False,
    dry: Annotated[bool, Option("--dry", help="List the stages, and run none.")] = False,
) -> None:
    """Do what `dvc repro` does, with stages side by side. Their logs go to runs/logs/."""
    from ..running.graph import Local, run_graph, visible_gpus

    if not (root := enclosing_workspace(Path.cwd())):
        raise InputError("this is no workspace; run it in a checkout, or after `vmmt init`")
    os.chdir(root)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # so that no job outlives this process
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    if dry or not slurm:
        return run_graph(Local(jobs or 1, threads, visible_gpus()), targets or [], dry)
    from ..running.slurm import Slurm

    if threads:
        raise InputError("with --slurm, set cpus_per_task in slurm.yaml in place of --threads")
    run_graph(Slurm(jobs or QUEUED, Path("slurm.yaml")), targets or [])
