"""What the user adds to any corpus: test sets of their own, and monolingual captions."""

from collections.abc import Mapping
from pathlib import Path

from ..config.corpus import Corpus
from ..config.schema import Params
from ..config.types import NO_PATH
from .aligned import held_out_in, joined, read_named, split_file
from .mono import read_mono
from .split import Split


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
            splits[f"{name} of {folder}" if name in splits else name] = split
    return splits
