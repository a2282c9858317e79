"""What photos do to ordinary captions: python -m benchmarks.photos MODEL MULTI30K SPLIT PHOTOS...

The split's photographed lines are translated without photos, with their own, and with wrong ones.
"""

import re
import sys
from pathlib import Path
from typing import Any

from sacrebleu import BLEU

from pipeline import Request, Translator
from pipeline.engines.pictures import as_photos
from pipeline.ops.native import instruction_set
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_lines, write_json
from pipeline.text.tokenizers import MOSES

RESULTS = Path(__file__).with_name("results") / "taught"


def number(name: str) -> int:
    """COCO's photos have one number, under the names of both 2014 and 2017."""
    return int(re.findall(r"\d+", name.partition(".")[0])[-1])


def measure(translator: Translator, rows: list[tuple[str, str, Path]]) -> dict[str, Any]:
    sources, references, photos = (list(column) for column in zip(*rows, strict=True))
    normalise = MOSES.normaliser(translator.languages[1])

    def bleu(lines: list[str]) -> float:
        found, wanted = (list(map(normalise, each)) for each in (lines, references))
        return round(BLEU(tokenize="none", force=True).corpus_score(found, [wanted]).score, 2)

    result: dict[str, Any] = {"lines": len(rows)}
    seen = as_photos(photos)  # each is encoded once
    for name, shown in (
        ("without", [None] * len(rows)),
        ("right", seen),
        ("wrong", seen[7:] + seen[:7]),
    ):
        results = translator.answer(map(Request, sources, shown))
        result[name] = {
            "bleu": bleu([each.translation for each in results]),
            "changed": sum(bool(each.changes) for each in results),
            "changes": [f"{c.word}: {c.old} -> {c.new}" for each in results for c in each.changes],
        }
        print(name, result[name]["bleu"], flush=True)
    return result


def main(model: str, multi30k: str, split: str, *folders: str) -> None:
    translator, data = Translator.load(model), Path(multi30k) / "data/task1"
    photos = {number(path.name): path for folder in folders for path in Path(folder).rglob("*.jpg")}
    sides = [read_lines(data / f"raw/{split}.{language}.gz") for language in translator.languages]
    found = [photos.get(number(name)) for name in read_lines(data / f"image_splits/{split}.txt")]
    rows = [
        (source, target, photo)
        for source, target, photo in zip(*sides, found, strict=True)
        if photo
    ]
    result = measure(translator, rows) | {"instructions": instruction_set()}
    write_json(RESULTS / Path(model).name / f"photos.{split}.json", result)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
