"""Lets a photo choose among the senses of a word.

A sense that suits the photo clearly better than the draft's word is proposed, and so is one that
makes a draft fit that fitted badly. It is weighed against the draft by log-probability
+ weight * the sentence's fit to the photo, unless even it fits so badly that the photo must show
something else.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, NamedTuple

from ..config.schema import Look
from ..text.marks import TAG, Word
from ..words.grammar import Grammar
from ..words.lemmas import has_phrase, is_form, is_inflected, lemma, words_of
from ..words.senses import WORD, Senses
from .aligning import Query, losses
from .choosing import Adviser, Candidate, Case, Opinion, Proposal
from .engine import Draft, Engine, Photo, Search, Term
from .records import Change

if TYPE_CHECKING:
    from ..vision.eyes import Eyes

PROMPTS = {"de": "ein foto: {}", "en": "a photo: {}", "fr": "une photo : {}"}
TRIES = 2  # new translations of a sentence, at most
REACH = 4  # logits under the floor from which one changed word may still lift a draft
SHORTEST = 4  # letters in a word that the photo may replace
VECTOR = "vector"  # among a photo's readings


class Doubt(NamedTuple):
    """A span of the source, and its senses, each with its synonyms."""

    start: int
    end: int
    senses: Sequence[Sequence[Word]]
    listed: bool = False  # in the glossary


class Looker(Adviser):
    """It is the last adviser, as it weighs against the best of all the others."""

    def __init__(
        self, engine: Engine, settings: Look, eyes: "Eyes", senses: Senses, grammar: Grammar
    ) -> None:
        self.engine, self.settings, self.eyes = engine, settings, eyes
        self.senses, self.grammar = senses, grammar
        self.language = engine.languages[1]
        self.prompt = PROMPTS.get(self.language, "{}")

    def fits(self, texts: Sequence[str], photos: Sequence[Photo | None]) -> list[float]:
        """The encoder's logit for each text and its photo, less its bias; 0 without a photo."""
        rows = [i for i, photo in enumerate(photos) if photo and photo.picture is not None]
        seen: list[Any] = [photos[i] for i in rows]
        if new := [photo for photo in dict.fromkeys(seen) if VECTOR not in photo.readings]:
            for photo, vector in zip(new, self.eyes.photos([p.picture for p in new]), strict=True):
                photo.readings[VECTOR] = vector
        vectors = zip(rows, seen, self.eyes.texts([texts[i] for i in rows]), strict=True)
        found = {i: float(text @ photo.readings[VECTOR]) for i, photo, text in vectors}
        return [found.get(i, 0.0) for i in range(len(texts))]

    def propose(self, cases: Sequence[Case]) -> Iterator[Proposal]:
        self.eyes.forget()
        cases = [
            case for case in cases if case.source.photo and case.source.photo.picture is not None
        ]
        matches = dict(zip(cases, self._matches([case.best for case in cases]), strict=True))
        cases = [case for case in cases if matches[case] > self.settings.floor - REACH]
        possible = {
            case: [*self._other_senses(case, doubts), *self._alternatives(case)]
            for case, doubts in zip(cases, self._rendered(cases), strict=True)
        }
        words = (w for each in possible.values() for p in each if p.change for w in p.change.fits)
        self.eyes.texts(list(map(self.prompt.format, words)))  # all in one go
        for case, proposals in possible.items():
            margin = self.settings.margin
            needed = 0 if matches[case] < self.settings.misfit else margin
            leads = sorted(self._fitted(proposals), key=lambda pair: -pair[0])
            yield from [p for lead, p in leads if not p.ready and lead > needed][:TRIES]
            yield from (p for lead, p in leads if p.ready and lead > margin)

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        """Of each proposal, the best translation that makes its change."""
        first: dict[int, Candidate] = {}
        for candidate in filter(self._is_made, candidates):
            first.setdefault(id(candidate.proposal), candidate)
        made = list(first.values())
        rivals = [*made, *dict.fromkeys(candidate.case.best for candidate in made)]
        untold = [replace(candidate.case.source, terms=()) for candidate in rivals]
        scored = self.engine.score(untold, [candidate.text for candidate in rivals]) if made else []
        matches = dict(zip(rivals, self._matches(rivals), strict=True))
        values = {
            c: s.total + self.settings.weight * matches[c]
            for c, s in zip(rivals, scored, strict=True)
        }
        for candidate in candidates:
            if not candidate.proposal.change:
                yield Opinion()
            elif candidate in made and matches[candidate] > self._bar(candidate.proposal.change):
                draft = candidate.case.best
                gain = candidate.per_unit(values[candidate] - values[draft], search)
                yield Opinion(draft.merit - candidate.merit + gain)
            else:
                yield Opinion(-math.inf)

    def _bar(self, change: Change) -> float:
        """A sense that was tried only because the draft fits badly must end that."""
        settings = self.settings
        clear = change.fits[change.new] > settings.margin
        return settings.floor if clear else max(settings.floor, settings.misfit)

    def _matches(self, candidates: Sequence[Candidate]) -> list[float]:
        """The encoder's log-odds that each is its photo's caption."""
        sources = [candidate.case.source for candidate in candidates]
        texts = [source.plain(c.text) for source, c in zip(sources, candidates, strict=True)]
        return [fit + self.eyes.bias for fit in self.fits(texts, [each.photo for each in sources])]

    def _doubts(self, case: Case) -> list[Doubt]:
        """A word in the glossary has the senses given there, and no others."""
        doubts, source = (
            [Doubt(*mention, listed=True) for mention in case.mentions],
            self.engine.languages[0],
        )
        for word in WORD.finditer(case.source.text):
            typed = word[0].lower()
            plural = typed.endswith("s") and is_inflected(typed, source)
            found = self.senses.get(typed, [])
            if plural:
                found = [
                    s for s in self.senses.get(lemma(typed, source), []) if s.kind == "noun"
                ] or found
            senses = [
                [
                    (self.grammar.as_noun(text, plural) or Word(text))
                    if sense.kind == "noun"
                    else Word(text, noun=False)
                    for text in sense.words
                ]
                for sense in found
            ]
            if len(typed) > 2 and not any(
                m.start < word.end() and word.start() < m.end for m in case.mentions
            ):
                doubts.append(Doubt(*word.span(), senses))
        return [doubt for doubt in doubts if len(doubt.senses) > doubt.listed]

    def _rendered(self, cases: Sequence[Case]) -> list[list[tuple[Doubt, str]]]:
        """Each doubt with the draft's word for it. The engine is asked where the senses do not tell."""
        found, queries = [], []
        for case in cases:
            draft, doubts = TAG.sub("", case.best.text), self._doubts(case)
            named = [self._named(doubt, words_of(draft)) for doubt in doubts]
            open_ = [doubt for doubt, words in zip(doubts, named, strict=True) if len(words) != 1]
            queries += [Query(case.source, draft, [doubt[:2] for doubt in open_])] * bool(open_)
            found.append((draft, doubts, named, open_))
        tables, rendered = iter(losses(self.engine, queries)), []
        for draft, doubts, named, open_ in found:
            lost = iter(next(tables) if open_ else ())
            words = [(words_of(word) or [""])[-1] for word in draft.split()]
            taken, own = {word for each in named for word in each}, []
            for doubt, some in zip(doubts, named, strict=True):
                if len(some) != 1:
                    ranked = [words[i] for i in (-next(lost)).argsort()]
                    some = [w for w in ranked if w in some] or [
                        w for w in ranked[:1] if w not in taken
                    ]
                own += [(doubt, word) for word in some[:1] if len(word) >= SHORTEST - 1]
            rendered.append(own)
        return rendered

    def _named(self, doubt: Doubt, written: list[str]) -> list[str]:
        """The words that are a form of one of the senses."""
        known = {
            word for sense in doubt.senses for each in sense for word in words_of(each.text)[-1:]
        }
        return [
            w for w in dict.fromkeys(written) if any(is_form(w, k, self.language) for k in known)
        ]

    def _other_senses(self, case: Case, doubts: list[tuple[Doubt, str]]) -> Iterator[Proposal]:
        asked = case.best.proposal.parts
        source = (
            replace(case.source, terms=asked[0].terms)
            if asked[0].text == case.source.text
            else case.source
        )
        for doubt, written in doubts:
            same = [s for s in doubt.senses if self._named(Doubt(0, 0, [s]), [written])]
            kinds = {sense[0].noun for sense in same} or {written[0].isupper()}
            synonyms = {word.text for sense in same for word in sense}
            rivals = {
                s[0].text: s[0]
                for s in doubt.senses
                if s[0].noun in kinds and s[0].text not in synonyms
            }
            fits = dict.fromkeys([written, *rivals], 0.0)
            for text, word in rivals.items():
                change = Change(source.text[doubt.start : doubt.end], written, text, fits)
                yield Proposal(
                    case, [source.with_term(Term(doubt.start, doubt.end, word))], change=change
                )

    def _alternatives(self, case: Case) -> Iterator[Proposal]:
        """The engine's own, where they differ from the draft in one long word."""
        ours, *others = (
            [w for w in words_of(c.text) if len(w) >= SHORTEST] for c in case.candidates
        )
        for candidate, theirs in zip(case.candidates[1:], others, strict=True):
            edits = [
                e for e in SequenceMatcher(None, ours, theirs).get_opcodes() if e[0] != "equal"
            ]
            if len(edits) == 1 and edits[0][2] - edits[0][1] == edits[0][4] - edits[0][3] == 1:
                old, new = ours[edits[0][1]], theirs[edits[0][3]]
                if not (is_form(old, new, self.language) or is_form(new, old, self.language)):
                    change = Change("", old, new, dict.fromkeys([old, new], 0.0))
                    ready = Draft(candidate.text, candidate.score, candidate.total)
                    yield Proposal(case, [case.source], change=change, ready=ready)

    def _fitted(self, proposals: list[Proposal]) -> Iterator[tuple[float, Proposal]]:
        """Each with its word's lead.

        The encoder would read a word of the source as that language's.
        """
        for proposal in proposals:
            change, source = proposal.change, proposal.case.source
            if change and change.new.lower() not in words_of(source.text.lower()):
                texts = list(map(self.prompt.format, change.fits))
                fits = dict(
                    zip(change.fits, self.fits(texts, [source.photo] * len(texts)), strict=True)
                )
                leads = {word: fit - fits[change.old] for word, fit in fits.items()}
                fitted = proposal._replace(change=change._replace(fits=leads))
                yield leads[change.new], fitted

    def _is_made(self, candidate: Candidate) -> bool:
        """It has the new word, and has lost the old one."""
        if not (change := candidate.proposal.change):
            return False
        counts = [
            words_of(each.text).count(change.old) for each in (candidate, candidate.case.best)
        ]
        return counts[0] < counts[1] and has_phrase(candidate.text, change.new, self.language)
