"""Dictionary forms, by simplemma. In a language that it lacks, each word is its own."""

import pickle
import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache

import regex
import simplemma
from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy
from simplemma.strategies.dictionaries import StreamDictionaryFactory

from ..support.cache import kept

WORD = regex.compile(r"[\p{L}\p{M}]+")

remembered = lru_cache(2**16)


class _Dictionaries:
    """simplemma's frugal ones, from the user's cache: it takes a second to index two."""

    @cache  # noqa: B019 (there is one)
    def get_dictionary(self, lang: str) -> Mapping[str, str]:
        return kept(
            ("simplemma", simplemma.__version__, lang),
            lambda: StreamDictionaryFactory().get_dictionary(lang),
            lambda dictionary, path: path.write_bytes(pickle.dumps(dictionary)),
            lambda path: pickle.loads(path.read_bytes()),
        )


_dictionaries = _Dictionaries()
_lookup = DictionaryLookupStrategy(_dictionaries)
_lemmatizer = simplemma.Lemmatizer(
    lemmatization_strategy=DefaultStrategy(dictionary_factory=_dictionaries)
)


@cache
def has_lemmas(language: str) -> bool:
    try:
        _dictionaries.get_dictionary(language)
    except ValueError:
        return False
    return True


@remembered
def lemma(word: str, language: str) -> str:
    listed = word and has_lemmas(language)
    return _lemmatizer.lemmatize(word, language) if listed else word


@remembered
def is_known(word: str, language: str) -> bool:
    listed = word and has_lemmas(language)
    return bool(listed and _lookup.get_lemma(unicodedata.normalize("NFC", word), language))


def is_inflected(word: str, language: str) -> bool:
    """For an English noun, that is to be in the plural."""
    word = word.lower()
    regular = language == "en" and re.search("..[^isu]s$", word) and is_known(word[:-1], language)
    return bool(regular) or lemma(word, language).lower() != word


def words_of(text: str) -> list[str]:
    return WORD.findall(text)


@remembered
def is_word(word: str, language: str) -> bool:
    """A known one, or a compound of known ones, perhaps with an ending."""
    if is_known(word, language):
        return True
    return any(
        any(is_known(end, language) for end in (word[cut:], word[cut:-2]) if len(end) > 2)
        and any(
            is_word(start, language) for start in {word[:cut], word[: cut - 1]} if len(start) > 2
        )
        for cut in range(3, min(len(word), 40) - 2)
    )


def is_form(written: str, word: str, language: str) -> bool:
    """Whether it is the word, perhaps inflected or as the head of a compound."""
    forms = {written.lower(), lemma(written, language).lower()}
    stems = {word.lower(), lemma(word, language).lower()}
    if not is_known(written, language):  # then no lemma can be trusted, so any short ending counts
        forms |= {written.lower()[:-cut] for cut in (1, 2)}
    return any(f == s or (len(s) > 3 and f.endswith(s)) for f in forms for s in stems)


def has_phrase(text: str, phrase: str, language: str) -> bool:
    """Whether all its words occur in some form. A verb's prefix may stand apart: hebt auf."""
    words = words_of(text)

    def occurs(word: str) -> bool:
        apart = (
            word.removeprefix(w) for w in words if word.startswith(w) and len(word) > len(w) + 3
        )
        return any(is_form(each, form, language) for form in (word, *apart) for each in words)

    return phrase.lower() in text.lower() or all(map(occurs, words_of(phrase) or [phrase]))
