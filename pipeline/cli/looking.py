"""The options with which photos revise translations, for the commands that share them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ..translator import Translator

Looks = Annotated[
    bool | None,
    Option(
        "--look/--no-look",
        help="Let each photo choose among the senses of its sentence's words.",
        show_default="for a model that does not itself take photos",
    ),
]
Glossary = Annotated[Path | None, Option(help="A file of lines such as `crane: Kran; Kranich`.")]
Dictionary = Annotated[str, Option(help="Ding's German-English file, auto or none.")]
Encoder = Annotated[
    str | None, Option(help="The SigLIP model that looks: a Hugging Face name, or a folder.")
]


def set_looking(
    translator: "Translator",
    look: bool | None,
    glossary: Path | None,
    dictionary: str,
    encoder: str | None,
) -> None:
    given = {"enabled": look, "glossary": glossary and str(glossary), "encoder": encoder}
    changes = {key: value for key, value in given.items() if value is not None}
    translator.look = translator.look.model_copy(update=changes | {"dictionary": dictionary})
