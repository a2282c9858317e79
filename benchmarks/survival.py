"""What survives translation, by kind of text: python -m benchmarks.survival MODEL

The sentences in survival.md, and what their translations must be like, were written by a language
model. None of them was trained on.
"""

import re
import sys
from pathlib import Path
from typing import Any

from pipeline import Request, Translator
from pipeline.ops.native import instruction_set
from pipeline.support.errors import reporting_errors
from pipeline.support.files import write_json

KINDS = Path(__file__).with_suffix(".md")
LANGUAGES = ("de", "fr")  # of a row's two lists of demands


def meets(translation: str, demands: str) -> bool:
    """Regular expressions between ` && `. One that starts with ! must not match."""
    return all(
        bool(re.search(each.removeprefix("!"), translation)) != each.startswith("!")
        for each in demands.split(" && ")
    )


def survival(translator: Translator) -> dict[str, Any]:
    kinds, column = {}, 1 + LANGUAGES.index(translator.languages[1])
    for section in KINDS.read_text("utf-8").split("\n## ")[1:]:
        kind, *lines = filter(None, section.splitlines())
        rows = [line.split("\t") for line in lines]
        results = translator.answer(Request(row[0]) for row in rows)
        failed = {
            row[0]: [result.translation, *result.notes]
            for row, result in zip(rows, results, strict=True)
            if not meets(result.translation, row[column])
        }
        kinds[kind] = {"right": len(rows) - len(failed), "of": len(rows), "failed": failed}
        print(f"{kind}: {kinds[kind]['right']} of {len(rows)}", flush=True)
    return kinds


def main(model: str) -> None:
    translator, name = Translator.load(model), Path(model).name
    results = {"model": name, "instructions": instruction_set(), "kinds": survival(translator)}
    write_json(Path(__file__).with_name("results") / "survival" / f"{name}.json", results)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
