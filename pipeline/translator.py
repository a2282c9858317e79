"""The Python API: an engine, its advisers, and thin views of the one way to translate."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self, TypeAlias

import torch

from .config.params import defaults, validated
from .config.registry import DESCRIBERS
from .config.schema import Look
from .config.types import NO_PATH, PRECISIONS
from .engines.chat import ChatEngine
from .engines.loading import load
from .engines.pictures import Images, Pictures, as_photos
from .engines.stored import StoredEngine
from .models.stored import TrainedModel
from .ops import native
from .ops.precision import choose_device, has_int8
from .sensing.adviser import Senses
from .sensing.doubts import Doubter
from .sensing.looking import Looker
from .sensing.posterior import Weights
from .support.errors import InputError, suggestion
from .support.progress import meter
from .text.characters import require_short
from .translating.checks import Checks
from .translating.choosing import Adviser
from .translating.engine import Engine, Photo, Scored, Search
from .translating.judge import Judge
from .translating.records import Request, Result, Translation
from .translating.terms import Terms
from .translating.way import Way
from .vision.photos import BadPhotos, open_photo
from .words.glossary import Glossary
from .words.grammar import grammar_of
from .words.senses import lexicon_of

AnyPath: TypeAlias = str | PathLike[str]
CPU = torch.device("cpu")
MARGIN = 1.5  # nats under the best at which the search in int8 gives a hypothesis up


class Translator:
    """Can be pickled, and shared between threads."""

    def __init__(
        self,
        model: TrainedModel | Engine,
        device: torch.device = CPU,
        precision: str | None = None,
        look: Mapping[str, Any] | None = None,
        engine: Callable[[TrainedModel, torch.device, str], StoredEngine] = StoredEngine,
    ) -> None:
        """A stored model is run by `engine` in `precision`. Any other engine comes ready made.

        `look` changes settings of params.yaml's section `look`. By default photos revise the
        translations of a model that does not itself take them.
        """
        self.model: TrainedModel | None = None
        self.engine: Engine
        self.device, self.precision, self._judges = device, precision, list[Judge]()
        self._asked = precision
        if isinstance(model, TrainedModel):
            self.precision = precision = _precision(model, device, precision)
            if device.type == "cpu":
                native.library()  # compiled now, and not by several threads at once
            self.model, self.engine = model, engine(model, device, precision)
            if model.judge:
                self._judges.append(_judge(model.judge, self.languages, device, precision))
        else:
            self.engine = model
        self._describes = bool(self.model and self.model.run.system in DESCRIBERS)
        self._is_taught = bool(self.model) and self.engine.knows_terms
        origin = self.model.features if self.model and self.engine.takes_photos else None
        self.pictures = Pictures(self.engine.name, origin, device)
        own = {"enabled": not self.engine.takes_photos}
        given = {key: str(v) if isinstance(v, PathLike) else v for key, v in (look or {}).items()}
        self.look = validated(Look, defaults()["look"] | own | given, "settings", "look")
        self.glossary = Glossary(self.languages, self.look.dictionary)
        if self.look.glossary != NO_PATH:
            self.glossary = self.glossary.read(Path(self.look.glossary))
            if not self.engine.knows_terms:
                _note(
                    "this model was not taught terms, so it cannot promise to use or inflect them"
                )
        if self.languages != ("en", "de") and self.look.dictionary not in ("auto", "none"):
            raise InputError("look.dictionary serves English to German only; use look.glossary")

    @classmethod
    def load(
        cls,
        path: AnyPath | Sequence[AnyPath],
        device: str = "auto",
        precision: str | None = None,
        languages: tuple[str, str] | None = None,
        look: Mapping[str, Any] | None = None,
        **chat: Any,
    ) -> Self:
        """A model's folder, or a list of them for an ensemble; or a base or a chat model, for `languages`.

        `chat` changes settings of params.yaml's section `chat`, such as `endpoint` and `prompt`.
        """
        names = [fspath(each) for each in ([path] if isinstance(path, str | PathLike) else path)]
        chosen = choose_device(device)
        return cls(load(names, languages, chosen, precision, chat), chosen, precision, look)

    def __reduce__(self) -> tuple[Any, ...]:
        model = self.model or self.engine
        return type(self), (model, self.device, self._asked, self.look.model_dump())

    @property
    def languages(self) -> tuple[str, str]:
        return self.engine.languages

    @property
    def sees_photos(self) -> bool:
        return self.look.enabled or self.engine.takes_photos

    @property
    def record(self) -> dict[str, Any]:
        """A chat model's name, revision and prompt, and all else that decides what it writes."""
        return self.engine.record if isinstance(self.engine, ChatEngine) else {}

    def answer(
        self,
        requests: Iterable[Request],
        *,
        n: int = 1,
        beam: int | None = None,
        length_penalty: float = 1.0,
        sample_seed: int | None = None,
        carry: bool = True,
        advance: Callable[[int], None] | None = None,
        revising: Adviser | None = None,
    ) -> list[Result]:
        """One result for each request, with up to `n` - 1 alternatives. A bad request spoils no other.

        With `sample_seed`, z is drawn rather than its mean. With `carry`, the text is taken as
        people write it, and is checked. `advance` is told of finished requests in place of a bar.
        `revising` is an adviser in the place of `senses`.
        """
        beam = self.engine.beam if beam is None else beam
        if not (1 <= n <= 100 and 1 <= beam <= 100):
            raise InputError("the beam and the number of translations must be from 1 to 100")
        if sample_seed is not None and not (self.model and self.model.system.has_z):
            raise InputError(f"{self.engine.name} has no z to sample")
        requests = list(requests)
        photos = as_photos([request.photo if self.sees_photos else None for request in requests])
        faults = {photo: _fault(photo) for photo in set(photos)}
        good = [replace(r, photo=p) for r, p in zip(requests, photos, strict=True) if not faults[p]]
        way = self._way(good, carry, revising)
        hasty = self.precision == "int8" and n == 1 and not self._judges
        search = Search(n, max(beam, n), length_penalty, sample_seed, MARGIN if hasty else math.inf)
        with nullcontext(advance) if advance else meter("translating", len(good)) as advance:
            results = iter(way.answer(good, search, advance))
        return [Result(error=faults[photo]) if faults[photo] else next(results) for photo in photos]

    def requests(
        self, sentences: Iterable[str], images: Images = None, first: int = 1
    ) -> list[Request]:
        """Lines with their images, numbered from `first`. Any bad one is refused here."""
        lines = _lines(sentences, "the input")
        if images is not None and not self.sees_photos:
            raise InputError(
                f"{self.engine.name} takes no images when it translates; leave them out"
            )
        photos = as_photos(self.pictures.photos(images, len(lines)))
        unread = (p.picture for p in dict.fromkeys(photos) if p and p.picture is not None)
        if error := BadPhotos.among(unread):
            raise error
        return [Request(line, photos[i], number=first + i) for i, line in enumerate(lines)]

    def translate(
        self, sentences: Iterable[str], images: Images = None, **options: Any
    ) -> list[str]:
        """One translation for each sentence. The options are those of `answer`."""
        return [each[0].text for each in self.nbest(sentences, images, n=1, **options)]

    def nbest(
        self, sentences: Iterable[str], images: Images = None, *, n: int = 5, **options: Any
    ) -> list[list[Translation]]:
        """Up to `n` translations of each sentence, best first. An empty sentence has one, empty."""
        results = self.answer(self.requests(sentences, images), n=n, **options)
        return [[Translation(r.translation, r.score), *r.alternatives] for r in results]

    def score(
        self,
        sentences: Iterable[str],
        translations: Iterable[str],
        images: Images = None,
        *,
        carry: bool = True,
    ) -> list[float]:
        """The natural logarithm of each translation's probability, given its sentence."""
        scored, _, _ = self._scored(sentences, translations, images, carry)
        return [each.total for each in scored]

    def perplexity(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Of each translation, for each of its tokens and its end. Nothing is carried over."""
        return list(map(_perplexity, self._scored(sentences, translations, images, False)[0]))

    def preference(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images = None
    ) -> list[float]:
        """Higher for the better translation.

        Where photos revise translations, it is the log-probability and the photo's evidence for the
        whole text. Otherwise it is minus the perplexity, which CoMMuTE compares.
        """
        scored, texts, photos = self._scored(sentences, translations, images, False)
        if not self._looks_at(photos):
            return [-_perplexity(each) for each in scored]
        evidence = zip(scored, self.senses.evidence(texts, photos), strict=True)
        return [each.total + nats for each, nats in evidence]

    def _way(self, requests: Sequence[Request], carry: bool, revising: Adviser | None) -> Way:
        photos = [request.photo for request in requests]
        self.pictures.read(filter(None, dict.fromkeys(photos)))
        carry = carry and not self._describes
        advisers: list[Adviser] = [*self._judges]
        if self.glossary.entries or any(request.terms for request in requests):
            advisers.append(Terms(self.engine))
        advisers += [Checks(self.engine)] * carry
        if revising or self._looks_at(photos) or (carry and self._is_taught):
            advisers.append(revising or self.senses)
        return Way(self.engine, advisers, self.glossary, carry)

    def _scored(
        self, sentences: Iterable[str], translations: Iterable[str], images: Images, carry: bool
    ) -> tuple[list[Scored], list[str], list[Photo | None]]:
        if not self.engine.scores:
            raise InputError(f"{self.engine.name} writes translations, but cannot score given ones")
        requests, texts = self.requests(sentences, images), _lines(translations, "the translations")
        if len(requests) != len(texts):
            raise InputError(f"there are {len(requests)} sentences, but {len(texts)} translations")
        photos = [request.photo for request in requests]
        self.pictures.read(filter(None, dict.fromkeys(photos)))
        way = Way(self.engine, carry=carry and not self._describes)
        pairs = [way.paired(r.text, text, r.photo) for r, text in zip(requests, texts, strict=True)]
        return self.engine.score([s for s, _ in pairs], [t for _, t in pairs]), texts, photos

    def _looks_at(self, photos: Sequence[Photo | None]) -> bool:
        return self.look.enabled and any(p and p.picture is not None for p in photos)

    @cached_property
    def senses(self) -> Senses:
        """The adviser on the senses of words. Its dictionaries are opened when it is first needed."""
        look, language = self.look, self.languages[1]
        doubter = Doubter(
            lexicon_of(self.languages, look.dictionary), grammar_of(language, look.dictionary)
        )
        looker = Looker(look.encoder, self.device, language, self._asked) if look.enabled else None
        return Senses(
            self.engine, doubter, Weights.of(self.model.senses if self.model else None), looker
        )


def require_judge(model: TrainedModel, languages: tuple[str, str], name: str) -> None:
    run = model.run
    if run.system in DESCRIBERS or model.system.needs_image_at_test:
        raise InputError(f"{name} must read text alone, and {run.system} needs photos")
    if set(run.languages) != set(languages):
        raise InputError(
            f"{name} knows {' and '.join(run.languages)}, not {' and '.join(languages)}"
        )


def _precision(model: TrainedModel, device: torch.device, given: str | None) -> str:
    if given and given not in PRECISIONS:
        raise InputError(f"unknown precision {given!r}; {suggestion(given, PRECISIONS)}")
    return given or ("int8" if model.run.model.has_base and has_int8(device) else "fp32")


def _judge(
    model: TrainedModel, languages: tuple[str, str], device: torch.device, precision: str
) -> Judge:
    """A model that was trained both ways judges in both."""
    require_judge(model, languages, "the model in judge/")
    run = model.run
    turned = run.model_copy(update={"source": run.target, "target": run.source})
    runs = [run, turned] if run.data == "both_ways" else [run]
    ways = {
        each.languages: StoredEngine(replace(model, run=each), device, precision) for each in runs
    }
    return Judge(ways.get(languages), ways.get(languages[::-1]))


def _fault(photo: Photo | None) -> str:
    try:
        if photo and photo.picture is not None and not photo.readings:
            open_photo(photo.picture, 1)
    except InputError as error:
        return str(error)
    return ""


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def _perplexity(scored: Scored) -> float:
    return math.exp(min(-scored.total / scored.length, 700))


def _lines(sentences: Iterable[str], name: str) -> list[str]:
    """A line break inside one is a space."""
    if isinstance(sentences, str):
        raise InputError("give a list of sentences, not one string")
    lines = list(sentences)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(f"{name}, line {number}: is {type(line).__name__}, not text")
    require_short(lines, name)
    return [" ".join(line.split()) for line in lines]
