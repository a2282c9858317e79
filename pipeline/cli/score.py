"""The commands that score translations and compare experiments."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError


def _folder(holding: str) -> Any:
    return Option(exists=True, file_okay=False, help=f"A folder with {holding}.")


def _names(given: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in given.split(",")))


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
    names = _names(metrics.lower())
    result = files.score(Scorer(names, files.language.code, beer, meteor, probes), tokenize, split)
    for note in files.notes:
        print(f"note: {note}", file=sys.stderr)
    print(json.dumps(result, indent=2))


def compare(
    key: Annotated[
        str, Argument(help="The setting to group by, such as kl_free_bits; or systems.")
    ],
    experiments: Annotated[
        list[str] | None,
        Argument(
            help="Experiments or commits. Default: all experiments on this commit. For systems, "
            "workspaces' folders too, each perhaps after LABEL=. Default: this workspace."
        ),
    ] = None,
    split: Annotated[
        str | None,
        Option(
            help="For systems, several between commas.", show_default="val; for systems, the tests"
        ),
    ] = None,
    metric: Annotated[str, Option(help="For systems, several between commas.")] = "bleu",
    baseline: Annotated[
        str | None,
        Option(help="For systems, the row to test against.", show_default="evaluate.baseline"),
    ] = None,
    plot: Annotated[Path, Option(help="A .png, .svg or .pdf file.")] = Path("compare.png"),
    latex: Annotated[bool, Option("--latex", help="Print LaTeX instead of Markdown.")] = False,
) -> None:
    """Tabulate and plot DVC experiments by a setting, with a paired test against its first value.

    `vmmt compare systems` gives one table of systems by languages, test sets and scores.
    """
    from ..report.experiments import find_experiments, labelled

    if key == "systems":
        from ..report.paper import PaperTable

        splits = _names(split) if split else []
        paper = PaperTable(labelled(experiments or ["."]), _names(metric), splits, baseline)
        table = paper.table()
        print(table.latex() if latex else table.markdown())
        sys.stderr.writelines(f"{note}\n" for note in paper.notes)
        return
    if baseline:
        raise InputError("--baseline is for `vmmt compare systems`; a sweep's is its first value")
    from ..report.sweeps import Sweep

    sweep = Sweep(find_experiments(experiments or []), key, split or "val", metric)
    table = sweep.table()
    sweep.plot(plot)
    print(table.latex() if latex else table.markdown())
    print("", *sweep.notes, f"The plot is in {plot}.", sep="\n", file=sys.stderr)
