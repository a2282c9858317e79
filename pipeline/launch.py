"""The entry point of the vmmt command, which in a workspace runs that workspace's own code."""

import sys
from importlib import import_module
from pathlib import Path

from .support.errors import reporting_errors

INSTALLED_ONLY = ("init", "upgrade", "--version")


def enclosing_workspace(folder: Path) -> Path | None:
    marks = "dvc.yaml", "stages/configure.py", "pipeline/workspace.py"
    return next(
        (f for f in (folder, *folder.parents) if all((f / mark).is_file() for mark in marks)), None
    )


def main() -> None:
    with reporting_errors():
        package, root = __package__, enclosing_workspace(Path.cwd())
        if root and not any(word in INSTALLED_ONLY for word in sys.argv[1:2]):
            sys.path.insert(0, str(root))
            package = "pipeline"
        import_module(f"{package}.cli").main()
