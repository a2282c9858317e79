"""vmmt compare"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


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
        from ..report.paper import systems_table

        table = systems_table(load_params(), Path("metrics"), metric)
        return print(table.latex() if latex else table.markdown())
    from ..report.compare import Comparison
    from ..report.experiments import find_experiments

    comparison = Comparison(find_experiments(experiments or []), key, split, metric)
    table = comparison.table()
    comparison.plot(plot)
    print(table.latex() if latex else table.markdown())
    print("", *comparison.notes, f"The plot is in {plot}.", sep="\n", file=sys.stderr)


COMMANDS = [compare]
