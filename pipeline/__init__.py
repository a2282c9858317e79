"""vmmt: multimodal machine translation as one reproducible DVC graph."""

from typing import TYPE_CHECKING, Any

from .support.errors import InputError
from .support.threads import set_waiting

if TYPE_CHECKING:
    from .translator import Translator

__all__ = ["InputError", "Translator"]

set_waiting()  # before anything loads torch


def __getattr__(name: str) -> Any:
    """`Translator` brings in torch, so it is loaded only when asked for."""
    if name != "Translator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .translator import Translator

    return Translator
