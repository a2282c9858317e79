"""vmmt contrast"""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..support.files import write_json
from .looking import Dictionary, Encoder, Glossary, Looks, set_looking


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
    dictionary: Dictionary = "auto",
    encoder: Encoder = None,
    output: Annotated[
        Path | None, Option(help="A JSON file for each line's translation and scores.")
    ] = None,
) -> None:
    """CoMMuTE: how often the photo makes a model prefer, and write, the right translation."""
    from ..evaluation.contrastive import Contrasts
    from ..translator import Translator

    translator = Translator.load(model, device)
    set_looking(translator, look, glossary, dictionary, encoder)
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
