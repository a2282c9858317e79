"""Sees that a glossary's terms are used, and lets the sentence choose among a term's senses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..text.items import Item
from ..text.marks import Word, filled
from ..words.glossary import Mention
from ..words.lemmas import has_phrase
from .choosing import Adviser, Candidate, Case, Fault, Opinion, Proposal
from .engine import Engine, Search, Term

UNUSED, UNINFLECTED = 1000, 100  # nats
INFINITIVE = re.compile("(?:e[nr]|ir|re)$")


class Terms(Adviser):
    """Every draft is asked for with each term's first sense."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.language = engine, engine.languages[1]

    def propose(self, cases: Sequence[Case]) -> Iterator[Proposal]:
        for case in cases:
            for mention in case.mentions:
                for sense in mention.senses[1:]:
                    term = Term(mention.start, mention.end, sense[0])
                    yield Proposal(case, [case.source.with_term(term)])
            if unused := self._unused(case.best):
                yield _without_originals(case, unused)
                yield _as_items(case, unused)

    def weigh(self, candidates: Sequence[Candidate], search: Search) -> Iterable[Opinion]:
        """Candidates that were told different senses are compared as if none had been told."""
        open_ = [c for c in candidates if any(len(m.senses) > 1 for m in c.case.mentions)]
        untold = [replace(candidate.case.source, terms=()) for candidate in open_]
        scored = self.engine.score(untold, [candidate.text for candidate in open_]) if open_ else []
        scores = {c: c.per_unit(own.total, search) for c, own in zip(open_, scored, strict=True)}
        for candidate in candidates:
            faults = [
                Fault("term", f"the term {mention.senses[0][0].text} is not used", UNUSED)
                for mention in self._unused(candidate)
            ]
            yield Opinion(scores.get(candidate, candidate.score) - candidate.score, faults)

    def _unused(self, candidate: Candidate) -> list[Mention]:
        def used(word: Word) -> bool:
            text = candidate.case.source.plain(candidate.text)
            stem = "" if word.noun else INFINITIVE.sub("", word.text)  # "balance" has two lemmas
            inflected = len(stem) > 3 and re.search(rf"(?i)\b{re.escape(stem)}\w{{0,5}}\b", text)
            return bool(inflected) or has_phrase(text, word.text, self.language)

        mentions = candidate.case.mentions
        return [m for m in mentions if not any(used(w) for sense in m.senses for w in sense)]


def _without_originals(case: Case, mentions: Sequence[Mention]) -> Proposal:
    """While a verb or an adjective stays in the source, an engine may prefer its own word for it."""
    source = case.source
    for start, end, senses in mentions:
        source = source.with_term(Term(start, end, Word(senses[0][0].text)))
    return Proposal(case, [source])


def _as_items(case: Case, mentions: Sequence[Mention]) -> Proposal:
    """The last resort: the terms travel as items do, and so cannot be lost, nor inflected."""
    source = case.source
    items = [Item(m.start, m.end, "thing", m.senses[0][0].text) for m in mentions]
    part, written = source.with_items(items)
    fault = Fault("term", f"check the grammar around {', '.join(written.values())}", UNINFLECTED)
    return Proposal(case, [part], partial(filled, written=written), faults=[fault])
