"""Captions in the source language alone, for the teachers to translate."""

from pathlib import Path

from ..config.schema import Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from .aligned import joined
from .mono import read_mono
from .readers import reader_of
from .split import Split


def check_sources(params: Params) -> None:
    captions = params.teacher.captions
    if captions != NO_PATH and not Path(captions).is_file():
        raise InputError(f"teacher.captions: {captions} is not a file")
    if params.distils and captions == NO_PATH and not _has_own(params):
        raise InputError(
            f"this corpus has no captions in {params.corpus.source} alone for the teachers; "
            "set teacher.captions to a file of them, or set teacher.epochs to 0"
        )


def read_sources(params: Params) -> Split:
    """The corpus's own, then those of `teacher.captions`. As in any monolingual split, they are targets."""
    parts = []
    if params.distils and _has_own(params):
        parts.append(reader_of(params.corpus).source_captions(params))
    if params.distils and params.teacher.captions != NO_PATH:
        parts.append(read_mono(Path(params.teacher.captions), params.corpus.source, params.corpus))
    return joined(*parts)


def _has_own(params: Params) -> bool:
    return params.corpus.source in getattr(reader_of(params.corpus), "MONOLINGUAL", ())
