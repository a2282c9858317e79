"""What any corpus can be given: test sets, monolingual captions, and captions for the teachers."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..config.schema import Corpus, Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from . import reader_of
from .mono import read_mono
from .split import Split, held_out_in, joined, read_named, split_file


def extra_tests(corpus: Corpus) -> list[str]:
    """The names in `corpus.tests` that the folder `corpus.extra_tests` supplies."""
    folder = Path(corpus.extra_tests)
    return [
        name
        for name in corpus.tests
        if corpus.extra_tests != NO_PATH
        and any(split_file(folder, name, language) for language in corpus.languages)
    ]


def without_extras(params: Params) -> Params:
    """The settings for the corpus's own reader."""
    extra = extra_tests(params.corpus)
    own = [name for name in params.corpus.tests if name not in extra]
    return params.model_copy(update={"corpus": params.corpus.model_copy(update={"tests": own})})


def with_extras(own: Mapping[str, Split], corpus: Corpus) -> dict[str, Split]:
    """A test set that gives way to the user's of the same name stays held out."""
    mono, folder = Path(corpus.mono), Path(corpus.extra_tests)
    added = [] if corpus.mono == NO_PATH else [read_mono(mono, corpus.target, corpus)]
    splits = {**own, "mono": joined(own.get("mono", joined()), *added)}
    listed = extra_tests(corpus)
    for name in (
        [] if corpus.extra_tests == NO_PATH else listed + held_out_in(folder, corpus, listed)
    ):
        if split := read_named(folder, name, corpus):
            if name in splits and name in listed:
                splits[f"{name} of the corpus"] = splits.pop(name)
            splits[f"{name} of {folder}" if name in splits else name] = replace(
                split, folder=folder
            )
    return splits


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
