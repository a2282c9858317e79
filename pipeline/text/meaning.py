"""Checks that a translation has kept its sentence's negation and numbers."""

import re
from collections import Counter
from contextlib import suppress

from text_to_num import alpha2digit

NEGATIONS = {
    "en": r"not|\w+n['’]t|cannot|no(?!\.)|never|nobody|nothing|none|neither|nor|nowhere",
    "de": r"nichts?|kein\w*|nie|niemals|niemand\w*|weder|nirgend\w+",
    "fr": r"ne|n(?=['’])|pas|aucune?|jamais|rien|ni",
}
PAIRED = ("neither", "nor", "weder", "ne", "n", "ni")
# These also say no, so they may stand for a negation, but need none in a translation.
NEGATIVE = {
    "en": r"without|un\w{4,}|\w+less",
    "de": r"ohne|nein|un(?!ter)\w{4,}|\w+los\w*",
    "fr": "sans|non",
}


def is_negation(word: str, language: str) -> bool:
    """One that can negate a sentence by itself."""
    return word not in PAIRED and bool(re.fullmatch(NEGATIONS.get(language, "(?!)"), word))


def loses_negation(sentence: str, translation: str, languages: tuple[str, str]) -> bool:
    source, target = languages
    if source not in NEGATIONS or target not in NEGATIONS:
        return False
    kept = _has(f"{NEGATIONS[target]}|{NEGATIVE[target]}", translation)
    return _has(NEGATIONS[source], sentence) and not kept


def lost_numbers(sentence: str, translation: str, languages: tuple[str, str]) -> list[str]:
    """In digits, whether they were typed so or spelt. One is left out: it is also an article."""
    source, target = languages
    if in_digits("", target) is None:
        return list(_digits(sentence) - _digits(translation))
    wanted = _digits(in_digits(sentence, source) or sentence)
    lost = wanted - _digits(in_digits(translation, target) or "") - Counter({"1": wanted["1"]})
    return [number for number in lost if spelt(number, target) not in translation.lower()]


def in_digits(text: str, language: str) -> str | None:
    """The text with its number words from two upwards as digits, if the language's are known."""
    with suppress(ValueError):
        return alpha2digit(text, language, 2)
    return None


def spelt(digits: str, language: str) -> str:
    from num2words import num2words

    with suppress(NotImplementedError, OverflowError):
        return num2words(int(digits), lang=language)
    return digits


def _digits(text: str) -> Counter[str]:
    return Counter(re.findall(r"[0-9]+", re.sub(r"(?<=\d)[.,](?=\d{3}\b)", "", text)))


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text, re.IGNORECASE))
