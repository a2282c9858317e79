"""vmmt demo"""

from typing import Annotated

from typer import Argument, Option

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
from .serve import FORGETFUL, LOOPBACK, Port, require_extra


def demo(
    model: Annotated[list[str], Argument(help="As for vmmt translate.")],
    port: Port = 7860,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
    languages: Languages = None,
    endpoint: Endpoint = None,
    prompt: Prompt = None,
    chat: ChatSettings = None,
) -> None:
    """Open a page, on this machine only, to translate a sentence with and without a photo."""
    require_extra("demo")
    from ..serving.server import listen, run

    with listen(LOOPBACK, port) as listener:
        from ..serving.demo import demo as page
        from ..translator import Translator

        settings = look_settings(look, glossary, dictionary, encoder)
        asking = FORGETFUL | chat_settings(endpoint, prompt, chat)
        run(page(Translator.load(model, device, None, languages, settings, **asking)), listener)
