"""vmmt contrast, and the options with which photos revise translations."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..support.files import write_json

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


def look_settings(
    look: bool | None, glossary: Path | None, dictionary: str | None, encoder: str | None
) -> dict[str, Any]:
    given = {"enabled": look, "glossary": glossary, "dictionary": dictionary, "encoder": encoder}
    return {key: value for key, value in given.items() if value is not None}


def contrast(
    model: Annotated[
        list[Path],
        Argument(help="A folder such as runs/models/gated-1; several form an ensemble."),
    ],
    folder: Annotated[
        Path, Argument(help="CoMMuTE's src.en, correct.de, incorrect.de and img.order.")
    ],
    images: Annotated[
        Path | None, Option(help="The folder of photos. Default: search FOLDER.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
    output: Annotated[
        Path | None, Option(help="A JSON file for each line's translation and scores.")
    ] = None,
) -> None:
    """CoMMuTE: how often the photo makes a model prefer, and write, the right translation."""
    from ..evaluation.contrastive import Contrasts
    from ..translator import Translator

    translator = Translator.load(
        model, device, look=look_settings(look, glossary, dictionary, encoder)
    )
    run = translator.model.run
    listed = any(folder.glob("img.order")) or any(folder.glob("*/img.order"))
    looks = translator.model.system.needs_image_at_test or (translator.look.enabled and listed)
    contrasts = Contrasts.read(folder, run.languages, (images or folder) if looks else None)
    if not looks:
        print(f"note: {run.system} does not look at images when it translates", file=sys.stderr)
    result = contrasts.run(translator)
    if output:
        write_json(output, result)
    print(json.dumps(contrasts.figures([result])))
