"""vmmt contrast, and the options that it shares with the other commands that translate."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError, suggestion
from ..support.files import write_json

Beam = Annotated[int | None, Option(min=1, max=100, show_default="5, or 1 for a chat model")]
LengthPenalty = Annotated[float, Option(min=0, max=10)]
Carry = Annotated[
    bool, Option(help="Take text as people write it, with its markup and numbers, and check it.")
]
Precision = Annotated[
    str | None,
    Option(
        help="fp32; or auto, bf16, int16 or int8, which can flip a near tie.",
        show_default="int8 on a CPU for a model with a base, else fp32",
    ),
]
Languages = Annotated[
    tuple[str, str] | None,
    Option(help="Source and target, for a chat model or an untrained base.", show_default="en de"),
]
Looks = Annotated[
    bool | None,
    Option(
        "--look/--no-look",
        help="Let each photo choose among the senses of its sentence's words.",
        show_default="for a model that does not itself take photos",
    ),
]
Glossary = Annotated[
    Path | None,
    Option(help="Terms to use: lines such as `crane: Kran; Kranich`, or a CSV or TSV table."),
]
Dictionary = Annotated[str | None, Option(help="Ding's German-English file, auto or none.")]
Encoder = Annotated[
    str | None, Option(help="The SigLIP model that looks: a Hugging Face name, or a folder.")
]
Endpoint = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="An OpenAI-compatible server, which runs MODEL. Its key is read from VMMT_ENDPOINT_KEY.",
    ),
]
Prompt = Annotated[
    str | None, Option(help="What a chat model is asked, with {source}, {target} and {text}.")
]
ChatSettings = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Another setting of a chat model, such as timeout=600."),
]


def chat_settings(
    endpoint: str | None, prompt: str | None, others: list[str] | None
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for each in others or ():
        from ..config.params import parse_yaml
        from ..config.schema import Chat

        key, equals, value = each.partition("=")
        if not (equals and (field := Chat.model_fields.get(key))):
            raise InputError(f"--chat takes KEY=VALUE; {suggestion(key, Chat.model_fields)}")
        given[key] = value if field.annotation is str else parse_yaml(value, f"--chat {key}")
    named = {"endpoint": endpoint, "prompt": prompt}
    return given | {key: value for key, value in named.items() if value is not None}


def look_settings(
    look: bool | None, glossary: Path | None, dictionary: str | None, encoder: str | None
) -> dict[str, Any]:
    given = {"enabled": look, "glossary": glossary, "dictionary": dictionary, "encoder": encoder}
    return {key: value for key, value in given.items() if value is not None}


def contrast(
    model: Annotated[
        list[str],
        Argument(help="A folder such as runs/models/gated-1; several form an ensemble."),
    ],
    folder: Annotated[
        Path,
        Argument(
            help="CoMMuTE's src.en, correct.de, incorrect.de and img.order; or DejaVu's senses.tsv."
        ),
    ],
    images: Annotated[
        Path | None, Option(help="The folder of photos. Default: search FOLDER.")
    ] = None,
    beam: Beam = None,
    length_penalty: LengthPenalty = 1.0,
    carry: Carry = True,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    precision: Precision = None,
    languages: Languages = None,
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
    endpoint: Endpoint = None,
    prompt: Prompt = None,
    chat: ChatSettings = None,
    output: Annotated[
        Path | None, Option(help="A JSON file for each line's translation and scores.")
    ] = None,
) -> None:
    """CoMMuTE or DejaVu: how often the photo makes a model write, and prefer, the right sense."""
    from ..evaluation.contrastive import Contrasts, lists_photos
    from ..translator import Translator

    settings = look_settings(look, glossary, dictionary, encoder)
    asking = chat_settings(endpoint, prompt, chat)
    translator = Translator.load(model, device, precision, languages, settings, **asking)
    looks = translator.sees_photos and (
        lists_photos(folder, translator.languages) or not translator.look.enabled
    )
    contrasts = Contrasts.read(folder, translator.languages, (images or folder) if looks else None)
    if not looks:
        print("note: the model translates without the photos", file=sys.stderr)
    run = contrasts.run(translator, beam=beam, length_penalty=length_penalty, carry=carry)
    if output:
        write_json(output, contrasts.lines(run))
    print(json.dumps(contrasts.figures([run])))
