"""Systems, backbones and metrics by name: each is one file in its folder. Listing them needs no torch."""

import builtins
import sys
from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..models.backbone import Backbone
    from ..models.system import System

PACKAGE = __name__.partition(".")[0]  # pipeline in a workspace, and vmmt outside one
MODELS = Path(__file__).parents[1] / "models"
OWN = MODELS.with_name("evaluation") / "own"
ENSEMBLE = "ensemble"  # its name in the results

# The description models, named SOURCE_TARGET. An mlm sees the image, and an lm does not.
VARIANTS = ("mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm")
DESCRIBERS = ("lm", *VARIANTS)


def _names(folder: Path) -> tuple[str, ...]:
    stems = (path.stem for path in sorted(folder.glob("[!_]*.py")))
    return tuple(filter(str.isidentifier, stems))


SYSTEMS = tuple(name for name in _names(MODELS / "systems") if name not in (ENSEMBLE, *DESCRIBERS))
BACKBONES = _names(MODELS / "backbones")
METRIC_FILES = {name: OWN / f"{name}.py" for name in _names(OWN)}


def system_file(name: str) -> Path:
    return MODELS / ("describer.py" if name in DESCRIBERS else f"systems/{name}.py")


def system_class(name: str) -> type["System"]:
    from ..models.system import System

    return _subclass(System, system_file(name))


def backbone_file(name: str) -> Path:
    return MODELS / f"backbones/{name}.py"


def backbone_class(name: str) -> Callable[..., "Backbone"]:
    from ..models.backbone import Backbone

    return _subclass(Backbone, backbone_file(name))


def metric_function(name: str) -> Callable[..., Any]:
    if not callable(score := getattr(_load(f"{PACKAGE}.evaluation.own.{name}"), "score", None)):
        raise InputError(f"pipeline/evaluation/own/{name}.py defines no function score")
    return score


def _subclass(kind: type, path: Path) -> Any:
    """The subclass that the file defines; of several, the last."""
    file = path.relative_to(MODELS.parent)
    module = _load(".".join([PACKAGE, *file.with_suffix("").parts]))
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


def _load(name: str) -> ModuleType:
    """Import a file in which `vmmt` means this copy of the package, and not the installed one."""

    def redirected(module: str, *arguments: Any, **options: Any) -> ModuleType:
        top, dot, rest = module.partition(".")
        return __import__(PACKAGE + dot + rest if top == "vmmt" else module, *arguments, **options)

    if name in sys.modules or not (spec := util.find_spec(name)) or not spec.loader:
        return import_module(name)
    loaded = sys.modules[name] = util.module_from_spec(spec)
    vars(loaded)["__builtins__"] = vars(builtins) | {"__import__": redirected}
    try:
        spec.loader.exec_module(loaded)
    except BaseException:
        del sys.modules[name]
        raise
    return loaded
