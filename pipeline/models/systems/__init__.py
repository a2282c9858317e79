"""One file for each system. config/registry.py lists them."""

from importlib import import_module

from ...config.registry import DESCRIBERS, SYSTEMS
from ...config.schema import Run
from ...support.errors import InputError
from ...text.vocabulary import Vocabulary
from ..describer import Describer
from ..system import System


def require_known(name: str, holder: object) -> None:
    if name not in (*SYSTEMS, *DESCRIBERS):
        raise InputError(f"{holder} holds a system that this vmmt lacks: {name}")


def build(run: Run, vocabulary: Vocabulary, feature_size: int) -> System:
    if run.system in DESCRIBERS:
        return Describer(run, vocabulary, feature_size)
    cls = getattr(import_module(f".{run.system}", __name__), SYSTEMS[run.system].cls)
    system = cls(run, vocabulary, feature_size)
    for part in system.children():
        if part is not system.backbone:
            system.backbone.initialise(part)
    return system
