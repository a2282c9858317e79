"""vmmt score"""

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
    from ..evaluation.files import ScoredFiles
    from ..evaluation.metrics import Scorer

    files = ScoredFiles([hypotheses, *filter(None, [baseline])], references, language)
    names = [name.strip().lower() for name in metrics.split(",")]
    result = files.score(Scorer(names, files.language.code, beer, meteor, probes), tokenize, split)
    for note in files.notes:
        print(f"note: {note}", file=sys.stderr)
    print(json.dumps(result, indent=2))


COMMANDS = [score]
