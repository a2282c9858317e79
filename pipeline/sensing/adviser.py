"""Asks for a sentence again where another sense of a word has become the likely one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from ..text.marks import TAG
from ..translating.choosing import Adviser, Candidate, Case, Fault, Opinion, Proposal
from ..translating.engine import Draft, Engine, Photo, Search, Term
from ..translating.records import Choice, Meaning
from .agreement import mending
from .doubts import Doubt, Doubter
from .looking import Looker, Question
from .posterior import Option, Table, Weights, options
from .readings import with_rivals
from .written import Written

GAIN = 5  # nats by which a translation with the likely senses leads: only a grave fault costs more
LISTED = 0.03  # the probability from which a sense is worth listing
SHOWS = 6  # the fit from which a photo is said to show a sense


@dataclass(frozen=True)
class Senses(Adviser):
    """It is the last adviser, as it revises the best of all the others.

    Without a `looker` photos are ignored. Without a photo, only an engine that knows terms is corrected.
    """

    engine: Engine
    doubter: Doubter
    weights: Weights
    looker: Looker | None

    def propose(self, cases: Sequence[Case]) -> Iterator[Proposal]:
        asked = {case: self._questions(case) for case in cases}
        if self.looker:
            self.looker.look([q for each, _ in asked.values() for q in each], self.weights)
        for case, (questions, mended) in asked.items():
            changes = self._decide(case, questions)
            for _, choice, _ in changes:  # these are read only if the draft stays all the same
                note = f"{choice.new} may be a better word than {choice.old}"
                case.best.faults.append(Fault("sense", note, 0))
            if ready := next((doubt.ready for doubt, *_ in changes if len(changes) == 1), None):
                draft = Draft(ready.text, ready.score, ready.total)
                yield Proposal(case, [case.source], choices=[changes[0][1]], ready=draft)
            elif (changes := [each for each in changes if not each[0].ready]) or mended:
                yield self._proposal(case, changes, mended)

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        """One of its own takes the draft's place if it has its words, in forms that exist."""
        firsts: dict[int, Candidate] = {}
        for candidate in candidates:
            if candidate.proposal.choices is None:
                yield Opinion()
            elif self._has_its_words(candidate) and not _misinflects(candidate):
                first = firsts.setdefault(id(candidate.proposal), candidate)
                lead = candidate.case.best.merit + candidate.per_unit(GAIN, search) - first.score
                yield Opinion(lead + candidate.score - candidate.merit)
            else:
                yield Opinion(-math.inf)

    def evidence(self, texts: Sequence[str], photos: Sequence[Photo | None]) -> list[float]:
        """The photo's evidence for each whole text, in nats; 0 without a photo."""
        assert self.looker
        seen = {i: photo for i, photo in enumerate(photos) if photo and photo.picture is not None}
        fits = self.looker.fits([texts[i] for i in seen], [*seen.values()], self.weights)
        found = dict(zip(seen, (self.weights.sentence * fits).tolist(), strict=True))
        return [found.get(i, 0.0) for i in range(len(texts))]

    def _questions(self, case: Case) -> tuple[list[Question], list[Term]]:
        """And the nouns that only need their own gender or form."""
        photo, language = case.source.photo, self.engine.languages[1]
        photo = photo if self.looker and photo and photo.picture is not None else None
        foreign = any(fault.kind == "language" for fault in case.best.faults)
        corrected = self.engine.knows_terms and not case.source.raw
        if foreign or not (photo or corrected):
            return [], []
        draft = Written(TAG.sub("", case.best.text), language)
        words = self.doubter.words(case, draft)
        doubts = with_rivals(self.doubter, case, words, bool(photo))
        mended = [
            term for each in words if corrected and (term := mending(self.doubter, each, draft))
        ]
        return [Question(doubt, Table.of(doubt, bool(photo)), photo) for doubt in doubts], mended

    def _decide(self, case: Case, questions: list[Question]) -> list[tuple[Doubt, Choice, Term]]:
        """The changes. Of doubts that overlap, the longest counts. Words that stay go to the case."""
        changes: list[tuple[Doubt, Choice, Term]] = []
        kept: list[tuple[Doubt, Choice]] = []
        for question in sorted(questions, key=lambda each: -len(each.doubt.typed)):
            doubt, table, _ = question
            if any(doubt.overlaps(other) or doubt.is_rendered_with(other) for other, *_ in changes):
                continue
            prior = table.log_prior(self.weights.vector)
            after = options(doubt, prior + table.log_likelihood(self.weights.vector))
            choice = _choice(question, prior, after)
            if not after[0].best.drafted:
                changes.append((doubt, choice, Term(doubt.start, doubt.end, after[0].best.word)))
            elif len(choice.senses) > 1:
                kept.append((doubt, choice))
        for doubt, choice in sorted(kept, key=lambda each: each[0].start):
            case.choices += [choice] * (not any(doubt.overlaps(other) for other, *_ in changes))
        return sorted(changes, key=lambda change: change[0].start)

    def _proposal(
        self, case: Case, changes: list[tuple[Doubt, Choice, Term]], mended: list[Term]
    ) -> Proposal:
        """With the terms that the draft was given, if it was asked for as the sentence stands."""
        drafted, source = case.best.proposal.parts[0], case.source
        source = replace(source, terms=drafted.terms) if drafted.text == source.text else source
        for term in [*mended, *(term for *_, term in changes)]:
            source = source.with_term(term)
        return Proposal(case, [source], choices=[choice for _, choice, _ in changes])

    def _has_its_words(self, candidate: Candidate) -> bool:
        """And has lost the old ones, unless they are part of the new."""
        new, old = (
            Written(each.text, self.engine.languages[1])
            for each in (candidate, candidate.case.best)
        )
        return all(
            new.places(choice.new)
            and (
                choice.old in choice.new.split()
                or new.words.count(choice.old) < old.words.count(choice.old)
            )
            for choice in candidate.proposal.choices or ()
        )


def _misinflects(candidate: Candidate) -> bool:
    """A verb that is given in its dictionary form may come back as `springte`."""
    verbs = any(not term.word.noun for part in candidate.proposal.parts for term in part.terms)
    new = set(candidate.faults) - set(candidate.case.best.faults)
    return verbs and any(fault.kind == "word" for fault in new)


def _choice(question: Question, prior: Tensor, after: list[Option]) -> Choice:
    doubt, table, photo = question
    probabilities = prior.softmax(0).tolist()
    before = [sum(probabilities[i] for i in option.rows) for option in after]
    senses = tuple(
        Meaning(
            doubt.old if best.drafted else best.word.text,
            best.sense.definition,
            round(without, 3),
            round(probability, 3) if photo else None,
        )
        for (rows, probability, best), without in zip(after, before, strict=True)
        if best.drafted or max(probability, without) >= LISTED or rows is after[0].rows
    )
    fits = table.fits.mean(1).nan_to_num(-math.inf)
    said = "is unrelated" if -math.inf < fits.max() < SHOWS else "cannot tell"
    if before[0] < max(before):
        said = "decides"
    elif fits[after[0].rows].max() >= SHOWS and 1 - after[0].probability < (1 - before[0]) / 2:
        said = "agrees"
    return Choice(doubt.typed, doubt.old, senses[0].word, senses, said if photo else "")
