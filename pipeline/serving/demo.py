"""A page on which to translate one text without and with a photo."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import fastapi
import jinja2
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from .. import shipped
from ..support.errors import InputError
from ..text.characters import MAX_CHARACTERS, MAX_WORDS, is_short
from ..translating.records import Request
from ..translating.way import SLACK
from .batching import Batcher
from .fields import Upload, checked, fields_of
from .languages import name_of
from .server import new_app
from .uploads import uploaded

if TYPE_CHECKING:
    from ..translator import Translator

PAGE = Path(__file__).with_name("page")
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src blob: data:"}
PREVIEW = 640  # pixels
EXAMPLE_PHOTO = "docs/flower.jpg"
EXAMPLES = {"en": {"This is our new plant.": True, "Two dogs are playing in the snow.": False}}


class Form(BaseModel):
    q: str = ""
    image: Upload | None = None


def demo(translator: "Translator") -> FastAPI:
    app, batcher = new_app(), Batcher()
    app.mount("/static", StaticFiles(directory=PAGE / "static"))
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(PAGE), autoescape=True)
    source, target = translator.languages
    pages.globals.update(source=source, target=target, name_of=name_of)
    example_photo = shipped.home() / EXAMPLE_PHOTO

    @app.get("/")
    async def page() -> HTMLResponse:
        html = pages.get_template("index.html").render(
            examples=EXAMPLES.get(source, {}), sees_photos=translator.sees_photos
        )
        return HTMLResponse(html, headers=POLICY)

    @app.get("/example.jpg")
    async def example() -> Response:
        if not example_photo.is_file():
            raise InputError("This installation has no example photo.")
        return Response(example_photo.read_bytes(), media_type="image/jpeg")

    @app.post("/preview")
    async def preview(request: fastapi.Request) -> Response:
        """The photo as the model will see it, which a browser may not be able to show."""
        if not (photo := await uploaded(checked(Form, await fields_of(request)).image)):
            raise InputError("Choose a photo.")
        photo.thumbnail((PREVIEW, PREVIEW))
        photo.save(file := io.BytesIO(), "JPEG", quality=90)
        return Response(file.getvalue(), media_type="image/jpeg")

    @app.post("/answer")
    async def answer(request: fastapi.Request) -> HTMLResponse:
        form = checked(Form, await fields_of(request))
        _require_text(form.q)
        photo = await uploaded(form.image)
        requests = [Request(form.q), Request(form.q, photo)] if photo else [Request(form.q)]
        results = await batcher.answer(translator, requests)
        plain, seen = results[0], results[-1]
        if error := plain.error or seen.error:
            raise InputError(error)
        html = pages.get_template("answer.html").render(
            plain=plain, seen=seen, has_photo=bool(photo)
        )
        return HTMLResponse(html)

    return app


def _require_text(text: str) -> None:
    if not text.strip():
        raise InputError("Type a sentence first.")
    if not is_short(text, SLACK):
        raise InputError(
            f"The text is too long: this page takes {SLACK * MAX_WORDS} words or "
            f"{SLACK * MAX_CHARACTERS} characters. Shorten it, or give it to vmmt translate."
        )
