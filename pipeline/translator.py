"""Raw sentences in, readable sentences out, with nothing but a model's folder."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import torch

from .config.types import PRECISIONS
from .decoding.constrained import SentenceSearch
from .decoding.judge import Judge
from .decoding.pictures import Images, Pictures, are_photos, each_photo
from .decoding.search import Translation
from .decoding.writer import Job, Writer
from .models.ensemble import load_models
from .models.stored import TrainedModel
from .ops import native
from .ops.precision import choose_device, computing_in, has_int16
from .support.errors import InputError, suggestion
from .support.progress import meter
from .text.characters import require_short, visible
from .text.markup import Line, Sentence, wrapped
from .text.plain import Plain

if TYPE_CHECKING:
    from .looking.looker import Change, Looker

AnyPath: TypeAlias = str | PathLike[str]


class Translator:
    """Can be pickled, and shared between threads."""

    def __init__(
        self,
        model: TrainedModel,
        device: torch.device,
        precision: str | None = None,
        look: Mapping[str, Any] | None = None,
    ) -> None:
        """`look` changes settings of params.yaml's section `look`.

        By default photos revise the translations of a model that does not itself take them.
        """
        self.look = {"enabled": not model.system.needs_image_at_test, **(look or {})}
        self._looker: Looker | None = None
        self._loading = threading.Lock()
        precision = precision or (
            "int16" if model.run.model.has_base and has_int16(device) else "fp32"
        )
        if precision not in PRECISIONS:
            raise InputError(
                f"unknown precision {precision!r}; {suggestion(precision, PRECISIONS)}"
            )
        self.model, self.device, self.precision = model, device, precision
        model.system.to(device)
        if device.type == "cpu":
            native.library()  # compiled now, and not by several threads at once
        self._pictures, self._writer = Pictures(model, device), Writer(model, device)
        self._judge = model.judge and Judge(model.judge, model.run.languages, device)
        self._fluent = model.run.model.has_base
        self._plain = Plain(model.run.languages, self._writer.stand_ins.count_pieces, self._fluent)

    @classmethod
    def load(
        cls,
        path: AnyPath | Sequence[AnyPath],
        device: str = "auto",
        precision: str | None = None,
        languages: tuple[str, str] = ("en", "de"),
        look: Mapping[str, Any] | None = None,
    ) -> Self:
        """A model's folder, or a list of them for an ensemble; or a base's name, for `languages`."""
        folders = [path] if isinstance(path, str | PathLike) else path
        return cls(
            load_models(list(map(Path, folders)), partial(_load_any, languages=languages)),
            choose_device(device),
            precision,
            look,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.device, self.precision, self.look)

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

        With `sample_seed`, z is drawn rather than its mean. With `carry`, the text is taken as
        people write it: sentence by sentence, and with its markup, numbers and names kept.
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
        carry = carry and self._writer.translates
        whole, photos = self._job(_lines(sentences, "the input"), images, first_line)
        lines = [self._parse(line, carry) for line in whole.sentences]
        owners = [row for row, line in enumerate(lines) for _ in line.sentences]
        parts = [sentence for line in lines for sentence in line.sentences]
        job = whole.of(owners, [self._plain(part.text) if carry else part.text for part in parts])
        search, left = self._search(max(beam, n), length_penalty, sample_seed), Counter(owners)
        shown = nullcontext(advance) if advance else meter("translating", len(lines))
        with shown as advance, computing_in(self.precision, self.device):

            def done(row: int) -> None:
                left[owners[row]] -= 1
                advance(not left[owners[row]])

            found = self._writer.search(job, search, carry, done)
            advance(len(lines) - len(left))
            if self._judge:
                found = self._judge.rerank(job.sentences, found)
            if carry:
                self._writer.mend(job, search, found)
            drafts = [[one.text for one in each] for each in found]
            seen = [photos[row] for row in owners] if photos else []
            for row, change in self._revise(job, search, drafts, seen, carry).items():
                (ids,) = self.model.encode_targets([self._writer.target(change.translation)])
                score = change.log_probability / len(ids) ** length_penalty
                others = (one for one in found[row] if one.text != change.translation)
                found[row] = [Translation(change.translation, score), *others]
                if explain:
                    explain(owners[row] + first_line, change)
            ends = pairwise(accumulate((len(line.sentences) for line in lines), initial=0))
            return [
                self._assemble(line, job.of(range(start, end)), found[start:end], n)
                for line, (start, end) in zip(lines, ends, strict=True)
            ]

    def revise(
        self, sentences: Iterable[str], drafts: list[list[str]], images: Images, beam: int = 5
    ) -> dict[int, "Change"]:
        """What the photos change, by row, in translations that were made already, best first."""
        job, photos = self._job(_lines(sentences, "the input"), images)
        with computing_in(self.precision, self.device):
            return self._revise(job, self._search(beam), drafts, photos, carry=False)

    def score(
        self,
        sentences: Iterable[str],
        translations: Iterable[str],
        images: Images = None,
        *,
        carry: bool = True,
    ) -> list[float]:
        """The natural logarithm of each translation's probability, given its sentence."""
        return [total for total, _ in self._totals(sentences, translations, images, carry)]

    def perplexity(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Of each translation, for each of its tokens and its end. Nothing is carried over."""
        scored = self._totals(sentences, translations, images, carry=False)
        return [_perplexity(*total) for total in scored]

    def preference(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Higher for the translation that would be chosen.

        Where photos revise translations, this is what decides there. Otherwise it is minus the
        perplexity, which CoMMuTE compares.
        """
        lines, given = _paired(sentences, translations)
        job, photos = self._job(lines, images)
        with computing_in(self.precision, self.device):
            totals = self._writer.totals(job, given, carry=False)
        if not photos:
            return [-_perplexity(*total) for total in totals]
        bonuses = self.looker().bonus(given, self.looker().see(photos))
        return [total + bonus for (total, _), bonus in zip(totals, bonuses, strict=True)]

    @property
    def sees_photos(self) -> bool:
        return self.look["enabled"] or self.model.system.needs_image_at_test

    def looker(self) -> "Looker":
        """Loaded when the first photo comes."""
        from .looking.looker import Looker

        with self._loading:
            self._looker = self._looker or Looker(self.look, self.model.run.languages, self.device)
        return self._looker

    def _job(self, lines: list[str], images: Images, first: int = 1) -> tuple[Job, list[Any]]:
        """Also the photos for the search, if it has any to look at."""
        photos = []
        if self.look["enabled"] and are_photos(images, self.model.features):
            photos = each_photo(images, len(lines))
            images = photos if self.model.system.needs_image_at_test else None
        job = Job(lines, self._pictures(images, len(lines)), np.arange(len(lines)) + first)
        return job, photos * any(photo is not None for photo in photos)

    def _parse(self, line: str, carry: bool) -> Line:
        if not carry:
            return Line((Sentence(line),))
        return Line.parse(line, self.model.run.source, quotes=not self._fluent)

    def _search(self, beam: int, penalty: float = 1.0, seed: int | None = None) -> SentenceSearch:
        return SentenceSearch(self.model.system, beam, penalty, seed, self._writer.stand_ins.digits)

    def _revise(
        self,
        job: Job,
        search: SentenceSearch,
        drafts: list[list[str]],
        photos: list[Any],
        carry: bool,
    ) -> dict[int, "Change"]:
        def again(rows: list[int], sources: list[str]) -> list[str]:
            found = self._writer.search(some := job.of(rows, sources), search, carry)
            if carry:
                self._writer.mend(some, search, found)
            return [each[0].text for each in found]

        def score(rows: list[int], texts: list[str]) -> list[float]:
            return [total for total, _ in self._writer.totals(job.of(rows), texts, carry=False)]

        if not photos:
            return {}
        looker = self.looker()
        return looker.revise(job.sentences, drafts, looker.see(photos), again, score)

    def _assemble(
        self, line: Line, job: Job, found: list[list[Translation]], n: int
    ) -> list[Translation]:
        """The line's k-th translation is made of each sentence's k-th, or else its last."""

        def dressed(row: int, text: str) -> str:
            def scores(sources: list[str], words: list[str]) -> np.ndarray:
                some = job.of([row] * len(sources), list(map(self._plain, sources)))
                return self._writer.word_scores(some, words)

            return wrapped(line.sentences[row], text, scores, line.escape)

        translations = []
        for k in range(min(n, max(map(len, found), default=1))):
            chosen = [each[min(k, len(each) - 1)] for each in found]
            text = line.joined([dressed(row, one.text) for row, one in enumerate(chosen)])
            translations.append(Translation(text, fmean([one.score for one in chosen] or [0.0])))
        return translations

    def _totals(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images, carry: bool
    ) -> list[tuple[float, int]]:
        lines, given = _paired(sentences, translations)
        job = Job(lines, self._pictures(images, len(lines)), np.arange(len(lines)))
        with computing_in(self.precision, self.device):
            return self._writer.totals(job, given, carry)


def _load_any(path: Path, languages: tuple[str, str]) -> TrainedModel:
    """A base is a folder that transformers wrote, or OWNER/NAME where there is no such owner."""
    written = (path / "config.json").is_file() and not (path / "model.json").exists()
    if not (written or (len(path.parts) == 2 and not Path(path.parts[0]).exists())):
        return TrainedModel.load(path)
    from .planning.untrained import untrained

    return untrained(str(path), languages)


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
