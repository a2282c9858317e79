"""The one place that chooses a sentence's translation, among all that its advisers propose."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ..words.glossary import Mention
from .engine import Draft, Engine, Search, Source
from .records import Choice

NOTED = 50  # nats for a fault that the engine itself reports


@dataclass(eq=False)
class Case:
    """A sentence, and its candidates so far, best first."""

    source: Source
    mentions: Sequence[Mention] = ()  # of the glossary's entries
    continues: bool = False  # it is a later clause of a long sentence
    candidates: list["Candidate"] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)  # for words in doubt that stay

    @property
    def best(self) -> "Candidate":
        return self.candidates[0]


class Proposal(NamedTuple):
    """Another way to ask for a case's translation."""

    case: Case
    parts: Sequence[Source]  # the sentence, or its clauses
    finish: Callable[..., str] = str  # from a translation of each part to one with the case's marks
    choices: Sequence[Choice] | None = None  # if it revises the draft: the words that it changes
    ready: Draft | None = None  # if there is no need to ask
    faults: Sequence["Fault"] = ()  # that all its translations have


class Opinion(NamedTuple):
    merit: float = 0.0  # added to the engine's score
    faults: Sequence["Fault"] = ()


class Fault(NamedTuple):
    kind: str
    note: str  # for a reviewer; empty if there is nothing for one to do
    nats: float  # how much less likely a candidate without the fault may be, and still win


@dataclass(eq=False)
class Candidate:
    proposal: Proposal
    text: str
    score: float  # the engine's
    total: float  # its log-probability
    merit: float  # the score, and the opinions
    faults: list[Fault] = field(default_factory=list)

    @property
    def case(self) -> Case:
        return self.proposal.case

    def per_unit(self, nats: float, search: Search) -> float:
        """Nats of the whole sentence, in the units of a score: roughly, and alike for a whole case."""
        return nats / (len(self.case.source.text) / 4 + 1) ** search.length_penalty


class Adviser:
    """Whatever wants to change a draft. It overrides either method, or both."""

    def propose(self, cases: Sequence[Case]) -> Iterable[Proposal]:
        """Asked once, when the advisers before it have had their turn."""
        return ()

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        """Asked of every new candidate, whoever proposed it."""
        return [Opinion()] * len(candidates)


def choose(
    cases: Sequence[Case],
    engine: Engine,
    advisers: Sequence[Adviser],
    search: Search,
    advance: Callable[[int], None],
) -> list[list[Candidate]]:
    """Each case's candidates, best first.

    The best keeps its score, and the others lie as far below it as they lost by.
    """
    wide = search._replace(n=search.beam) if advisers else search

    def worth(candidate: Candidate) -> float:
        cost = sum(fault.nats for fault in candidate.faults)
        return candidate.merit - candidate.per_unit(cost, search)

    def hear(proposals: list[Proposal], advance: Callable[[int], None] = lambda _: None) -> None:
        fresh = _candidates(proposals, engine, wide, advance)
        for adviser in advisers if fresh else ():
            for candidate, opinion in zip(fresh, adviser.weigh(fresh, search), strict=True):
                candidate.merit += opinion.merit
                candidate.faults += opinion.faults
        for candidate in fresh:
            candidate.case.candidates += [candidate] * math.isfinite(candidate.merit)
        for case in {candidate.case for candidate in fresh}:
            distinct: dict[str, Candidate] = {}
            for candidate in sorted(case.candidates, key=worth, reverse=True):
                distinct.setdefault(candidate.text, candidate)
            case.candidates = list(distinct.values())

    hear([Proposal(case, [case.source]) for case in cases], advance)
    for adviser in advisers:
        hear(list(adviser.propose(cases)))
    for case in cases:
        for other in case.candidates[1:]:
            other.score = case.best.score + (worth(other) - worth(case.best))
    return [case.candidates[: search.n] for case in cases]


def _candidates(
    proposals: list[Proposal], engine: Engine, search: Search, advance: Callable[[int], None]
) -> list[Candidate]:
    sources = [part for proposal in proposals if not proposal.ready for part in proposal.parts]
    answers, made = iter(engine.translate(sources, search, advance) if sources else ()), []
    for proposal in proposals:
        each = [[proposal.ready]] if proposal.ready else [next(answers) for _ in proposal.parts]
        for parts in zip(*each, strict=False):
            text, score = proposal.finish(*(p.text for p in parts)), fmean(p.score for p in parts)
            total = sum(p.total for p in parts)
            faults = [*proposal.faults, *(Fault("engine", p.note, NOTED) for p in parts if p.note)]
            made.append(Candidate(proposal, text, score, total, score, faults))
    return made
