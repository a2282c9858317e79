"""Score every system on every split, over its seeds and against the baseline."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.evaluation.curves import plot_rows
from pipeline.evaluation.metrics import Scorer
from pipeline.evaluation.results import evaluate_system, headline
from pipeline.evaluation.significance import coverage_note
from pipeline.support.files import staged, write_json

from . import paths, run_stage


def main() -> None:
    params = load_params()
    resources = Path(params.evaluate.resources)
    scorer = Scorer(params.evaluate.metrics, params.corpus.target, resources, resources)
    results = {
        split: {
            system: result
            for system in (*params.translators, *params.describe.variants)
            if (result := evaluate_system(params, scorer, split, system))
        }
        for split in ("val", *params.corpus.tests)
    }
    note = coverage_note(len(params.seeds))
    with staged(paths.METRICS) as metrics, staged(paths.EVALUATION) as details:
        for split, systems in results.items():
            for system, result in systems.items():
                write_json(
                    metrics / split / f"{system}.json",
                    headline(result, system in params.describe.variants),
                )
        write_json(
            details / "details.json",
            {"signatures": scorer.signatures, "significance": note, "results": results},
        )
        write_json(details / "curves.json", plot_rows(params))
    print(f"scores are in {paths.METRICS}/; see them with `dvc metrics show`. {note}")


if __name__ == "__main__":
    run_stage(main)
