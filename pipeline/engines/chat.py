"""What all chat models do alike as engines: one question for each sentence, and none twice."""

import hashlib
import json
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from PIL import Image
from platformdirs import user_cache_path

from ..config.schema import Chat
from ..support.files import write_text
from ..translating.engine import Draft, Photo, Scored, Search, Source
from ..vision.photos import open_photo
from .prompting import Prompter, Question
from .showing import with_terms

T = TypeVar("T")
PIXELS = "pixels"  # among a photo's readings: their checksum
EMPTY = "not translated: the model gave no translation"
CUT_OFF = "the answer was cut off; raise max_tokens"
UNFINISHED = f"not translated: {CUT_OFF}"
SPOILT = EMPTY, CUT_OFF, UNFINISHED
UNPLACED = "check the place of {}"

_writing = threading.Lock()  # a process has one name for its draft


class Reply(NamedTuple):
    text: str
    cut_off: bool
    total: float = 0.0  # log-probability
    length: int = 1  # in tokens


class ChatEngine(ABC):
    fluent, knows_terms, unsure = True, True, -math.inf
    scores: bool
    spare: int  # tokens that an answer may have, beyond one for each byte of its sentence

    def __init__(
        self, name: str, languages: tuple[str, str], settings: Chat, tokens: Iterable[str] = ()
    ) -> None:
        self.name, self.languages, self.settings = name, languages, settings
        self.beam, self.takes_photos = settings.beam, settings.images
        self.prompter = Prompter(settings.prompt, languages, tokens)

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that an answer depends on besides its question."""

    @property
    def record(self) -> dict[str, Any]:
        """All that a translation depends on besides its request."""
        asking = self.settings.model_dump(include={"prompt", "beam", "max_tokens", "photo_size"})
        return self.identity | asking | {"images": self.takes_photos}

    def translate(
        self,
        sources: Sequence[Source],
        search: Search,
        advance: Callable[[int], None] = lambda done: None,
    ) -> list[list[Draft]]:
        cases = [(source, "") for source in sources]
        return self._each(lambda source, _: self._drafts(source, search), cases, advance)

    def score(self, sources: Sequence[Source], translations: Sequence[str]) -> list[Scored]:
        return [Scored(0.0, 1, [0.0] * len(text.split())) for text in translations]

    @abstractmethod
    def _ask(self, text: str, photo: Photo | None, limit: int, search: Search) -> list[Reply]:
        """Answers of up to `limit` tokens, best first."""

    def _map(self, work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        return map(work, items)

    def _drafts(self, source: Source, search: Search) -> list[Draft]:
        if not source.text:
            return [Draft("", 0.0, 0.0)]
        for question in self.prompter.questions(source):
            limit = self.settings.max_tokens or self.spare + len(question.showing.text.encode())
            replies = self._ask(question.text, source.photo, limit, search)
            if drafts := [*filter(None, map(partial(self._draft, question, search), replies))]:
                drafts.sort(key=lambda draft: bool(draft.note))
                return drafts[: search.n]
        note = UNFINISHED if replies[0].cut_off else EMPTY
        return [Draft(with_terms(source), 0.0, 0.0, note)]

    def _draft(self, question: Question, search: Search, reply: Reply) -> Draft | None:
        written, is_last = self.prompter.translation(question, reply.text)
        if not (written and (text := question.restored(written))):
            return None
        lost = question.lost(written, tags=not self.scores)  # scores would tell where tags belong
        note = UNPLACED.format(" ".join(lost)) if lost else ""
        score = reply.total / reply.length**search.length_penalty
        return Draft(text, score, reply.total, CUT_OFF if reply.cut_off and is_last else note)

    def _each(
        self,
        work: Callable[[Source, str], T],
        cases: Sequence[tuple[Source, str]],
        advance: Callable[[int], None] = lambda done: None,
    ) -> list[T]:
        """Equal cases are worked on once, and those of one photo one after the other."""
        alike: dict[Photo | None, dict[str, list[int]]] = {}
        seen = [replace(s, photo=s.photo if self.takes_photos else None) for s, _ in cases]
        for row, source in enumerate(seen):
            key = repr((replace(source, photo=None, number=0), cases[row][1]))
            alike.setdefault(source.photo, {}).setdefault(key, []).append(row)
        groups, done = [rows for each in alike.values() for rows in each.values()], dict[int, T]()
        results = self._map(lambda rows: work(seen[rows[0]], cases[rows[0]][1]), groups)
        for rows, result in zip(groups, results, strict=True):
            done |= dict.fromkeys(rows, result)
            advance(len(rows))
        return [done[row] for row in range(len(cases))]

    def _image(self, photo: Photo) -> Image.Image:
        """Pixels alone: nothing else of the file goes any further."""
        side = self.settings.photo_size
        (image := open_photo(photo.picture, side)).thumbnail((side, side))
        image.info.clear()
        return image

    def _cached(
        self,
        key: object,
        photo: Photo | None,
        make: Callable[[], T],
        keep: Callable[[T], Any] = bool,
    ) -> T:
        """Each answer is a file of its own, so that processes need no lock, and a kill loses none."""
        if not self.settings.cache:
            return make()
        whole = ascii((self.identity, key, photo and self._checksum(photo)))
        name, folder = (
            hashlib.sha256(whole.encode()).hexdigest(),
            user_cache_path("vmmt") / "answers",
        )
        path = folder / name[:2] / f"{name[2:]}.json"
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        if keep(value := make()):
            with _writing:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                write_text(path, json.dumps(value))
        return value

    def _checksum(self, photo: Photo) -> str:
        if (name := f"{PIXELS} {self.settings.photo_size}") not in photo.readings:
            image = self._image(photo)
            photo.readings[name] = f"{image.size} {hashlib.sha256(image.tobytes()).hexdigest()}"
        return photo.readings[name]
