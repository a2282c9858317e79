"""A stored model, a base or an ensemble as an engine."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from ..config.registry import DESCRIBERS
from ..data.pairs import Pairs
from ..decoding.constrained import Demands
from ..decoding.search import searching, token_scores
from ..models.stored import TrainedModel
from ..ops.precision import computing_in
from ..text.items import alone
from ..text.marks import TERM_START, filled
from ..text.vocabulary import BYTES, EOS, UNK
from ..translating.engine import Draft, Scored, Search, Source
from .letters import UNKNOWN, Letters
from .names import Finder
from .pictures import features_of
from .plain import Plain
from .showing import Showing, Taught, with_terms
from .stand_ins import StandIns


class StoredEngine:
    """Raw sources get the plain search, and nothing else but the letters that a base lacks."""

    def __init__(
        self, model: TrainedModel, device: torch.device, precision: str, batch_size: int = 0
    ) -> None:
        self.model, self.device, self.precision = model, device, precision
        large = model.run.model.has_base and device.type == "cpu"  # more would only take memory
        self.languages, self.batch_size = model.run.languages, batch_size or (100 if large else 200)
        self.fluent, self.unsure = model.run.model.has_base, model.unsure
        self.knows_terms = TERM_START in model.vocabulary.ids
        self.name, self.beam, self.scores = model.run.system, 5, True
        self.takes_photos = model.system.needs_image_at_test
        self.describes = model.run.system in DESCRIBERS
        self.normalisers = list(map(model.tokenizer.normaliser, self.languages))
        self.plain = Plain(self.languages[0], self._count_pieces, self.fluent)
        model.system.to(device)

    def translate(
        self,
        sources: Sequence[Source],
        search: Search,
        advance: Callable[[int], None] = lambda done: None,
    ) -> list[list[Draft]]:
        """Where no hypothesis has all of a sentence's items, a second search is made to write them."""
        found: list[list[Draft]] = [[] for _ in sources]
        rows = [
            i for i, source in enumerate(sources) if source.text or self.model.run.system == "mlm"
        ]
        with computing_in(self.precision, self.device):
            for forced in (False, True):
                ways = [(i, *way) for i in rows for way in self._ways(sources[i], forced)]
                left = Counter(i for i, _, _ in ways)
                for row, translations in self._search([way for _, way, _ in ways], search, forced):
                    i, _, written = ways[row]
                    found[i] += (
                        each._replace(text=filled(each.text, written)) for each in translations
                    )
                    left[i] -= 1
                    advance(bool(found[i]) and not left[i])
                rows = [i for i in rows if not found[i]]
        advance(sum(not each for each in found))
        return [
            _distinct(each)[: search.n] or [Draft(with_terms(source), 0.0, 0.0)]
            for source, each in zip(sources, found, strict=True)
        ]

    def score(self, sources: Sequence[Source], translations: Sequence[str]) -> list[Scored]:
        """The best over the ways to show a source. Equal pairs are scored once, and so tie exactly."""
        with computing_in(self.precision, self.device):
            tries = list(map(self._pairs_to_score, sources, translations))
            cases = list(dict.fromkeys(case for each in tries for case in each))
            texts = [" ".join(words) for _, words, _ in cases]
            targets = self.model.encode_targets(map(self.normalisers[1], texts))
            pairs = self._pairs(
                [text for text, _, _ in cases], targets, [photo for *_, photo in cases]
            )
            scores = dict(zip(cases, token_scores(self.model.system, pairs), strict=True))
        best = [max(each, key=lambda case: scores[case].sum()) for each in tries]
        return [self._by_word(scores[case], case[1]) for case in best]

    def encode(self, text: str) -> list[int]:
        return self.model.encode_sources([self.normalisers[0](text)])[0]

    def readable(self, normalised: str) -> str:
        return self.model.readable([normalised])[0]

    def _ways(
        self, source: Source, forced: bool, translation: str | None = None
    ) -> list[tuple[Showing, dict[str, str]]]:
        """Each with what it hides besides the source's own items; of a translation, only what it has."""
        if source.raw:
            return [(Showing(source, with_terms(source)), {})]
        source = replace(source, text=self.plain.lowered(source.text))
        # A search that must write stand-ins may write no other digit.
        digits = not self.knows_terms and (forced or bool(source.wanted))
        find = replace(self._finder, numbers=self._finder.numbers or digits)
        items = [
            item
            for item in find(source.text)
            if not any(term.start < item.end and item.start < term.end for term in source.terms)
            and (translation is None or alone(item.written).search(translation))
        ]
        source, written = source.with_items(items)
        if translation is None and not any(map(str.isalpha, source.text)):
            return []
        wanted = [i for word in source.wanted for i in self._spellings(word)]
        return [
            (replace(way, text=self.plain.in_full(way.text), required=required), written)
            for way in self._reader.ways(source, forced)
            for required in [[*way.required, *filter(None, [wanted])]]
        ]

    def _search(
        self, ways: Sequence[Showing], search: Search, forced: bool
    ) -> Iterator[tuple[int, list[Draft]]]:
        if not ways:
            return
        model, sources = self.model, [way.source for way in ways]
        required = [list(way.required) for way in ways]
        demands = Demands(
            required,
            self._reader.barred if any(required) else (),
            None if search.seed is None else [(search.seed, each.number) for each in sources],
            unknown=self.fluent and not forced,
        )
        pairs = self._pairs([way.text for way in ways], None, [each.photo for each in sources])
        settings = search.beam, search.length_penalty, self.batch_size, demands, search.margin
        for row, hypotheses in searching(model.system, pairs, *settings):
            way, found = ways[row], list[Draft]()
            for ids, score in hypotheses:
                tokens = [
                    UNKNOWN if i == UNK else model.vocabulary.tokens[i] for i in ids if i != EOS
                ]
                text: str | None = self.readable(
                    model.tokenizer.join(" ".join(way.pieces(ids, tokens)))
                )
                if text and self.fluent:
                    text = self._letters(text, way.text)
                if text and (text := way.read(text)) and text not in (one.text for one in found):
                    found.append(Draft(text, score, score * len(ids) ** search.length_penalty))
                if len(found) == search.n:
                    break
            yield row, found

    def _pairs_to_score(self, source: Source, translation: str) -> list[tuple]:
        cases = []
        for way, written in self._ways(source, False, translation) or self._ways(
            source, True, translation
        ):
            words = translation
            for each, typed in written.items():  # each word stays one, though it may become empty
                words = alone(typed).sub(each + "\0" * typed.count(" "), words, count=1)
            shown = (way.target(word) for word in words.replace("\0", " \0").split())
            cases.append((way.text, tuple(word.replace("\0", "") for word in shown), source.photo))
        return cases

    def _by_word(self, scores: np.ndarray, words: Sequence[str]) -> Scored:
        def by_word() -> list[float]:
            targets = self.model.encode_targets(map(self.normalisers[1], words))
            spans = pairwise(accumulate((len(ids) - 1 for ids in targets), initial=0))
            return [float(scores[:-1][a:b].sum()) for a, b in spans]

        return Scored(float(scores.sum()), len(scores), _WhenRead(by_word))

    def _pairs(self, texts: list[str], targets: list[list[int]] | None, photos: list) -> Pairs:
        seen = features_of(photos, self.model.features)
        return Pairs(list(map(self.encode, texts)), targets, self.device, *seen)

    @cached_property
    def _reader(self) -> Taught | StandIns:
        if self.knows_terms:
            return Taught(self.model.vocabulary.ids, self.languages[1])

        def copying(lines: list[str]) -> list[float]:
            return [each.total for each in self.score([Source(x, raw=True) for x in lines], lines)]

        return StandIns(self.model, lambda word: self._spellings(word, read=True), copying)

    @cached_property
    def _finder(self) -> Finder:
        spelt = "".join(set(self.model.vocabulary.tokens[EOS + 1 :]) - set(BYTES))
        cased = spelt if self.fluent else spelt.lower() + spelt.upper()

        def fewest(word: str) -> int:
            return min(map(self._count_pieces, {word, word.lower()}))

        find = Finder(self.languages[0], frozenset(f"{cased} .'’"), fewest)
        if not self.fluent:
            return find
        return replace(find, names=False, numbers=False, shaky=frozenset(self._letters.lacked))

    @cached_property
    def _letters(self) -> Letters:
        return Letters(self.model.tokenizer.vocabulary([], []).ids, self.languages[1])

    def _spellings(self, word: str, read: bool = False) -> list[int]:
        """The word's own id and, for a number, its id before a hyphen or after no space.

        With `read`, there is none unless the model also reads the word as one of them.
        """
        vocabulary, forms = self.model.vocabulary, self.model.tokenizer.spellings(word)
        ids = [
            i
            for form in forms
            if (i := vocabulary.ids.get(form, vocabulary.outputs)) < vocabulary.outputs
        ]
        return ids if not read or self._ids(word)[-1] in ids else []

    def _count_pieces(self, word: str) -> int:
        return len(word) + 1 if UNK in (ids := self._ids(word)) else len(ids) or 1

    def _ids(self, text: str) -> list[int]:
        return self.model.vocabulary.lookup(self.model.segmenters[0](self.normalisers[0](text)))


class _WhenRead(Sequence[float]):
    """Few callers look at single words, and finding their pieces takes a tokeniser's pass for each."""

    def __init__(self, make: Callable[[], list[float]]) -> None:
        self.values = cache(make)

    def __len__(self) -> int:
        return len(self.values())

    def __getitem__(self, index: Any) -> Any:
        return self.values()[index]


def _distinct(drafts: list[Draft]) -> list[Draft]:
    """Best first. Those that read alike count once."""
    distinct: dict[str, Draft] = {}
    for draft in sorted(drafts, key=lambda draft: -draft.score):
        distinct.setdefault(draft.text, draft)
    return list(distinct.values())
