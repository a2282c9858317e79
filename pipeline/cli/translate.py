"""vmmt translate"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..support.errors import InputError
from ..support.files import decode, read_lines, require_aligned, split_lines
from ..text.limits import require_short

if TYPE_CHECKING:
    from ..translator import Images

WORTH_COMPILING = 200  # sentences


def translate(
    model: Annotated[
        list[Path],
        Argument(help="A folder such as runs/models/vmmt_c-1; several form an ensemble."),
    ],
    input: Annotated[
        Path | None, Option(help="One sentence on each line. Default: standard input.")
    ] = None,
    images: Annotated[
        Path | None,
        Option(help="A photo's path on each line (empty for none), or a .npy file of features."),
    ] = None,
    beam: Annotated[int, Option(min=1, max=100)] = 5,
    length_penalty: Annotated[float, Option(min=0, max=10)] = 1.0,
    nbest: Annotated[
        int | None,
        Option(min=1, max=100, help="Print this many for each line: line number, score, text."),
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Draw z instead of taking its mean.")] = False,
    seed: Annotated[int, Option(min=0, max=2**31, help="For --sample.")] = 1,
    score: Annotated[
        Path | None,
        Option(help="Print the log-probability of each line of this file as a translation."),
    ] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    precision: Annotated[
        str, Option(help="fp32; or auto, bf16 or int16, which can flip a near tie.")
    ] = "fp32",
) -> None:
    """Translate raw sentences: one line out for each line in."""
    name = input or "standard input"
    sentences = (
        read_lines(input) if input else split_lines(decode(sys.stdin.buffer.read(), name), name)
    )
    require_short(sentences, name)
    pictures = _read_images(images) if images else None
    if pictures is not None:
        require_aligned({name: sentences, images: pictures})
    if score:
        if nbest or sample:
            raise InputError("--score cannot be combined with --nbest or --sample")
        require_short(given := read_lines(score), score)
        require_aligned({name: sentences, score: given})

    from ..ops import native
    from ..translator import Translator

    if len(sentences) < WORTH_COMPILING and precision == "fp32" and not native.recipe()[1].exists():
        os.environ["VMMT_KERNELS"] = "0"
    translator = Translator.load(model, device, precision)
    if pictures is None and translator.model.system.needs_image_at_test:
        print("note: this model looks at images, and --images is not given", file=sys.stderr)
    if score:
        for value in translator.score(sentences, given, pictures):
            print(f"{value:.4f}")
        return
    found = translator.nbest(
        sentences,
        pictures,
        n=nbest or 1,
        beam=beam,
        length_penalty=length_penalty,
        sample_seed=seed if sample else None,
    )
    for number, translations in enumerate(found, 1):
        for text, value in translations:
            print(f"{number}\t{value:.4f}\t{text}" if nbest else text)


def _read_images(path: Path) -> "Images":
    from ..corpora.aligned import image_name
    from ..vision.ready_made import read_matrix

    if path.suffix == ".npy":
        return read_matrix(path)
    photos = [path.parent / image_name(line) if line else None for line in read_lines(path)]
    for number, photo in enumerate(photos, 1):
        if photo and not photo.is_file():
            raise InputError(
                f"{path}, line {number}: there is no {photo}; paths start from the list's folder"
            )
    return photos


COMMANDS = [translate]
