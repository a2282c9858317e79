"""The commands that score translations and compare experiments."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _folder(holding: str) -> Any:
    return Option(exists=True, file_okay=False, help=f"A folder with {holding}.")


def score(
    hypotheses: Path,
    references: Annotated[list[Path], Argument(help="One file for each reference translation.")],
    metrics: Annotated[
        str,
        Option(
            help="Any of bleu, chrf3, meteor, beer, sacrebleu, chrf, ter, colours, people, mlt."
        ),
    ] = "bleu,chrf3",
    language: Annotated[
        str | None,
        Option(help="Of the text. Default: from its script or the files' suffix, or de."),
    ] = None,
    tokenize: Annotated[
        bool,
        Option(help="Lower-case and tokenise each file that needs it, as the graph does."),
    ] = True,
    baseline: Annotated[
        Path | None, Option(help="Another system's translations, to test the difference from.")
    ] = None,
    split: Annotated[
        str | None, Option(help="Multi30k's name of the test set, for colours, people and mlt.")
    ] = None,
    beer: Annotated[Path | None, _folder("BEER's weights")] = None,
    meteor: Annotated[Path | None, _folder("METEOR's paraphrase table")] = None,
    probes: Annotated[Path | None, _folder("the keys of colours, people and mlt")] = None,
) -> None:
    """Score translations, as JSON."""
    from ..evaluation.metrics import Scorer
    from ..evaluation.user_files import ScoredFiles

    files = ScoredFiles([hypotheses, *filter(None, [baseline])], references, language)
    names = [name.strip().lower() for name in metrics.split(",")]
    result = files.score(Scorer(names, files.language.code, beer, meteor, probes), tokenize, split)
    for note in files.notes:
        print(f"note: {note}", file=sys.stderr)
    print(json.dumps(result, indent=2))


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
    """Tabulate and plot DVC experiments by a setting, with a paired test against its first value.

    `vmmt compare systems` tabulates this workspace's systems by its test sets.
    """
    if key == "systems" and not experiments:
        from ..config.params import load_params
        from ..report.summary import systems_table

        table = systems_table(load_params(), Path("metrics"), metric)
        return print(table.latex() if latex else table.markdown())
    from ..report.sweeps import Sweep, find_experiments

    sweep = Sweep(find_experiments(experiments or []), key, split, metric)
    table = sweep.table()
    sweep.plot(plot)
    print(table.latex() if latex else table.markdown())
    print("", *sweep.notes, f"The plot is in {plot}.", sep="\n", file=sys.stderr)
