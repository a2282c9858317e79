"""The systems by name: each is one file in models/systems/. Listing them needs no torch."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..models.system import System

MODELS = Path(__file__).parents[1] / "models"
ENSEMBLE = "ensemble"  # its name in the results

# The description models, named SOURCE_TARGET. An mlm sees the image, and an lm does not.
VARIANTS = ("mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm")
DESCRIBERS = ("lm", *VARIANTS)

SYSTEMS = tuple(
    path.stem
    for path in sorted(MODELS.glob("systems/[!_]*.py"))
    if path.stem.isidentifier() and path.stem not in (ENSEMBLE, *DESCRIBERS)
)


def system_file(name: str) -> Path:
    return MODELS / ("describer.py" if name in DESCRIBERS else f"systems/{name}.py")


def system_class(name: str) -> type["System"]:
    """The subclass of `System` that the file defines; of several, the last."""
    from ..models.system import System

    file = system_file(name).relative_to(MODELS.parent)
    module = import_module(".." + ".".join(file.with_suffix("").parts), __package__)
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, System)
        and value.__module__ == module.__name__
    ]
    if not found:
        raise InputError(f"pipeline/{file.as_posix()} defines no subclass of System")
    return found[-1]
