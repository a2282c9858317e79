"""The vmmt command. Each subcommand imports what it needs, so that --help answers at once."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .support.errors import InputError, reporting_errors
from .support.files import decode, read_lines, read_together, require_aligned, split_lines
from .text.limits import require_short

if TYPE_CHECKING:
    from .translator import Images

app = typer.Typer(
    help="Multimodal machine translation as one reproducible DVC graph.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
WORTH_COMPILING = 200  # sentences


@app.command()
def init(folder: Path) -> None:
    """Create a workspace, with git and DVC initialised."""
    from . import workspace

    workspace.init(folder)
    print(f"created {folder}; run `dvc repro` there")


@app.command()
def preset(
    arguments: Annotated[
        list[str],
        Argument(metavar="NAME... [KEY=VALUE...]", help="Files in presets/, then overrides."),
    ],
) -> None:
    """Rewrite params.yaml from the defaults, then the presets, then the overrides."""
    from .config.presets import write_params

    write_params(Path.cwd(), arguments)
    print("wrote params.yaml")


@app.command()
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

    from .ops import native
    from .translator import Translator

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
    from .corpora.aligned import image_name
    from .vision.ready_made import read_matrix

    if path.suffix == ".npy":
        return read_matrix(path)
    photos = [path.parent / image_name(line) if line else None for line in read_lines(path)]
    for number, photo in enumerate(photos, 1):
        if photo and not photo.is_file():
            raise InputError(
                f"{path}, line {number}: there is no {photo}; paths start from the list's folder"
            )
    return photos


@app.command()
def score(
    hypotheses: Path,
    references: Path,
    metrics: Annotated[str, Option(help="Any of bleu, chrf3, meteor and beer.")] = "bleu,chrf3",
    language: Annotated[str, Option(help="Of the text, for METEOR and --tokenize.")] = "de",
    tokenize: Annotated[
        bool,
        Option("--tokenize", help="The files are raw text: lower-case and tokenise them first."),
    ] = False,
    beer: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="A folder with BEER's weights.")
    ] = None,
    meteor: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="A folder with METEOR's paraphrase table."),
    ] = None,
) -> None:
    """Score lower-cased, tokenised translations, as JSON."""
    from .evaluation.metrics import Scorer

    read = read_together([hypotheses, references])
    for path, lines in read.items():
        require_short(lines, path, slack=4)
    files = [read[hypotheses], read[references]]
    if not any(files[1]):
        raise InputError(f"{references} has no sentences")
    if tokenize:
        from .text.tokenize import Tokenizer

        files = [list(map(Tokenizer(language), lines)) for lines in files]
    elif any(line != line.lower() for lines in files for line in lines):
        print(
            "note: the text has capitals; for scores like the graph's, add --tokenize",
            file=sys.stderr,
        )
    scorer = Scorer([name.strip().lower() for name in metrics.split(",")], language, beer, meteor)
    scores = {name: round(value, 2) for name, value in scorer(*files).items()}
    print(json.dumps(scores | {"signatures": scorer.signatures}, indent=2))


@app.command()
def compare(
    key: Annotated[str, Argument(help="The setting to group by, such as kl_free_bits.")],
    experiments: Annotated[
        list[str] | None,
        Argument(help="Experiments or commits. Default: all experiments on this commit."),
    ] = None,
    split: str = "val",
    metric: str = "bleu",
    plot: Annotated[Path, Option(help="A .png, .svg or .pdf file.")] = Path("compare.png"),
    latex: Annotated[bool, Option("--latex", help="Print LaTeX instead of Markdown.")] = False,
) -> None:
    """Tabulate and plot DVC experiments by a setting, with a paired test against its first value."""
    from .report.compare import Comparison, find_experiments

    comparison = Comparison(find_experiments(experiments or []), key, split, metric)
    table = comparison.table()
    comparison.plot(plot)
    print(table.latex() if latex else table.markdown())
    print("", *comparison.notes, f"The plot is in {plot}.", sep="\n", file=sys.stderr)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with reporting_errors():
        app(prog_name="vmmt")
