"""Finds the words of a sentence that have senses, and what its draft made of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..text.marks import TAG, Word
from ..translating.choosing import Candidate, Case
from ..words.frequency import zipf
from ..words.glossary import Mention
from ..words.grammar import Grammar
from ..words.lemmas import lemma, words_of
from ..words.senses import Lexicon, Sense, Votes
from .written import Written

TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*(?:['’]t\b)?|['’]\w+|\S")
BEFORE_NOUNS = re.compile(
    "an?|the|th[eo]se|this|my|your|his|her|its|our|their|some|no|of|[io]n|at|with|by|for|from|['’]s"
)
# In Zipf's units: from where on a word is in use, never in doubt, no context, and in no phrase.
USED, COMMON, CONTENT, FUNCTION = 2, 5.65, 5.95, 6.3
CONTEXT = 6  # words that count as context, at most
LONGEST = 3  # words in a phrase


class Reading(NamedTuple):
    """One sense, with one word for it."""

    text: str  # in its dictionary form
    word: Word  # as a translation is to have it
    sense: Sense
    drafted: bool  # the draft has it
    features: dict[str, float]  # see posterior.py


@dataclass(eq=False)
class Doubt:
    start: int
    end: int
    typed: str
    senses: Sequence[Sense]
    inflected: bool = False
    key: str = ""  # in the dictionaries
    given: dict[str, Word] = field(default_factory=dict)  # by the glossary
    places: dict[str, list[int]] = field(default_factory=dict)  # of its words that the draft has
    old: str = ""  # the draft's word
    is_known: bool = False  # that word is one of its own
    modifies: bool = False  # another noun
    context: int = 0  # how many other words the sentence has that could decide it
    readings: list[Reading] = field(default_factory=list)
    ready: Candidate | None = None  # the engine's own alternative, where no span is known

    @property
    def kind(self) -> str:
        return self.senses[0].kind

    @cached_property
    def groups(self) -> list[list[int]]:
        """Readings that come to the same: the draft's first, and then each word with its synonyms."""
        leads: dict[str, str] = {}
        for reading in self.readings:
            if not reading.drafted and (votes := reading.sense.pool.get(reading.text)):
                lead = next(iter(reading.sense.pool)) if votes.attested else reading.text
                leads.setdefault(reading.text, leads.get(lead, lead))
        groups: dict[str, list[int]] = {"": []}
        for row, (text, _, _, drafted, _) in enumerate(self.readings):
            groups.setdefault("" if drafted else leads.get(text, text), []).append(row)
        return list(groups.values())

    def overlaps(self, other: "Doubt | Mention") -> bool:
        return self.start < other.end and other.start < self.end

    def is_rendered_with(self, other: "Doubt") -> bool:
        """One word of the draft stands for both."""
        return self.old == other.old and self.key != other.key


