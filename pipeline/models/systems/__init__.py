"""One file for each system, which params.yaml lists by the file's name."""

import inspect
import sys
from collections.abc import Iterable
from typing import Any

from ...config.registry import DESCRIBERS, SYSTEMS
from ...config.schema import Run
from ...support.errors import InputError
from ...text.vocabulary import Vocabulary
from .. import system_class
from ..system import Diagnostic, System


def require_known(name: str, holder: object) -> None:
    if name not in (*SYSTEMS, *DESCRIBERS):
        raise InputError(
            f"{holder} holds the system {name}, which this vmmt lacks; run it in the workspace "
            f"that has pipeline/models/systems/{name}.py"
        )


def build(run: Run, vocabulary: Vocabulary, feature_size: int, patch_size: int = 0) -> System:
    """A system that reads patches takes their width as a fourth argument."""
    cls = system_class(run.system)
    sizes = (feature_size, patch_size) if "patches" in cls.reads else (feature_size,)
    system = cls(run, vocabulary, *sizes)
    for part in system.children():
        if part is not system.backbone:
            system.backbone.initialise(part)
    return system


def summary_line(system: System) -> str:
    """The first line of the system's file."""
    return (inspect.getdoc(sys.modules[type(system).__module__]) or "").partition("\n")[0]


def shown(system: System, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """How to show each figure. One that the system does not declare goes by its name."""
    return {
        name: system.diagnostics.get(name, Diagnostic(name.replace("_", " ")))._asdict()
        for name in names
    }
