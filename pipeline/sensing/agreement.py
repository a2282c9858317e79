"""Whether a draft gives a noun an article that it cannot have: `ein Tauben`, `eine Kran`."""

from ..text.marks import Word
from ..translating.engine import Term
from ..words.lemmas import is_known, lemma
from .doubts import Doubt, Doubter
from .written import Written

# The genders that each article serves in the singular, in any case.
ENDINGS = {"e": "f", "en": "m", "em": "mn", "er": "f", "es": "mn"}
LIKE_EIN = "ein", "kein", "mein", "dein", "unser"
ARTICLES = {
    "de": {"der": "mf", "die": "f", "das": "n", "den": "m", "dem": "mn", "des": "mn"}
    | {stem + ending: own for stem in (*LIKE_EIN, "dies") for ending, own in ENDINGS.items()}
    | {"dieser": "mf", **dict.fromkeys(LIKE_EIN, "mn")},
    "fr": {"le": "m", "la": "f", "un": "m", "une": "f", "ce": "m", "cette": "f", "du": "m"},
}
SUBJECT = {"Der": "m", "Ein": "mn"}  # at the start, where the noun takes no ending
STRONG = {"er": "m", "es": "n"}  # an adjective's ending, where the article has none
PLURAL = {"die", "den", "der"} | {s + e for s in (*LIKE_EIN[1:], "dies") for e in ("e", "en", "er")}
ADJECTIVE = ("e", "en", "er", "es", "em")


def mending(doubter: Doubter, doubt: Doubt, draft: Written) -> Term | None:
    """The draft's own noun as a term, if none of the nouns that it may be has such an article or form."""
    places = {place for own in doubt.places.values() for place in own}
    if len(places) != 1 or doubt.modifies or doubt.given or doubt.kind != "noun":
        return None
    (place,), language = places, doubter.lexicon.language
    written = draft.small[place]
    forms = {written, lemma(draft.words[place], language).lower(), written.removesuffix("n")}
    texts = [text for text in doubt.places if text.lower() in forms]
    nouns = [noun for text in texts for noun in doubter.variants(text, doubt)]
    if nouns and all(_disagrees(draft, place, noun, language) for noun in nouns):
        return Term(doubt.start, doubt.end, nouns[0])
    return None


def _disagrees(draft: Written, place: int, noun: Word, language: str) -> bool:
    """`noun` is in the singular, and stands at that place in some form."""
    written, i = draft.small[place], place - 1
    if noun.plural or not noun.gender or place < 1:
        return False
    articles = ARTICLES.get(language, {})
    while draft.joins and i > 0 and _is_adjective(draft.words[i], language):
        i -= 1
    if draft.small[i] not in articles or draft.after_comma[i]:  # there it may be a pronoun
        return False
    if written != noun.text.lower() and draft.small[i] in PLURAL:  # hair may be `die Haare`
        return False
    genders = SUBJECT.get(draft.words[i]) if draft.joins else None
    ending = written != noun.text.lower() and (
        bool(genders) or noun.gender == "f" or not draft.joins
    )
    ending |= not written.startswith(noun.text.lower())  # a plural with an umlaut
    if draft.small[i] in LIKE_EIN and i < place - 1:
        genders = STRONG.get(draft.small[place - 1][-2:], genders)
    return ending or noun.gender not in (genders or articles[draft.small[i]])


def _is_adjective(word: str, language: str) -> bool:
    small = word.islower() and word not in ARTICLES[language]
    return small and word.endswith(ADJECTIVE) and (len(word) > 4 or is_known(word[:-1], language))
