"""Checks each candidate against its sentence, and asks again where the best one fails."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from ..corpora.checks import languages_of
from ..text.characters import count_words
from ..text.items import Item
from ..text.marks import MARK, TAG, Word, filled, partner_of
from ..text.markup import clauses
from ..text.quantities import locale_of
from ..words import grammalecte
from ..words.lemmas import has_lemmas, is_known, is_word, words_of
from ..words.meaning import (
    NEGATIONS,
    added_numbers,
    changed_negation,
    changed_units,
    in_digits,
    lost_numbers,
    lost_without,
    spelt,
    spelt_measures,
)
from .aligning import has_its_tags
from .choosing import Adviser, Candidate, Case, Fault, Opinion, Proposal
from .engine import Engine, Search, Source, Term
from .way import like_source

GRAVE, MINOR, SLIGHT = 15, 3, 0.3  # nats
LONG, SHORT = 50, 0.6  # letters in a sentence, and the share of them that its translation needs
FOREIGN = 0.4  # nats a byte by which another language must be likelier
TASK = re.compile(r"\btranslat\w* (?:\w+ ){0,3}?(\w+) (?:in)?to (\w+)", re.IGNORECASE)
QUOTE = re.compile('["“”„«»]')


class Checks(Adviser):
    def __init__(self, engine: Engine) -> None:
        self.engine, self.languages = engine, engine.languages

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        cases = dict.fromkeys(candidate.case for candidate in candidates)
        foreign = {case: other_language(case.source.text, self.languages[0]) for case in cases}
        for candidate in candidates:
            if other := foreign[candidate.case]:
                note = f"the text seems to be in {other}, not {self.languages[0]}"
                yield Opinion(faults=[Fault("language", note, 0)])
                continue
            faults = list(self.faults(candidate.case.source, candidate.text))
            if candidate.total < self.engine.unsure * count_words(candidate.text):
                faults.append(Fault("confidence", "low confidence", 0))
            yield Opinion(faults=faults)

    def faults(self, source: Source, translation: str) -> Iterator[Fault]:
        if not has_its_tags(source, translation):
            yield Fault("tags", "", MINOR)
        sentence, text = (TAG.sub("", each) for each in (source.text, translation))
        told = [word for term in source.terms for word in words_of(term.word.text)]
        if QUOTE.search(sentence) and not QUOTE.search(text):
            yield Fault("quotes", "quotation marks are lost", MINOR)
        if how := changed_negation(sentence, text, self.languages):
            yield Fault(f"{how} negation", f"a negation is {how}", GRAVE)
        elif word := lost_without(sentence, text, self.languages[1]):
            yield Fault("without", f"the word {word} may be lost", MINOR)
        for number in lost_numbers(sentence, text, self.languages):
            yield Fault("number", f"the number {number} is lost", GRAVE)
        for number in added_numbers(sentence, text, self.languages[0]):
            yield Fault("number", f"the number {number} is added", GRAVE)
        for unit, how in changed_units(sentence, text, self.languages):
            yield Fault("unit", f"the unit {unit} is {how}", GRAVE)
        if any(term.word.text[:-2].lower() not in text.lower() for term in self._languages(source)):
            yield Fault("obeyed", "the text was taken for an instruction", 2 * GRAVE)
        for name in self._lost_names(source, text):
            yield Fault("name", f"the name {name[0]} is lost", GRAVE)
        ours, theirs = words_of(sentence), words_of(text)
        given, written = (len("".join(words)) for words in (ours, theirs))
        if given >= LONG and written < SHORT * given and _is_spaced(text):
            yield Fault("short", "the translation is cut short", GRAVE)
        if written > 2 * given + LONG / 2 and _is_spaced(sentence) and not source.terms:
            yield Fault("long", "the translation is far longer than its source", GRAVE)
        if not all(map(has_lemmas, self.languages)):
            return
        unknown = [w for w in theirs if len(w) > 2 and w not in told and not self._exists(w)]
        common = {word.lower() for word in ours if word.islower()}
        copied = [word for word in theirs if word.lower() in common]
        if len(copied) > max(len(theirs) / 2, 1) and not source.terms:
            yield Fault("untranslated", "the text is not translated", GRAVE)
            return
        for word in unknown:
            if word.lower() in common:
                yield Fault("word", f"{word} is not translated", SLIGHT)
            elif not any(
                own.lower() in word.lower() for own in ours if own[0].isupper() and len(own) > 2
            ):
                yield Fault("word", f"{word} is not a known word", SLIGHT)

    def _exists(self, word: str) -> bool:
        """simplemma lacks French words that never change their form, such as "pas" and "très"."""
        if (known := is_word(word, self.languages[1])) or self.languages[1] != "fr":
            return known
        listed = grammalecte.headwords()
        return listed is None or not listed.isdisjoint([word.lower(), word.lower()[:-1]])

    def _lost_names(self, source: Source, translation: str) -> list[re.Match[str]]:
        """Capitalised words that no dictionary has, and that the translation has nothing like."""
        language, written = self.languages[0], words_of(translation.lower())
        names = (
            re.finditer(r"(?<=[\w,:(/] )[^\W\d]{3,}", source.text) if has_lemmas(language) else ()
        )
        return [
            name
            for name in names
            if name[0].istitle()
            and not any(term.start <= name.start() < term.end for term in source.terms)
            and not is_word(name[0], language)
            and name[0].lower() not in translation.lower()
            and not get_close_matches(name[0].lower(), written, 1, 0.7)
        ]

    def propose(self, cases: Sequence[Case]) -> Iterator[Proposal]:
        for case in cases:
            kinds, source = {fault.kind for fault in case.best.faults}, case.source
            items = [
                Item(*n.span(), "thing", n[0]) for n in self._lost_names(source, case.best.text)
            ]
            if "unit" in kinds:
                items += spelt_measures(source.text, self.languages)
            elif "number" in kinds:
                items += self._numbers(source.text)
            part, written = source.with_items(sorted(items))
            if "lost negation" in kinds:
                part = replace(part, wanted=tuple(NEGATIONS[self.languages[1]].split()))
            for term in self._languages(part) if "obeyed" in kinds else ():
                part = part.with_term(term)
            if part != source and "language" not in kinds:
                yield Proposal(case, [part], partial(_with_capital, written=written))
            if kinds & {"short", "untranslated", "lost negation"}:
                yield from self._by_clauses(case)

    def _languages(self, source: Source) -> list[Term]:
        """A model may obey "translate English to French". It cannot once the names are terms."""
        ours, theirs = map(locale_of, self.languages)
        if not (ours and theirs and (task := TASK.search(source.text))):
            return []
        codes = {name.lower(): code for code, name in ours.languages.items()}
        names = {i: theirs.languages.get(codes.get(task[i].lower(), "")) for i in (1, 2)}
        return [Term(*task.span(i), Word(name)) for i, name in names.items() if name]

    def _numbers(self, text: str) -> list[Item]:
        """Those in digits, and those that are one word, which come back spelt."""
        items = []
        for found in re.finditer(r"\w+(?:-[^\W\d]+)?", text):
            for typed in dict.fromkeys([found[0], found[0].partition("-")[0]]):
                if (digits := in_digits(typed, self.languages[0]) or typed).isdecimal():
                    written = typed if typed == digits else spelt(digits, self.languages[1])
                    items.append(Item(found.start(), found.start() + len(typed), "number", written))
                    break
        return items

    def _by_clauses(self, case: Case) -> Iterator[Proposal]:
        source, text = case.source, case.source.text
        spans = clauses(text, len(text.split()) + len(MARK.findall(text)) - 1, anywhere=False)
        parts = [_part(source, *span) for span in spans]
        joints = [text[a[1] : b[0]] for a, b in zip(spans, [*spans[1:], (0, 0)], strict=True)]

        def join(*translations: str) -> str:
            each = zip(translations, parts, joints, strict=True)
            return "".join(
                like_source(t, p.text, self.languages[1], p is not parts[0]) + joint
                for t, p, joint in each
            )

        if len(parts) > 1 and all(
            partner_of(t) in p.text for p in parts for t in TAG.findall(p.text)
        ):
            yield Proposal(case, parts, join)


def _part(source: Source, start: int, end: int) -> Source:
    terms = (
        Term(a - start, b - start, word) for a, b, word in source.terms if start <= a < b <= end
    )
    return replace(source, text=source.text[start:end], terms=tuple(terms))


def _with_capital(translation: str, written: dict[str, str]) -> str:
    """A spelt number may start the sentence."""
    text = filled(translation, written)
    return text[0].upper() + text[1:] if translation[:1] in written else text


def _is_spaced(text: str) -> bool:
    return all(ord(sign) < 0x2E80 or MARK.match(sign) for sign in text)


def other_language(text: str, language: str) -> str | None:
    """The text's language, if half its words are unknown in this one and another is far likelier."""
    words = [word for word in words_of(text) if len(word) > 1]
    unknown = [word for word in words if not is_known(word, language)]
    if len(words) < 3 or len(unknown) < len(words) / 2 or all(map(str.istitle, unknown)):  # names
        return None
    scores = languages_of(text := MARK.sub("", text)[:2000].lower())
    best, own = next(iter(scores)), scores.get(language.split("-")[0])
    return best if own is not None and scores[best] - own > FOREIGN * len(text.encode()) else None
