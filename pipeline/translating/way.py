"""Request → prepare → engine → candidates → one choice → restore → Result."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

from ..support.errors import InputError
from ..text.characters import MAX_CHARACTERS, MAX_WORDS, is_short, visible
from ..text.items import alone
from ..text.marks import TAG, filled
from ..text.markup import Line, Sentence
from ..words.glossary import Glossary
from ..words.lemmas import lemma
from .aligning import with_tags
from .choosing import Adviser, Candidate, Case, choose
from .engine import Engine, Photo, Search, Source, Term
from .records import Request, Result, Translation

SLACK = 4  # a request may be so many times as long as a line, if it is taken apart
PLURAL_FORMS = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,")  # ICU's
ABBREVIATION = re.compile(r"(?:\b[^\W\d]|\. ?\w{1,3}|\betc|\busw|\.)\.$")  # at the end


@dataclass(frozen=True)
class Way:
    """Without `carry`, each request is one raw sentence. With no advisers too, this is the plain search."""

    engine: Engine
    advisers: Sequence[Adviser] = ()
    glossary: Glossary | None = None
    carry: bool = True

    def answer(
        self, requests: Sequence[Request], search: Search, advance: Callable[[int], None]
    ) -> list[Result]:
        """A request's photo is a `Photo`. `advance` counts the requests that are drafted."""
        prepared = list(map(self._prepared, requests))
        cases = [case for each in prepared if not isinstance(each, Result) for case in each[1]]
        done = 0

        def count(sentences: int) -> None:
            nonlocal done
            before, done = done, done + sentences
            advance(done * len(requests) // len(cases) - before * len(requests) // len(cases))

        ranked = choose(cases, self.engine, self.advisers, search, count)
        advance(0 if cases else len(requests))
        if self.carry:
            self._dress([candidate for each in ranked for candidate in each])
        rest = iter(ranked)
        return [
            each
            if isinstance(each, Result)
            else _result(each[0], [*islice(rest, len(each[1]))], search)
            for each in prepared
        ]

    def paired(self, text: str, translation: str, photo: Photo | None) -> tuple[Source, str]:
        """For scoring: what the translation repeats is hidden on both sides, as in translating."""
        if not self.carry:
            return Source(visible(text), photo=photo, raw=True), visible(translation)
        sentence, translation = (
            Sentence.of(visible(text), self.engine.languages),
            visible(translation),
        )
        lacked: dict[str, str] = {}
        for each, written in sentence.written.items():
            translation, found = alone(written).subn(each, translation, count=1)
            lacked |= {} if found else {each: written}
        shared = {each: sentence.written[each] for each in sentence.written.keys() - lacked.keys()}
        return Source(filled(sentence.text, lacked), shared, photo=photo), translation

    def _prepared(self, request: Request) -> tuple[Line, list[Case]] | Result:
        text, languages = request.text, self.engine.languages
        if not isinstance(text, str):
            return Result(error=f"is {type(text).__name__}, not text")
        if not is_short(text, slack := SLACK if self.carry else 1):
            return Result(
                error=f"over the limit of {slack * MAX_WORDS} words or {slack * MAX_CHARACTERS} characters"
            )
        if request.languages and tuple(request.languages) != languages:
            asked, own = (" to ".join(map(str, each)) for each in (request.languages, languages))
            return Result(error=f"this model translates {own}, not {asked}")
        if self.carry and PLURAL_FORMS.search(text):
            return Result(text, notes=("left as it is: it has a message's plural or select forms",))
        try:
            glossary = (self.glossary or Glossary(languages)).extended(request.terms)
        except InputError as error:
            return Result(error=str(error))
        if self.carry:
            lines = re.sub(r"[^\r\n]+", lambda found: visible(found[0]), text)
            line = Line.parse(lines, languages, quotes=not self.engine.fluent)
        else:
            line = Line((Sentence(visible(text), {}),))
        cases = []
        for sentence in line.sentences:
            mentions = glossary.find(sentence.text)
            terms = tuple(Term(each.start, each.end, each.senses[0][0]) for each in mentions)
            source = Source(*sentence[:2], terms, (), request.photo, request.number, not self.carry)
            cases.append(Case(source, mentions, sentence.continues))
        return line, cases

    def _dress(self, candidates: list[Candidate]) -> None:
        """Each begins and ends as its source does, and has all its tags."""
        sources = [replace(candidate.case.source, terms=()) for candidate in candidates]
        texts = [
            like_source(
                candidate.text, source.text, self.engine.languages[1], candidate.case.continues
            )
            for candidate, source in zip(candidates, sources, strict=True)
        ]
        for candidate, text in zip(candidates, with_tags(self.engine, sources, texts), strict=True):
            candidate.text = text


def like_source(translation: str, source: str, language: str, continues: bool) -> str:
    """A fragment gains no full stop, and a clause that `continues` a sentence no capital."""
    bare = TAG.sub("", source)
    if bare.rstrip("\"'”)")[-1:] not in ".!?…" and not ABBREVIATION.search(translation):
        translation = re.sub(rf"\.(?={TAG.pattern}*$)", "", translation)
    first = re.match(r"\w+", translation)
    if continues and first and first[0].istitle() and first[0] not in source:
        small = first[0].lower()
        if lemma(first[0], language).islower() or lemma(small, language).islower():
            return small + translation[len(small) :]
    return translation


def _result(line: Line, ranked: list[list[Candidate]], search: Search) -> Result:
    """The line's k-th translation is made of each sentence's k-th, or else its last."""
    translations: dict[str, float] = {}
    for k in range(min(search.n, max(map(len, ranked), default=1))):
        chosen = [each[min(k, len(each) - 1)] for each in ranked]
        text = line.joined([candidate.text for candidate in chosen])
        translations.setdefault(text, fmean([candidate.score for candidate in chosen] or [0.0]))
    best, *others = (Translation(*each) for each in translations.items())
    notes = (fault.note for winner, *_ in ranked for fault in winner.faults if fault.note)
    choices = (
        c for winner, *_ in ranked for c in (*(winner.proposal.choices or ()), *winner.case.choices)
    )
    return Result(*best, tuple(others), tuple(choices), tuple(dict.fromkeys(notes)))
