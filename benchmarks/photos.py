"""What photos do to ordinary captions: python -m benchmarks.photos MODEL MULTI30K PHOTOS...

Each split's photographed lines are translated once, and revised with their photos and with wrong ones.
"""

import re
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import torch
from sacrebleu import BLEU

from pipeline import Translator
from pipeline.ops.native import instruction_set
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_lines, write_json
from pipeline.text.tokenizers import MOSES

SPLITS = ("val", "test_2017_mscoco", "test_2016_flickr")
RESULTS = Path(__file__).with_name("results") / "commute" / "captions.json"


def number(name: str) -> int:
    """COCO's photos have one number, under the names of both 2014 and 2017."""
    return int(re.findall(r"\d+", name.partition(".")[0])[-1])


def measure(translator: Translator, rows: list[tuple[str, str, Path]]) -> dict[str, Any]:
    sources, references, photos = (list(column) for column in zip(*rows, strict=True))
    normalise, clock = MOSES.normaliser("de"), [time.process_time()]

    def bleu(lines: list[str]) -> float:
        found, wanted = (list(map(normalise, each)) for each in (lines, references))
        return round(BLEU(tokenize="none", force=True).corpus_score(found, [wanted]).score, 2)

    drafts = [[one.text for one in each] for each in translator.nbest(sources)]
    clock.append(time.process_time())
    translator.looker().see(photos)
    clock.append(time.process_time())
    result: dict[str, Any] = {"lines": len(rows), "without": bleu([each[0] for each in drafts])}
    for name, shown in (("right", photos), ("wrong", photos[7:] + photos[:7])):
        changes = translator.revise(sources, drafts, shown)
        clock.append(time.process_time())
        lines = [changes[i].translation if i in changes else d[0] for i, d in enumerate(drafts)]
        result[name] = {"bleu": bleu(lines), "changed": len(changes)}
    steps = zip(("text", "photo", "revising"), clock, clock[1:], strict=False)
    return result | {"cpu_seconds_a_line": {n: round((b - a) / len(rows), 2) for n, a, b in steps}}


def main(model: str, multi30k: str, *folders: str) -> None:
    translator, data = Translator.load(model), Path(multi30k) / "data/task1"
    eyes = translator.looker().eyes
    encode = eyes.photos
    once = cache(lambda photo: encode([photo])[0])
    eyes.photos = lambda pictures: torch.stack(list(map(once, pictures)))  # type: ignore[method-assign]
    photos = {number(path.name): path for folder in folders for path in Path(folder).rglob("*.jpg")}
    results: dict[str, Any] = {"model": Path(model).name, "instructions": instruction_set()}
    for split in SPLITS:
        sides = [read_lines(data / f"raw/{split}.{language}.gz") for language in ("en", "de")]
        found = [
            photos.get(number(name)) for name in read_lines(data / f"image_splits/{split}.txt")
        ]
        rows = [
            (source, target, photo)
            for source, target, photo in zip(*sides, found, strict=True)
            if photo
        ]
        results[split] = measure(translator, rows)
        print(split, results[split], flush=True)
        write_json(RESULTS, results)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
