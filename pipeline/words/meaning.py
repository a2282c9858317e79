"""What a translation must not change: how many times a sentence says no, its numbers, and its units."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from babel import numbers, units
from text_to_num import alpha2digit

from ..text.items import Item
from ..text.marks import any_of
from ..text.quantities import locale_of
from .lemmas import is_known, lemma, words_of

NEGATIONS = {  # each can negate a sentence by itself
    "en": "not cannot no never nobody nothing none neither nowhere",
    "de": "nicht nichts kein keine keinen keinem keiner keines nie niemals niemand niemanden niemandem "
    "weder nirgends nirgendwo",
    "fr": "pas aucun aucune jamais rien ni non",
}
# These say no too, so they can stand for a negation, but need none in a translation.
NEGATIVES = {
    "en": "without non free nor hardly barely few unless lack fail prohibit forbid avoid",
    "de": "ohne nein kaum verboten untersagt",
    "fr": "sans ne n interdit interdire interdiction défense",
}
AFFIXES = {  # which negate a word that exists without them
    "en": (("un", "in", "im", "dis", "non"), ("less",)),
    "de": (("un", "nicht"), ("los", "frei", "verbot")),
    "fr": (("in", "im", "dés", "mé"), ()),
}
# "No. 5", "a no parking sign", "no matter" and "not only" deny nothing.
IDLE = re.compile(r"\bno\.|\b(?:an?|the) \W?no\b|\bno(?:-| matter\b)|\bnot (?:only|until)\b", re.I)
WITHOUT = re.compile(r"\b(?:without|ohne|sans)\b", re.IGNORECASE)


def negations(text: str, language: str) -> int:
    if language == "en":
        text = re.sub(r"n['’]t\b", " not", IDLE.sub("", text), flags=re.IGNORECASE)
    return sum(word in NEGATIONS[language].split() for word in words_of(text.lower()))


def negatives(text: str, language: str) -> int:
    """Words such as "without" and "unhappy"."""
    prefixes, suffixes = AFFIXES[language]

    def denies(word: str) -> bool:
        word = lemma(word, language).lower()
        stems = [word.removeprefix(prefix) for prefix in prefixes]
        stems += [word.partition(suffix)[0] for suffix in suffixes if _ends(word, suffix)]
        known = (s for s in stems if s != word and len(s) > 3)
        return word in NEGATIVES[language].split() or any(_is_stem(s, language) for s in known)

    return sum(map(denies, words_of(text)))


def _ends(word: str, suffix: str) -> bool:
    """A ban may lie inside a compound: Parkverbotsschild."""
    return word.endswith(suffix) or (len(suffix) > 4 and suffix in word)


def _is_stem(stem: str, language: str) -> bool:
    return any(is_known(form, language) for form in (stem, stem + "e", stem[:-1]))


def changed_negation(sentence: str, translation: str, languages: tuple[str, str]) -> str | None:
    """It is lost, or added."""
    source, target = languages
    if source not in NEGATIONS or target not in NEGATIONS:
        return None
    said, kept = negations(sentence, source), negations(translation, target)
    without = len(WITHOUT.findall(sentence))
    if said > kept and min(said, 2) + without > kept + negatives(translation, target):
        return "lost"
    if kept and not (said or IDLE.search(sentence) or negatives(sentence, source)):
        return None if re.search(r"\b(?:un|des|de|les|quelques) pas\b", translation) else "added"
    return None


def lost_without(sentence: str, translation: str, target: str) -> str | None:
    """The sentence's word for "without", if the translation says no in no way. That can be right."""
    if not (target in NEGATIONS and (found := WITHOUT.search(sentence))):
        return None
    return None if negations(translation, target) or negatives(translation, target) else found[0]


def lost_numbers(sentence: str, translation: str, languages: tuple[str, str]) -> list[str]:
    """In digits, whether they were typed so or spelt. One is left out: it is also an article."""
    source, target = languages
    wanted = _digits(in_digits(sentence, source) or sentence)
    written = _digits(in_digits(translation, target) or translation)
    lost = [
        n for n in wanted - written if n != "1" and not _is_in(n, written.keys() - wanted.keys())
    ]
    if in_digits("", target) is None:  # it may be spelt, in a form that cannot be read here
        return [number for number in lost if len(number) > 3]
    pair = re.search(r"\b(?:beide\w?|paar|both|pair|couple)\b", translation, re.IGNORECASE)
    lowered = translation.lower()
    return [n for n in lost if spelt(n, target) not in lowered and not (pair and n == "2")]


