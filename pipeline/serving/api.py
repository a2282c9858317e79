"""LibreTranslate's HTTP API, with a photo."""

import hmac
from asyncio import to_thread
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import fastapi
from fastapi import FastAPI, HTTPException
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse

from ..support.errors import InputError
from ..text.characters import MAX_CHARACTERS, MAX_WORDS, is_short
from ..translating.records import Request, Result
from ..translating.way import SLACK
from . import limits
from .batching import Batcher
from .fields import Asked, Texts, checked, fields_of
from .languages import Pair, codes, detected, listing, name_of
from .pages import Pages, prose
from .server import new_app
from .uploads import uploaded

if TYPE_CHECKING:
    from ..translator import Translator


def api(translators: Mapping[Pair, "Translator"], key: str | None = None) -> FastAPI:
    app, service = new_app(), Service(translators, key)
    app.add_route("/languages", service.languages, ["GET"])
    app.add_route("/detect", service.detect, ["POST"])
    app.add_route("/translate", service.translate, ["POST"])
    if key:  # without one, no page in the user's browser is invited to call
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"])
    return app


class Service:
    def __init__(self, translators: Mapping[Pair, "Translator"], key: str | None) -> None:
        self.translators, self.key, self.batcher = translators, key, Batcher()

    async def languages(self, _: fastapi.Request) -> JSONResponse:
        return JSONResponse(listing(self.translators))

    async def detect(self, request: fastapi.Request) -> JSONResponse:
        asked = checked(Texts, await self._admitted(request))
        return JSONResponse([detected(asked.texts, self.translators)])

    async def translate(self, request: fastapi.Request) -> JSONResponse:
        asked = checked(Asked, await self._admitted(request))
        source, extra = asked.source, {}
        if source == "auto":
            texts = await to_thread(prose, asked.texts) if asked.format == "html" else asked.texts
            detection = detected(texts, self.translators)
            source, extra = detection["language"], {"detectedLanguage": detection}
        results = await self._results(asked, self._translator(source, asked.target))
        answers = [_answer(result, asked.alternatives > 0) | extra for result in results]
        if isinstance(asked.q, str):
            return JSONResponse(answers[0])
        return JSONResponse({name: [each[name] for each in answers] for name in answers[0]})

    async def _admitted(self, request: fastapi.Request) -> dict[str, Any]:
        """Its fields, if the key is among them."""
        fields = await fields_of(request)
        if self.key and not (given := fields.get("api_key")):
            raise InputError("Please contact the server operator to get an API key")
        if self.key and not hmac.compare_digest(str(given).encode(), self.key.encode()):
            raise HTTPException(403, "Invalid API key")
        return fields

    def _translator(self, source: str, target: str) -> "Translator | None":
        """None if there is nothing to translate."""
        for code in (source, target):
            if code not in codes(self.translators):
                raise InputError(f"{code} is not supported")
        if source != target and (source, target) not in self.translators:
            raise InputError(
                f"{name_of(target)} ({target}) is not available as a target language "
                f"from {name_of(source)} ({source})"
            )
        return self.translators.get((source, target))

    async def _results(self, asked: Asked, translator: "Translator | None") -> list[Result]:
        if not translator:
            return list(map(Result, asked.texts))
        if asked.image is not None and not translator.sees_photos:
            raise InputError("Invalid request: this model takes no image")
        photo = await uploaded(asked.image)

        async def answer(texts: Sequence[str], n: int = 1) -> list[Result]:
            return await self.batcher.answer(translator, [Request(t, photo) for t in texts], n)

        if asked.format == "html":
            pages = await to_thread(Pages, asked.texts, translator.languages)
            return await to_thread(pages.joined, await answer(pages.passages))
        _require_short(asked.texts)
        results = await answer(asked.texts, 1 + max(asked.alternatives, 0))
        for number, result in enumerate(results, 1):
            if result.error:  # LibreTranslate's answer has no place for one text's error
                raise InputError(f"Invalid request: text {number}: {result.error}")
        return results


def _require_short(texts: Sequence[str]) -> None:
    for number, text in enumerate(texts, 1):
        if not is_short(text, SLACK):
            limit = f"{SLACK * MAX_WORDS} words or {SLACK * MAX_CHARACTERS} characters"
            raise limits.too_large(f"text {number}", limit)


def _answer(result: Result, with_alternatives: bool) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "translatedText": result.translation,
        "changes": [
            each._asdict() | {"senses": [sense._asdict() for sense in each.senses]}
            for each in result.changes
        ],
        "notes": result.notes,
    }
    if with_alternatives:
        answer["alternatives"] = [each.text for each in result.alternatives]
    return answer
