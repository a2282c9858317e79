"""How common words are, by wordfreq."""

from collections.abc import Mapping
from functools import cache

from .lemmas import remembered
from .shelf import shelved


@remembered
def zipf(text: str, language: str) -> float:
    """The logarithm to base 10 of its rarest word's uses in a billion; 0 if that is not listed."""
    words = text.casefold().replace("'", " ").split()
    return min((_listed(language).get(word, 0.0) for word in words), default=0.0)


@cache
def _listed(language: str) -> Mapping[str, float]:
    return shelved(_read, language)


def _read(language: str) -> dict[str, float]:
    import wordfreq

    bins = (
        wordfreq.get_frequency_list(language) if language in wordfreq.available_languages() else []
    )
    return {word: wordfreq.cB_to_zipf(-i) for i, words in enumerate(bins) for word in words}
