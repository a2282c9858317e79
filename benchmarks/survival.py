"""What survives translation, with and without carrying: python -m benchmarks.survival MODEL MULTI30K

The sentences in carrying/ were written by a language model. Braces mark what must come out as it
was typed. The rules were tuned on tuning.txt and on Multi30k's val, and not on unseen.txt.
"""

import re
import sys
import time
from pathlib import Path

from sacrebleu import BLEU

from pipeline import Translator
from pipeline.ops.native import instruction_set
from pipeline.sheets.filling import concerns
from pipeline.support.errors import reporting_errors
from pipeline.support.files import read_lines, write_json
from pipeline.text.plain import with_separators
from pipeline.text.tokenizers import MOSES

SENTENCES = Path(__file__).with_name("carrying")
# Words three times in a row, or some letters five times.
LOOP = re.compile(r"(?<!\S)((?:\S+ )+?)\1\1|(\S{1,6}?)\2{4}")


def kept(item: str, translation: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(item)}(?!\w)", translation))


def survival(translator: Translator, path: Path, carry: bool) -> dict[str, int]:
    lines = read_lines(path)
    outputs = translator.translate([re.sub("[{}]", "", line) for line in lines], carry=carry)
    results = [
        kept(with_separators(item, *translator.model.run.languages), output) or kept(item, output)
        for line, output in zip(lines, outputs, strict=True)
        for item in re.findall("{(.*?)}", line)
    ]
    return {"sentences": len(lines), "items": len(results), "kept": sum(results)}


def by_kind(translator: Translator, carry: bool) -> dict[str, str]:
    shares = {}
    for section in (SENTENCES / "kinds.md").read_text("utf-8").split("\n# ")[1:]:
        kind, *rows = section.splitlines()
        lines, patterns = zip(*(row.split(" => ") for row in rows), strict=True)
        found = map(re.search, patterns, translator.translate(lines, carry=carry))
        shares[kind] = f"{sum(map(bool, found))} of {len(rows)}"
    return shares


def validation(translator: Translator, multi30k: Path, carry: bool) -> dict[str, float]:
    run = translator.model.run
    sources, references = (
        read_lines(multi30k / f"data/task1/raw/val.{language}.gz")
        for language in (run.source, run.target)
    )
    start = time.process_time()
    found = [best for (best,) in translator.nbest(sources, n=1, carry=carry)]
    outputs = [best.text for best in found]
    seconds = time.process_time() - start
    tokens = [list(map(MOSES.normaliser(run.target), lines)) for lines in (outputs, references)]
    numbers = [
        kept(number, output)
        for source, output in zip(sources, outputs, strict=True)
        for number in re.findall(r"\d+", source)
    ]
    marked = [
        bool(concerns(source, *best, run.languages))
        for source, best in zip(sources, found, strict=True)
    ]

    def bleu(*kinds: bool) -> float:
        ours, theirs = (
            [x for x, m in zip(side, marked, strict=True) if m in kinds] for side in tokens
        )
        return round(BLEU(tokenize="none", force=True).corpus_score(ours, [theirs]).score, 2)

    return {
        "bleu": bleu(True, False),
        "marked_for_review": sum(marked),
        "bleu_marked": bleu(True),
        "bleu_unmarked": bleu(False),
        "sacrebleu": round(BLEU().corpus_score(outputs, [references]).score, 2),
        "numbers": len(numbers),
        "numbers_lost": numbers.count(False),
        "loops": sum(bool(LOOP.search(f"{line} ")) for line in tokens[0]),
        "empty": outputs.count(""),
        "cpu_seconds": round(seconds, 1),
    }


def main(model: str, multi30k: str) -> None:
    translator = Translator.load(model)
    results: dict[str, object] = {
        "model": Path(model).name,
        "trained": translator.model.run.model_dump(include={"model", "phase"}),
        "device": str(translator.device),
        "instructions": instruction_set(),
    }
    for name, carry in (("carried", True), ("not_carried", False)):
        figures = {p.stem: survival(translator, p, carry) for p in sorted(SENTENCES.glob("*.txt"))}
        results[name] = figures | {
            "kinds": by_kind(translator, carry),
            "val": validation(translator, Path(multi30k), carry),
        }
        print(name, results[name], flush=True)
    write_json(
        Path(__file__).with_name("results") / "survival" / f"{Path(model).name}.json", results
    )


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
