"""vmmt serve"""

import gc
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError
from .contrast import (
    ChatSettings,
    Dictionary,
    Encoder,
    Endpoint,
    Glossary,
    Languages,
    Looks,
    Prompt,
    chat_settings,
    look_settings,
)

if TYPE_CHECKING:
    from ..translator import Translator

LOOPBACK = "127.0.0.1"
FORGETFUL: dict[str, Any] = {"cache": False}  # what clients send is not written to disk
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")]


def require_extra(command: str) -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise InputError(f"vmmt {command} needs FastAPI and uvicorn: pip install 'vmmt[{command}]'")


def serve(
    model: Annotated[
        list[str],
        Argument(help="One for each pair of languages; several for one pair form an ensemble."),
    ],
    port: Port = 5000,
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = LOOPBACK,
    key: Annotated[
        str | None, Option(envvar="VMMT_API_KEY", help="What clients must send as api_key.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    precision: Annotated[str | None, Option(help="As for vmmt translate.")] = None,
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
    languages: Languages = None,
    endpoint: Endpoint = None,
    prompt: Prompt = None,
    chat: ChatSettings = None,
) -> None:
    """Answer other programs over HTTP, as LibreTranslate does, and look at their photos."""
    require_extra("serve")
    from ..serving.server import listen, run

    with listen(host, port, has_key=bool(key)) as listener:
        from ..serving.api import api
        from ..translator import Translator

        settings = look_settings(look, glossary, dictionary, encoder)
        asking = FORGETFUL | chat_settings(endpoint, prompt, chat)
        translators = by_languages(
            model,
            lambda paths: Translator.load(paths, device, precision, languages, settings, **asking),
        )
        if glossary and len(translators) > 1:
            raise InputError("a glossary is for one pair of languages; start a server for each")
        gc.collect()
        gc.freeze()  # loading makes a million lasting objects, which no collection need visit
        run(api(translators, key), listener)


def by_languages(
    paths: list[str], load: Callable[[list[str]], "Translator"]
) -> dict[tuple[str, str], "Translator"]:
    """A model tells its languages once it is loaded, so an ensemble's members are read twice."""
    translators, members = {}, dict[tuple[str, str], list[str]]()
    for path in paths:
        alone = load([path])
        translators[alone.languages] = alone
        members.setdefault(alone.languages, []).append(path)
    return translators | {pair: load(each) for pair, each in members.items() if len(each) > 1}
