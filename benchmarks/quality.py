"""Validation BLEU of our trainer and fairseq's after equal updates: python -m benchmarks.quality MULTI30K"""

import contextlib
import sys
import tempfile
from pathlib import Path

from pipeline import fairseq
from pipeline.corpora.split import Split
from pipeline.decoding.search import translate_in_bulk
from pipeline.evaluation.formulas import bleu
from pipeline.models.stored import TrainedModel
from pipeline.support.errors import reporting_errors
from pipeline.support.files import write_json
from pipeline.support.resume import Resume
from pipeline.text.tokenizers import MOSES
from stages import paths

from .harness import prepare, run_stage
from .speed import hardware

# Both engines can train the reverse model, so the corpus is turned round to make it English to German.
RECIPE = (
    *("multi30k", "quick_adam", "systems=[nmt]", "corpus.source=de", "corpus.target=en"),
    *("corpus.tests=[]", "backtranslate.warm_start=false", "model.decoder_layers=4"),
    *("training.batch_unit=sentences", "training.batch_size=128"),
    *("reverse.epochs=3", "reverse.warmup=200", "reverse.sampled_words=0"),
)


def validation_bleu(folder: Path, engine: str, multi30k: Path) -> float:
    prepare(folder, *RECIPE, f"backtranslate.engine={engine}", f"corpus.path={multi30k}")
    run_stage(folder, "train_reverse")
    with contextlib.chdir(folder):
        val, resume = Split.read(paths.BPE, "val", ("en", "de")), Resume(paths.RESUME, {}, [])
        if engine == "fairseq":
            outputs = fairseq.backtranslate(
                paths.REVERSE, val.source, ("de", "en"), 1, resume, "cpu"
            )
        else:
            outputs = translate_in_bulk(
                TrainedModel.load(paths.REVERSE), val.source, 1, resume, "cpu"
            )
    hypotheses, references = (list(map(MOSES.join, lines)) for lines in (outputs, val.target))
    return round(bleu().corpus_score(hypotheses, [references]).score, 2)


def main(multi30k: str) -> None:
    results: dict[str, object] = {"hardware": hardware(), "settings": RECIPE}
    for side, engine in (("ours", "native"), ("peer", "fairseq")):
        with tempfile.TemporaryDirectory() as scratch:
            results[side] = validation_bleu(Path(scratch), engine, Path(multi30k).resolve())
        print(f"{side}: {results[side]} BLEU", flush=True)
    write_json(Path(__file__).with_suffix(".json"), results)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