def added_numbers(sentence: str, translation: str, source: str) -> list[str]:
    """Digits that the sentence has in no form."""
    if (spelt_out := in_digits(sentence, source, 0)) is None or re.search(
        "teen|ties|dozen|noon", sentence
    ):
        return []
    known = _digits(sentence) + _digits(spelt_out)
    return [number for number in _digits(translation) if not _is_in(number, known.keys())]


@lru_cache(1024)  # a sentence comes again with each of its candidates
def in_digits(text: str, language: str, least: int = 2) -> str | None:
    """The text with its number words as digits, if the language's are known."""
    with suppress(ValueError):
        return alpha2digit(text, language, least)
    return None


def spelt(digits: str, language: str) -> str:
    from num2words import num2words

    with suppress(NotImplementedError, OverflowError, ValueError, KeyError):
        return num2words(int(digits), lang=language)
    return digits


def _digits(text: str) -> Counter[str]:
    return Counter(re.findall(r"[0-9]+", re.sub(r"(?<=\d)[.,\s](?=\d{3}\b)", "", text)))


def _is_in(number: str, others: Iterable[str]) -> bool:
    """Decades lose and gain their century: the 80s, the 1980s."""
    return any(
        n == number or ({len(n), len(number)} == {2, 4} and n[-2:] == number[-2:]) for n in others
    )


MEASURES = (
    "inch foot yard mile millimeter centimeter meter kilometer ounce pound gram kilogram ton "
    "milliliter liter gallon pint acre hectare celsius fahrenheit"
)
AMOUNT = re.compile(
    rf"(?:\d|{any_of('number', 'measure')})[ -]+(?:(?:[Gg]rad|degr\w+) )?([^\W\d]+)"
)


def changed_units(
    sentence: str, translation: str, languages: tuple[str, str]
) -> list[tuple[str, str]]:
    """A word for a unit or a currency that follows a number on one side, and that the other lacks."""
    found = []
    sides = list(zip((sentence, translation), languages, strict=True))
    for how, ((text, own), (other, theirs)) in {"lost": sides, "added": sides[::-1]}.items():
        for word in AMOUNT.findall(in_digits(text, own) or text):
            names = _unit_names(theirs).items()
            present = {unit for name, meant in names if name in other.lower() for unit in meant}
            meant = _unit_names(own).get(word.lower()) or _unit_names(own).get(
                lemma(word, own).lower()
            )
            if meant and names and present.isdisjoint(meant):
                found.append((word, how))
    return found


def spelt_measures(sentence: str, languages: tuple[str, str]) -> list[Item]:
    """Whole numbers with a unit in words, as "40 acres", each as the target language says it."""
    items, locale = [], locale_of(languages[1])
    for found in re.finditer(r"\b(\d{1,9})[ -]([^\W\d]+)", sentence):
        meant = _unit_names(languages[0]).get(found[2].lower(), set()) & set(MEASURES.split())
        if meant and locale:
            written = units.format_unit(int(found[1]), min(meant), "long", locale=locale)
            items.append(Item(found.start(), found.end(), "measure", " ".join(written.split())))
    return items


@cache
def _unit_names(language: str) -> dict[str, set[str]]:
    """What each name can mean: a pound is a weight and a currency."""
    names: dict[str, set[str]] = defaultdict(set)
    for count in (1, 2) if (locale := locale_of(language)) else ():
        for unit in MEASURES.split():
            name = words_of(units.format_unit(count, unit, "long", locale=locale).lower())[-1]
            for spelling in (name, name.replace("ter", "tre") if language == "en" else name):
                names[spelling].add(unit)
        for code in ("USD", "EUR", "GBP"):
            words = words_of(numbers.get_currency_name(code, count, locale).lower())
            names[words[0 if language == "fr" else -1]].add(code)
    return dict(names)
