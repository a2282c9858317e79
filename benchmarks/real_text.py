"""A model's scores through the defaults of vmmt translate: python -m benchmarks.real_text MODEL DATA SET...

DATA has the folders multi30k, tatoeba, markup and stamps. A SET is one of the last three, or a
split of the first. Each one's translations and figures go to benchmarks/results/taught/MODEL/.
"""

import csv
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu import BLEU, CHRF

from pipeline import Request, Result, Translator
from pipeline.ops.native import instruction_set
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_lines, write_json, write_lines
from pipeline.text.tokenizers import MOSES

TAG, ELEMENT = re.compile(r"</?\w+/?>"), re.compile(r"<(\w+)>(.*?)</\1>")


def read_set(data: Path, name: str, languages: tuple[str, str]) -> list[list[str]]:
    if name == "stamps":
        with (data / "stamps/dev.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        return [[row[language] for row in rows] for language in languages]
    paths = {"tatoeba": "tatoeba/tatoeba.{}", "markup": "markup/dev.{}"}
    path = paths.get(name, f"multi30k/data/task1/raw/{name}.{{}}.gz")
    return [read_lines(data / path.format(language)) for language in languages]


def scores(found: list[str], references: list[str], language: str) -> dict[str, float]:
    """BLEU is lower-cased and tokenised, as the graph's is."""
    ours, theirs = (list(map(MOSES.normaliser(language), side)) for side in (found, references))
    return {
        "bleu": round(BLEU(tokenize="none", force=True).corpus_score(ours, [theirs]).score, 2),
        "chrf": round(CHRF().corpus_score(found, [references]).score, 2),
    }


def tags(sources: list[str], found: list[str], references: list[str]) -> dict[str, float]:
    """A line's tagged words are taken in the order of their tags' names."""

    def tagged(line: str) -> str:
        held = sorted(ELEMENT.findall(line), key=lambda element: element[0])
        return " ".join(TAG.sub("", words) for _, words in held)

    whole = [
        sorted(TAG.findall(a)) == sorted(TAG.findall(b))
        for a, b in zip(sources, found, strict=True)
    ]
    chrf = CHRF().corpus_score([*map(tagged, found)], [[*map(tagged, references)]]).score
    return {"lines_with_all_tags": sum(whole), "tagged_chrf": round(chrf, 2)}


def review(results: list[Result], references: list[str]) -> dict[str, str]:
    """How many rows are marked in each third by sentence chrF."""
    pairs = zip(results, references, strict=True)
    order = np.argsort(
        [CHRF().sentence_score(r.translation, [x]).score for r, x in pairs], kind="stable"
    )
    thirds = zip(("lowest", "middle", "top"), np.array_split(order, 3), strict=True)
    return {
        f"marked_in_{name}_third": f"{sum(bool(results[i].notes) for i in rows)} of {len(rows)}"
        for name, rows in thirds
    }


def main(model: str, data: str, *names: str) -> None:
    translator = Translator.load(model)
    folder = Path(__file__).with_name("results") / "taught" / Path(model).name
    for name in names:
        sources, references = read_set(Path(data), name, translator.languages)
        results = translator.answer(map(Request, sources))
        found = [result.translation for result in results]
        figures: dict[str, Any] = {"lines": len(found)}
        figures |= scores(found, references, translator.languages[1]) | review(results, references)
        figures |= tags(sources, found, references) if name == "markup" else {}
        print(name, figures, flush=True)
        write_json(folder / f"{name}.json", figures | {"instructions": instruction_set()})
        write_lines(folder / f"{name}.txt", ("\t".join([r.translation, *r.notes]) for r in results))


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
