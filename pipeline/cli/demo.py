"""vmmt demo"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .contrast import Dictionary, Encoder, Glossary, Looks, look_settings
from .serve import LOOPBACK, Port, require_extra


def demo(
    model: Annotated[list[Path], Argument(help="A model's folder; several form an ensemble.")],
    port: Port = 7860,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
) -> None:
    """Open a page, on this machine only, to translate a sentence with and without a photo."""
    require_extra("demo")
    from ..serving.server import listen, run

    with listen(LOOPBACK, port) as listener:
        from ..serving.demo import demo as page
        from ..translator import Translator

        settings = look_settings(look, glossary, dictionary, encoder)
        run(page(Translator.load(model, device, look=settings)), listener)