@dataclass(frozen=True)
class Doubter:
    lexicon: Lexicon
    grammar: Grammar

    def words(self, case: Case, draft: Written) -> list[Doubt]:
        """Every word and phrase that has senses, with the draft's word for it if that can be told."""
        text, language = case.source.text, self.lexicon.language
        found, explained = list[Doubt](), set[int]()
        for doubt, before, after in self._spans(text):
            pooled = {w for each in doubt.senses for w, v in each.pool.items() if any(v[:-1])}
            places = {word: at for word in sorted(pooled) if (at := draft.places(word))}
            doubt.places = {w: at for w, at in places.items() if zipf(w, language) < FUNCTION}
            explained.update(*doubt.places.values())
            named = doubt.typed[0].isupper() and doubt.typed in case.best.text
            listed = any(map(doubt.overlaps, case.mentions))
            common = len(doubt.typed) < 3 or zipf(doubt.typed, "en") >= COMMON
            if not (named or listed or common or doubt.typed.endswith(("'t", "’t"))):
                described = any(d.kind == "adjective" and d.end + 1 == doubt.start for d in found)
                subject = not before and doubt.typed.endswith("s")  # Swallows fly
                nominal = described or subject or bool(BEFORE_NOUNS.fullmatch(before))
                _keep_one_kind(doubt, nominal, after)
                found.append(doubt)
        verbs = {each.end for each in found if each.kind == "verb"}  # "a dog runs" is no kennel
        found = [each for each in found if each.kind == "verb" or each.end not in verbs]
        for mention in case.mentions:
            found.append(_listed(mention, text, draft))
            explained.update(*found[-1].places.values())
        for doubt in found:
            doubt.old = self._rendering(doubt, found, draft, explained, text)
            doubt.context = context_of(doubt.typed, text)
            doubt.modifies = any(
                e.kind == doubt.kind == "noun" and e.start == doubt.end + 1 for e in found
            )
        for doubt in sorted(found, key=lambda each: len(each.typed)):
            doubt.is_known = bool(doubt.places) or self._is_allowed(doubt, found)
        return found

    def is_real(self, doubt: Doubt) -> bool:
        """People use the draft's word, and not only as an English one."""
        copied = doubt.old.lower() == doubt.typed.lower() and doubt.old not in self.grammar.nouns
        return zipf(doubt.old, self.lexicon.language) > USED and not copied

    def word(self, text: str, doubt: Doubt) -> Word:
        if text in doubt.given or doubt.kind != "noun":
            return doubt.given.get(text, Word(text, noun=False))
        noun = self.grammar.as_noun(text, doubt.inflected) or Word(text)
        genders = self.lexicon.genders(doubt.key, text)
        return (
            noun._replace(gender=genders[0]) if genders and noun.gender not in [*genders] else noun
        )

    def variants(self, text: str, doubt: Doubt) -> list[Word]:
        """The noun in each gender that it surely may have here."""
        noun = self.word(text, doubt)
        genders = self.lexicon.genders(doubt.key, text) if self.lexicon.entries else noun.gender
        return [noun._replace(gender=gender) for gender in genders]

    def _is_allowed(self, doubt: Doubt, found: list[Doubt]) -> bool:
        """The dictionary has the draft's word for something alike, or it renders a phrase's parts."""
        forms = {doubt.old, lemma(doubt.old, self.lexicon.language)}
        parts = [each for each in found if each.overlaps(doubt) and " " not in each.typed]
        words, frequency = (
            [w for e in parts for w in e.places],
            zipf(doubt.old, self.lexicon.language),
        )
        compound = frequency > USED and bool(words) and forms.isdisjoint(words)
        literal = " " in doubt.typed and (
            compound or (frequency > 0 and all(e.is_known for e in parts))
        )
        return literal or any(self.lexicon.is_akin(doubt.key, form) for form in forms)

    def _spans(self, text: str) -> Iterator[tuple[Doubt, str, str]]:
        """Each with the tokens before and after it."""
        tokens = [each for each in TOKEN.finditer(text) if not TAG.match(each[0])]
        small = ["", *(each[0].lower() for each in tokens), ""]
        for i, first in enumerate(tokens if self.lexicon.synsets or self.lexicon.entries else ()):
            for j in range(min(i + LONGEST, len(tokens)), i, -1):
                typed, words = text[first.start() : tokens[j - 1].end()], small[i + 1 : j + 1]
                ends = (zipf(word, "en") < FUNCTION and word[0].isalpha() for word in words)
                if all(ends) and typed.lower() == " ".join(words) and (keys := self._keys(words)):
                    senses = [sense for each in keys.values() for sense in each]
                    *_, key = keys
                    span = first.start(), first.start() + len(typed)
                    yield (
                        Doubt(*span, typed, senses, key != typed.lower(), key),
                        small[i],
                        small[j + 1],
                    )

    def _keys(self, words: list[str]) -> dict[str, list[Sense]]:
        """The senses of the words as they stand, and of the dictionary form."""
        *before, last = words
        keys = {}
        for form in dict.fromkeys(
            [last, lemma(last, "en").lower(), re.sub("(?<=..[^s])s$", "", last)]
        ):
            kinds = (
                {"noun"} if form == last or not last.endswith(("ing", "ed", "er", "est")) else set()
            )
            kinds |= set() if before else {"verb", "adjective"} if form == last else {"verb"}
            key = " ".join([*before, form])
            keys[key] = [sense for sense in self.lexicon.senses(key) if sense.kind in kinds]
        return {key: senses for key, senses in keys.items() if senses}

    def _rendering(
        self, doubt: Doubt, found: list[Doubt], draft: Written, explained: set[int], text: str
    ) -> str:
        """Where no sense names it, it is the nearest word that nothing else accounts for."""
        language, parts = self.lexicon.language, [e for e in found if e.overlaps(doubt)]

        def fits(i: int) -> bool:
            if (word := draft.words[i])[0].isupper() and word in words_of(text):  # a name
                return False
            capital = not draft.joins or word[0].isupper() == (doubt.kind == "noun")
            return (capital and len(word) > 2 and zipf(word, language) < 5.3) or word == doubt.typed

        places = [i for each in doubt.places.values() for i in each]
        if " " in doubt.typed:  # it may have been put together from its parts
            places = places or [i for part in parts for each in part.places.values() for i in each]
        places = places or [i for i in range(len(draft.words)) if i not in explained and fits(i)]
        here = (doubt.start + doubt.end) / 2 / len(text)
        nearest = sorted(places, key=lambda i: abs((i + 0.5) / len(draft.words) - here))
        return draft.words[nearest[0]] if nearest else ""


def context_of(typed: str, text: str) -> int:
    content = sum(zipf(word, "en") < CONTENT for word in words_of(text))
    return min(max(content - len(typed.split()), 0), CONTEXT)


def _keep_one_kind(doubt: Doubt, nominal: bool, after: str) -> None:
    """The kind that the draft gave it, or else the commonest, but for what stands around it."""
    drafted = [
        s for s in doubt.senses if not doubt.places.keys().isdisjoint(s.pool)
    ] or doubt.senses
    nominal |= not (after[:1].isalpha() or doubt.typed.endswith(("ing", "ed")))
    attributive = after[:1].isalpha() and zipf(after, "en") < COMMON

    def uses(kind: str) -> int:
        suits = nominal and (kind == "noun" or (kind == "adjective" and attributive))
        return sum(sense.uses + 1 for sense in doubt.senses if sense.kind == kind) * 20**suits

    kind = max(sorted({sense.kind for sense in drafted}), key=uses)
    doubt.senses = [sense for sense in doubt.senses if sense.kind == kind]
    doubt.places = {
        w: at for w, at in doubt.places.items() if any(w in s.pool for s in doubt.senses)
    }


def _listed(mention: Mention, text: str, draft: Written) -> Doubt:
    """A word in the glossary has the senses given there, and no others."""
    start, end, _ = mention
    doubt = Doubt(start, end, text[start:end], [])
    doubt.senses = [
        Sense("noun" if words[0].noun else "verb", {word.text: Votes(True) for word in words})
        for words in mention.senses
    ]
    doubt.given = {word.text: word for words in mention.senses for word in words}
    doubt.places = {word: at for word in doubt.given if (at := draft.places(word))}
    return doubt
