"""Dictionary forms, by simplemma. In a language that it lacks, each word is its own."""

import re
from functools import cache

import simplemma


@cache
def has_lemmas(language: str) -> bool:
    try:
        simplemma.is_known("a", language)
    except ValueError:
        return False
    return True


def lemma(word: str, language: str) -> str:
    return simplemma.lemmatize(word, language) if word and has_lemmas(language) else word


def is_known(word: str, language: str) -> bool:
    return bool(word) and has_lemmas(language) and simplemma.is_known(word, language)


def is_inflected(word: str, language: str) -> bool:
    """For an English noun, that is to be in the plural."""
    word = word.lower()
    regular = language == "en" and re.search("..[^isu]s$", word) and is_known(word[:-1], language)
    return bool(regular) or lemma(word, language).lower() != word
