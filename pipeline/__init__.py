"""vmmt: multimodal machine translation as one reproducible DVC graph."""

from typing import TYPE_CHECKING, Any

from .support.errors import InputError
from .support.threads import set_waiting

if TYPE_CHECKING:
    from .translating.records import Request, Result
    from .translator import Translator

__all__ = ["InputError", "Request", "Result", "Translator"]

set_waiting()  # before anything loads torch


def __getattr__(name: str) -> Any:
    """These bring in torch, so they are loaded only when asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import translator

    return getattr(translator, name)
