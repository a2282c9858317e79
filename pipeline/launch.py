"""The entry point of the vmmt command, which in a workspace runs that workspace's own code."""

import os
import sys
from importlib import import_module
from pathlib import Path

from .support.errors import InputError, reporting_errors

INSTALLED_ONLY = ("init", "upgrade", "--version")
TRUSTED = "VMMT_TRUSTED"  # workspaces of other users, separated as in PATH


def enclosing_workspace(folder: Path) -> Path | None:
    marks = "dvc.yaml", "stages/configure.py", "pipeline/workspace.py"
    return next(
        (f for f in (folder, *folder.parents) if all((f / mark).is_file() for mark in marks)), None
    )


def require_own(root: Path) -> None:
    """A workspace's code runs with the user's rights, so nobody else may have put it there."""
    if os.path.realpath(root) in map(os.path.realpath, _trusted()):
        return
    packages = root / "pipeline", root / "stages"
    inside = (path for package in packages for path in package.rglob("*"))
    for path in (root, *packages, root / "dvc.yaml", *root.glob("*.py"), *inside):
        if (owner := path.lstat().st_uid) != os.geteuid():
            raise InputError(
                f"{path} belongs to another user (id {owner}), so this workspace's code is not "
                f"run. Go to another folder, or, if you trust the owner, set {TRUSTED}={root}"
            )


def _trusted() -> list[str]:
    return [
        path for path in os.environ.get(TRUSTED, "").split(os.pathsep) if path.startswith(os.sep)
    ]


def main() -> None:
    with reporting_errors():
        if sys.platform == "win32":
            raise InputError("vmmt does not run on Windows itself; install it in WSL 2")
        package, root = __package__, enclosing_workspace(Path.cwd())
        if root and not any(word in INSTALLED_ONLY for word in sys.argv[1:2]):
            require_own(root)
            sys.path.insert(0, str(root))
            package = "pipeline"
        import_module(f"{package}.cli").main()
