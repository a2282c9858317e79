"""vmmt score"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..support.errors import InputError
from ..support.files import read_together
from ..text.limits import require_short

if TYPE_CHECKING:
    pass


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
    from ..evaluation.metrics import Scorer

    read = read_together([hypotheses, references])
    for path, lines in read.items():
        require_short(lines, path, slack=4)
    files = [read[hypotheses], read[references]]
    if not any(files[1]):
        raise InputError(f"{references} has no sentences")
    if tokenize:
        from ..text.tokenize import Tokenizer

        files = [list(map(Tokenizer(language), lines)) for lines in files]
    elif any(line != line.lower() for lines in files for line in lines):
        print(
            "note: the text has capitals; for scores like the graph's, add --tokenize",
            file=sys.stderr,
        )
    scorer = Scorer([name.strip().lower() for name in metrics.split(",")], language, beer, meteor)
    scores = {name: round(value, 2) for name, value in scorer(*files).items()}
    print(json.dumps(scores | {"signatures": scorer.signatures}, indent=2))


COMMANDS = [score]
