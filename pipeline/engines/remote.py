"""A chat model behind an OpenAI-compatible server, such as vLLM, Ollama or llama.cpp."""

import base64
import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import urllib3
from pydantic import BaseModel, Field, ValidationError

from ..config.schema import Chat
from ..support.errors import InputError
from ..translating.engine import Photo, Search
from .chat import ChatEngine, Reply

T = TypeVar("T")
PASSING = (408, 429, *range(500, 600))  # statuses after which it is worth asking again
BACKOFF, LONGEST_WAIT = 1.0, 300  # seconds; the first is doubled each time
SECRET = 12  # characters, from which a key in a translation is no coincidence


class Message(BaseModel):
    content: str | None = None


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)


class RemoteEngine(ChatEngine):
    """It follows no redirect and uses no proxy, so nothing goes to any address but the given one."""

    scores, spare = False, 1000

    def __init__(self, name: str, languages: tuple[str, str], settings: Chat) -> None:
        super().__init__(name, languages, settings)
        base = settings.endpoint.rstrip("/").removesuffix("/chat/completions")
        self.url = base + "/v1" * (base.count("/") == 2) + "/chat/completions"
        retries = urllib3.Retry(
            settings.retries,
            other=0,  # such as a bad certificate
            allowed_methods=["POST"],
            status_forcelist=PASSING,
            backoff_factor=BACKOFF,
            retry_after_max=LONGEST_WAIT,
            raise_on_status=False,
        )
        self._pool = urllib3.PoolManager(
            maxsize=settings.parallel, retries=retries, timeout=settings.timeout
        )
        self._key = os.environ.get(settings.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{settings.key_variable} has characters that no key has")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.languages, self.settings)

    @property
    def identity(self) -> dict[str, Any]:
        return {"model": self.name, "revision": self.settings.revision, "endpoint": self.url}

    def _map(self, work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        with ThreadPool(self.settings.parallel) as threads:  # an interrupt need not wait for these
            yield from threads.imap(work, items)

    def _ask(self, text: str, photo: Photo | None, limit: int, search: Search) -> list[Reply]:
        """An empty answer may be a passing fault, so it is not kept."""
        ask = partial(self._completed, text, photo, limit)
        return [Reply(*self._cached((text, limit), photo, ask, lambda r: r.text or r.cut_off))]

    def _completed(self, text: str, photo: Photo | None, limit: int) -> Reply:
        content: Any = text
        if photo:
            self._image(photo).save(file := io.BytesIO(), "JPEG", quality=95)
            url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
            content = [
                {"type": "image_url", "image_url": {"url": url}},
                {"type": "text", "text": text},
            ]
        messages = [{"role": "user", "content": content}]
        data = self._post(
            {"model": self.name, "messages": messages, "temperature": 0, "max_tokens": limit}
        )
        try:
            choice = Completion.model_validate_json(data).choices[0]
        except ValidationError:
            raise self._error("answers with no chat completion", data) from None
        answer = (choice.message.content or "").strip()
        answer = self._without_key(answer) if len(self._key) >= SECRET else answer
        return Reply(answer, choice.finish_reason == "length")

    def _post(self, body: dict[str, Any]) -> bytes:
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            response = self._pool.request(
                "POST", self.url, body=json.dumps(body), headers=headers, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, urllib3.exceptions.ReadTimeoutError):
                raise self._error(
                    f"gives no answer in {self.settings.timeout:g} s; raise timeout"
                ) from None
            raise self._error("cannot be reached", str(reason).encode()) from None
        if response.status in range(300, 400):
            raise self._error(
                "redirects, and is not followed", response.headers.get("Location", "").encode()
            )
        if response.status != 200:
            advice = f" (the key is read from {self.settings.key_variable})"
            problem = f"answers {response.status}{advice * (response.status in (401, 403))}"
            raise self._error(problem, response.data)
        return response.data

    def _error(self, problem: str, said: bytes = b"") -> InputError:
        words = " ".join(self._without_key(said.decode(errors="replace")).split())
        shown = "".join(filter(str.isprintable, words[:300]))
        return InputError(f"{self.url} {problem}" + f": {shown}" * bool(shown))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if self._key else text
