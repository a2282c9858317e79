"""Raw sentences in, readable sentences out, with nothing but a model's folder."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch

from .config.registry import DESCRIBERS
from .config.schema import Look
from .config.types import PRECISIONS
from .data.pairs import Pairs
from .decoding.pictures import Images, Pictures, Seen, are_photos, each_photo
from .decoding.search import rescore
from .decoding.sentences import SentenceSearch
from .decoding.stand_ins import StandIns
from .models.ensemble import load_models
from .models.folder import TrainedModel
from .ops import native
from .ops.precision import choose_device, computing_in
from .support.errors import InputError, suggestion
from .support.progress import meter
from .text.characters import visible
from .text.limits import require_short
from .text.swaps import Source

if TYPE_CHECKING:
    from .looking.search import Change, Looker

AnyPath: TypeAlias = str | PathLike[str]


class Translation(NamedTuple):
    text: str
    score: float  # log-probability / length ** length_penalty


class Translator:
    """Can be pickled, and shared between threads."""

    def __init__(
        self,
        model: TrainedModel,
        device: torch.device,
        precision: str | None = None,
        look: Look | None = None,
    ) -> None:
        """`look` says whether and how photos revise translations.

        By default they do for a model that does not itself take them.
        """
        self.look = look or Look(enabled=not model.system.needs_image_at_test)
        self._looker: Looker | None = None
        self._loading = threading.Lock()
        precision = precision or ("auto" if model.run.model.has_base else "fp32")
        if precision not in PRECISIONS:
            raise InputError(
                f"unknown precision {precision!r}; {suggestion(precision, PRECISIONS)}"
            )
        self.model, self.device, self.precision = model, device, precision
        model.system.to(device)
        if device.type == "cpu":
            native.library()  # compiled now, and not by several threads at once
        self._source, self._target = map(model.tokenizer.normaliser, model.run.languages)
        self._pictures, self._stand_ins = Pictures(model, device), StandIns(model, device)
        self._translates = model.run.system not in DESCRIBERS

    @classmethod
    def load(
        cls,
        path: AnyPath | Sequence[AnyPath],
        device: str = "auto",
        precision: str | None = None,
        languages: tuple[str, str] = ("en", "de"),
        look: Look | None = None,
    ) -> Self:
        """A model's folder, or a list of them for an ensemble; or a base's name, for `languages`."""
        folders = [path] if isinstance(path, str | PathLike) else path
        return cls(
            load_models(list(map(Path, folders)), languages), choose_device(device), precision, look
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (
            replace(self.model),
            self.device,
            self.precision,
            self.look,
        )  # no caches

    def translate(
        self,
        sentences: Iterable[str],
        images: Images = None,
        *,
        beam: int = 5,
        length_penalty: float = 1.0,
        sample_seed: int | None = None,
        carry: bool = True,
    ) -> list[str]:
        """One translation for each sentence.

        With `sample_seed`, z is drawn rather than its mean. With `carry`, numbers, addresses,
        names and emoji come out as they were typed.
        """
        found = self.nbest(
            sentences,
            images,
            n=1,
            beam=beam,
            length_penalty=length_penalty,
            sample_seed=sample_seed,
            carry=carry,
        )
        return [translations[0].text for translations in found]

    def nbest(
        self,
        sentences: Iterable[str],
        images: Images = None,
        *,
        n: int = 5,
        beam: int = 5,
        length_penalty: float = 1.0,
        sample_seed: int | None = None,
        carry: bool = True,
        first_line: int = 1,
        advance: Callable[[int], None] | None = None,
        explain: Callable[[int, "Change"], None] | None = None,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each sentence, best first. An empty sentence has one, empty.

        For input that comes in parts, `first_line` numbers the sentences, which decides their z,
        and `advance` is told of finished ones in place of a progress bar. `explain` is given the
        number of each line that a photo changed, and the change.
        """
        system = self.model.system
        if not (1 <= n <= 100 and 1 <= beam <= 100):
            raise InputError("the beam and the number of translations must be from 1 to 100")
        if sample_seed is not None and not any(member.has_z for member in system.members):
            raise InputError(f"{self.model.run.system} has no z to sample")
        lines = _lines(sentences, "the input")
        photos, features = self._images(images, len(lines))
        search = SentenceSearch(
            system, max(beam, n), length_penalty, sample_seed, self._stand_ins.digits
        )
        numbers = np.arange(len(lines)) + first_line
        if not photos:
            return self._search(search, lines, features, numbers, n, carry, advance)
        found = self._search(search, lines, features, numbers, max(beam, n), carry, advance)
        drafts = [[one.text for one in each] for each in found]
        for row, change in self._revise(search, lines, drafts, photos, features, carry).items():
            (ids,) = self.model.encode_targets([self._target(change.translation)])
            chosen = Translation(
                change.translation, change.log_probability / len(ids) ** length_penalty
            )
            found[row] = [chosen, *(one for one in found[row] if one.text != chosen.text)]
            if explain:
                explain(row + first_line, change)
        return [each[:n] for each in found]

    def revise(
        self, sentences: Iterable[str], drafts: list[list[str]], images: Images, beam: int = 5
    ) -> dict[int, "Change"]:
        """What the photos change, by row, in translations that were made already, best first."""
        lines = _lines(sentences, "the input")
        photos, features = self._images(images, len(lines))
        search = SentenceSearch(self.model.system, beam, 1.0, None, self._stand_ins.digits)
        return self._revise(search, lines, drafts, photos, features, False) if photos else {}

    def _revise(
        self,
        search: SentenceSearch,
        lines: list[str],
        drafts: list[list[str]],
        photos: list[Any],
        features: Seen,
        carry: bool,
    ) -> dict[int, "Change"]:
        def again(rows: list[int], sources: list[str]) -> list[str]:
            some = _of_rows(features, rows), np.array(rows, np.int64)
            return [one.text for (one,) in self._search(search, sources, *some, 1, carry, _quietly)]

        def score(rows: list[int], texts: list[str]) -> list[float]:
            totals = self._totals([lines[row] for row in rows], texts, _of_rows(features, rows))
            return [total for total, _ in totals]

        looker = self.looker()
        return looker.revise(lines, drafts, looker.see(photos), again, score)

    @property
    def sees_photos(self) -> bool:
        return self.look.enabled or self.model.system.needs_image_at_test

    def looker(self) -> "Looker":
        """Loaded when the first photo comes."""
        from .looking.search import Looker

        with self._loading:
            self._looker = self._looker or Looker(self.look, self.model.run.languages, self.device)
        return self._looker

    def _images(self, images: Images, count: int) -> tuple[list[Any], Seen]:
        """The photos for the search, if it has any to look at, and the features for the model."""
        if not (self.look.enabled and are_photos(images, self.model.features)):
            return [], self._pictures(images, count)
        photos, takes = each_photo(images, count), self.model.system.needs_image_at_test
        some = any(photo is not None for photo in photos)
        return photos * some, self._pictures(photos if takes else None, count)

    def _search(
        self,
        search: SentenceSearch,
        lines: list[str],
        features: Seen,
        numbers: np.ndarray,
        n: int,
        carry: bool,
        advance: Callable[[int], None] | None,
    ) -> list[list[Translation]]:
        stand_ins, (matrix, image_rows, grid) = self._stand_ins, features
        tries = [(i, source) for i, line in enumerate(lines) for source in self._ways(line, carry)]
        owners, left = np.array([i for i, _ in tries], np.int64), Counter(i for i, _ in tries)
        encoded = self.model.encode_sources(self._source(source.text) for _, source in tries)
        pairs = Pairs(encoded, None, self.device, matrix, image_rows[owners], grid)
        required = [stand_ins.required(source) for _, source in tries]

        found: list[list[Translation]] = [[] for _ in lines]
        shown = nullcontext(advance) if advance else meter("translating", len(lines))
        with shown as advance, computing_in(self.precision, self.device):
            for row, hypotheses in search(pairs, numbers[owners], required):
                i, source = tries[row]
                found[i] += (
                    Translation(stand_ins.restore(source, ids), score)
                    for ids, score in hypotheses[:n]
                )
                left[i] -= 1
                advance(not left[i])
            advance(len(lines) - len(left))
        return [_best(each, n) or [Translation(lines[i], 0.0)] for i, each in enumerate(found)]

    def score(
        self,
        sentences: Iterable[str],
        translations: Iterable[str],
        images: Images = None,
        *,
        carry: bool = True,
    ) -> list[float]:
        """The natural logarithm of each translation's probability, given its sentence."""
        return [total for total, _ in self._rescore(sentences, translations, images, carry)]

    def perplexity(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Of each translation, for each of its tokens and its end. Nothing is carried over."""
        scored = self._rescore(sentences, translations, images, carry=False)
        return [_perplexity(*total) for total in scored]

    def preference(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Higher for the translation that would be chosen.

        Where photos revise translations, this is what decides there. Otherwise it is minus the
        perplexity, which CoMMuTE compares.
        """
        lines, given = _paired(sentences, translations)
        photos, features = self._images(images, len(lines))
        totals = self._totals(lines, given, features)
        if not photos:
            return [-_perplexity(*total) for total in totals]
        bonuses = self.looker().bonus(given, self.looker().see(photos))
        return [total + bonus for (total, _), bonus in zip(totals, bonuses, strict=True)]

    def _ways(self, line: str, carry: bool) -> list[Source]:
        """To show the model a line. There is none if it has no word to translate."""
        if not (carry and self._translates):
            return [Source(line)] if line or self.model.run.system == "mlm" else []
        ways = self._stand_ins.hide(line)
        return ways if ways[0].has_words() else []

    def _rescore(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images, carry: bool
    ) -> list[tuple[float, int]]:
        lines, given = _paired(sentences, translations)
        return self._totals(lines, given, self._pictures(images, len(lines)), carry)

    def _totals(
        self, lines: list[str], given: list[str], features: Seen, carry: bool = False
    ) -> list[tuple[float, int]]:
        """Log-probabilities and lengths. Equal pairs are scored once, so that they tie exactly."""
        matrix, image_rows, grid = features

        def encode(source: Source, translation: str, image: int) -> tuple[Any, ...]:
            (ids,) = self.model.encode_sources([self._source(source.text)])
            (target,) = self.model.encode_targets([self._target(source.hidden_in(translation))])
            return tuple(ids), tuple(target), image

        hide = self._stand_ins.hide if carry and self._translates else lambda x, _: [Source(x)]
        tries = [
            [encode(source, translation, image) for source in hide(line, translation)]
            for line, translation, image in zip(lines, given, image_rows.tolist(), strict=True)
        ]
        cases = list(dict.fromkeys(case for each in tries for case in each))
        sources, targets, rows = ([case[i] for case in cases] for i in range(3))
        pairs = Pairs(sources, targets, self.device, matrix, np.array(rows, np.int64), grid)
        with computing_in(self.precision, self.device):
            totals = dict(zip(cases, rescore(self.model.system, pairs), strict=True))
        return [max((totals[case], len(case[1])) for case in each) for each in tries]


def _quietly(done: int) -> None:
    pass


def _of_rows(features: Seen, rows: list[int]) -> Seen:
    return features[0], features[1][rows], features[2]


def _perplexity(total: float, length: int) -> float:
    return math.exp(min(-total / length, 700))


def _paired(sentences: Iterable[str], translations: Iterable[str]) -> tuple[list[str], list[str]]:
    lines, given = _lines(sentences, "the input"), _lines(translations, "the translations")
    if len(lines) != len(given):
        raise InputError(f"there are {len(lines)} sentences, but {len(given)} translations")
    return lines, given


def _lines(sentences: Iterable[str], name: str) -> list[str]:
    if isinstance(sentences, str):
        raise InputError("give a list of sentences, not one string")
    lines = list(sentences)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(f"{name}, line {number}: is {type(line).__name__}, not text")
    require_short(lines, name)
    return list(map(visible, lines))


def _best(translations: list[Translation], n: int) -> list[Translation]:
    """Those that read alike count once, and an empty one not at all."""
    distinct: dict[str, Translation] = {}
    for translation in sorted(translations, key=lambda translation: -translation.score):
        distinct.setdefault(translation.text, translation)
    return [translation for text, translation in distinct.items() if text][:n]
