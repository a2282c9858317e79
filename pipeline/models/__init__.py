"""Backbones, the systems built on them, and the folder that a model is stored in."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config.registry import MODELS, backbone_file, system_file
from ..support.errors import InputError
from ..support.imports import import_own

if TYPE_CHECKING:  # they load torch, which only the functions below need
    from .backbone import Backbone
    from .system import System


def system_class(name: str) -> type["System"]:
    from .system import System

    return _subclass(System, system_file(name))


def backbone_class(name: str) -> Callable[..., "Backbone"]:
    from .backbone import Backbone

    return _subclass(Backbone, backbone_file(name))


def _subclass(kind: type, path: Path) -> Any:
    """The subclass that the file defines; of several, the last."""
    file = path.relative_to(MODELS.parent)
    module = import_own(".".join(file.with_suffix("").parts))
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, kind)
        and value.__module__ == module.__name__
    ]
    if not found:
        raise InputError(f"pipeline/{file.as_posix()} defines no subclass of {kind.__name__}")
    return found[-1]
