"""vmmt contrast"""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..support.errors import InputError
from ..support.files import read_together
from ..text.limits import require_short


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
) -> None:
    """CoMMuTE's accuracy: how often the image makes the right translation the likelier one."""
    from ..translator import Translator
    from .images import listed_photos

    translator = Translator.load(model, device)
    run = translator.model.run
    if (inner := folder / f"{run.source}-{run.target}").is_dir():
        folder = inner
    looks = translator.model.system.needs_image_at_test
    names = [f"src.{run.source}", f"correct.{run.target}", f"incorrect.{run.target}"]
    paths = [folder / name for name in (*names, *["img.order"] * looks)]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(
            f"{folder} has no {', '.join(missing)}; for a model from {run.source} to {run.target}, "
            f"give a folder laid out like CoMMuTE's {inner.name}"
        )
    files = read_together(paths)
    for path, lines in files.items():
        require_short(lines, path)
        if not (lines and all(lines)):
            raise InputError(f"{path}, line {[*lines, ''].index('') + 1}: is empty")
    sentences, right, wrong, *order = files.values()
    photos = listed_photos(paths[-1], order[0], images or folder) if looks else None
    if not looks:
        print(f"note: {run.system} does not look at images when it translates", file=sys.stderr)
    values = translator.perplexity(sentences * 2, right + wrong, photos and photos * 2)
    pairs = zip(values[: len(right)], values[len(right) :], strict=True)
    points = sum(0.5 if ours == other else ours < other for ours, other in pairs)
    print(json.dumps({"accuracy": round(100 * points / len(right), 2), "lines": len(right)}))
