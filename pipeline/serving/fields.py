"""A request's fields, from JSON or a form, as a checked record."""

import base64
import re
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator
from pydantic_core import from_json

from ..support.errors import InputError
from . import limits

MAX_FIELDS = limits.MAX_TEXTS + 100  # of a form


def _decoded(image: object) -> object:
    """Text is base64, and never a path or an address."""
    if not isinstance(image, str):
        return image
    try:
        return base64.b64decode(re.sub(r"^data:[^,]{0,200},|\s", "", image), validate=True)
    except ValueError:
        raise ValueError("it must be an uploaded file, or base64") from None


Upload = Annotated[bytes, BeforeValidator(_decoded)]


class Texts(BaseModel):
    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    @field_validator("q", mode="before")
    @classmethod
    def _bounded(cls, q: Any) -> Any:
        texts = q if isinstance(q, list) else [q]
        if len(texts) > limits.MAX_TEXTS:
            raise limits.too_large("q", f"{limits.MAX_TEXTS} texts")
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("it must be a string, or a list of strings")
        if sum(map(len, texts)) > limits.MAX_CHARACTERS:
            raise limits.too_large("q", f"{limits.MAX_CHARACTERS} characters")
        return q


class Asked(Texts):
    source: str = Field(max_length=35)
    target: str = Field(max_length=35)
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, le=limits.MAX_ALTERNATIVES)
    image: Upload | None = None


Record = TypeVar("Record", bound=BaseModel)


def checked(kind: type[Record], fields: dict[str, Any]) -> Record:
    """As in LibreTranslate, an empty field is a missing one, and an unknown one is ignored."""
    try:
        return kind.model_validate({k: v for k, v in fields.items() if v not in (None, "", [])})
    except ValidationError as error:
        fault = error.errors()[0]
        name, reason = fault["loc"][0], fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            raise InputError(f"Invalid request: missing {name} parameter") from None
        raise InputError(f"Invalid request: {name} parameter: {reason}") from None


async def fields_of(request: Request) -> dict[str, Any]:
    """A form's fields join those in the address. One that is repeated becomes a list."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.endswith(("/json", "+json")):
        return _json(await request.body())
    form = await _parts(request) if kind == "multipart/form-data" else _pairs(await request.body())
    values: dict[str, list[Any]] = {}
    for name, value in [*request.query_params.multi_items(), *form]:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _json(body: bytes) -> dict[str, Any]:
    try:
        fields = from_json(body, cache_strings=False)
    except ValueError as error:
        raise InputError(f"Invalid JSON format: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("Invalid JSON format: it must be an object")
    return fields


def _pairs(body: bytes) -> list[tuple[str, str]]:
    """Starlette would read `curl -d q=Grüße` as Latin-1."""
    try:
        return parse_qsl(body.decode(), True, errors="strict", max_num_fields=MAX_FIELDS)
    except UnicodeError:
        raise InputError("Invalid request: the form is not in UTF-8") from None
    except ValueError:
        raise limits.too_large("the form", f"{MAX_FIELDS} fields") from None


async def _parts(request: Request) -> list[tuple[str, str | bytes]]:
    async with request.form(
        max_files=1, max_fields=MAX_FIELDS, max_part_size=limits.MAX_BYTES
    ) as form:
        return [
            (name, part if isinstance(part, str) else await part.read())
            for name, part in form.multi_items()
            if isinstance(part, str) or part.filename or part.size  # else no file was chosen
        ]
