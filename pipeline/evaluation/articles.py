"""Whether the article of a short sentence's subject agrees with its noun, in German and French."""

import re

from ..words.grammar import Grammar

# For each article, the genders that it serves.
NOMINATIVE = {"der": "m", "die": "f", "das": "n", "ein": "mn", "eine": "f"}
NOMINATIVE |= {"dieser": "m", "diese": "f", "dieses": "n", "den": "", "dem": "", "einen": ""}
ACCUSATIVE = NOMINATIVE | {"der": "", "den": "m", "ein": "n", "einen": "m", "dieser": ""}
FRENCH = {"le": "m", "la": "f", "un": "m", "une": "f", "ce": "m", "cet": "m", "cette": "f"}

GERMAN_SUBJECT = re.compile(
    rf"\b(?i:({'|'.join(NOMINATIVE)})) (?:[a-zäöüß]+ )*?((?:[A-ZÄÖÜ][\w-]* ?)+)"
)
FRENCH_SUBJECT = re.compile(rf"(?<![\w'’-])(?:({'|'.join(FRENCH)}) |l['’]|les )([\w-]+)")


def article_is_right(sentence: str, language: str, grammar: Grammar) -> bool | None:
    """Of the first noun that has an article. None where that cannot be told."""
    check = {"de": _german, "fr": _french}.get(language)
    return check(sentence, grammar) if check else None


def _german(sentence: str, grammar: Grammar) -> bool | None:
    if not (found := GERMAN_SUBJECT.search(sentence)):
        return None
    article, word = found[1].lower(), re.findall(r"\w+", found[2])[-1]
    if not (noun := grammar.noun(word)) or re.search(r"\bsind\b", sentence):  # no plural has gender
        return None
    case = ACCUSATIVE if re.search(r"\bgibt\b", sentence) else NOMINATIVE
    return noun.gender in case[article]


def _french(sentence: str, grammar: Grammar) -> bool | None:
    found = FRENCH_SUBJECT.search(sentence.lower())
    if not (found and found[1] and (noun := grammar.noun(found[2])) and noun.gender):
        return None
    unelided = found[1] in ("le", "la", "ce") and found[2][0] in "aâeéèêiîoôu"
    return noun.gender == FRENCH[found[1]] and not unelided
