"""Score every system on every split, over its seeds and against the baseline."""

from dataclasses import asdict

from pipeline.evaluation.contrast_results import ContrastResults, contrast_headline
from pipeline.evaluation.contrastive import Contrasts
from pipeline.evaluation.curves import plot_rows
from pipeline.evaluation.details import RESAMPLED, Details, packed
from pipeline.evaluation.metrics import scorer_for
from pipeline.evaluation.outputs import Folders, Outputs, joined_curves
from pipeline.evaluation.results import (
    SplitResults,
    headline,
    on_photographed,
    studies_the_image,
    task_of,
)
from pipeline.evaluation.significance import coverage_note
from pipeline.support.files import staged, write_bytes, write_json

from . import paths, run_stage
from .planned import planned_params

FOLDERS = Folders(paths.CORPUS, paths.INVENTORY, paths.TOKENS, paths.TRANSLATIONS, paths.CURVES)


def main() -> None:
    params = planned_params()
    outputs, scorer = Outputs(params, FOLDERS), scorer_for(params)
    seeds = max(len(system.folders) for system in outputs.systems)
    splits, results, contrasts, resampled = {}, {}, {}, {}
    signatures: dict[str, str] = {}
    for system in outputs.systems:
        if system.kind == "outside":
            print(f"{system.name}, from outside:", ", ".join(f.name for f in system.folders))
    with staged(paths.METRICS) as metrics, staged(paths.EVALUATION) as details:
        for split in outputs.splits:
            scored = SplitResults(outputs, scorer, split, params.evaluate.baseline)
            signatures |= scored.signatures()
            splits[split], results[split] = scored.facts(), scored.results
            resampled[split] = scored.resampled
            wide = studies_the_image(params, scored.results)
            for system in outputs.systems:
                if result := scored.results.get(system.name):
                    file = f"{split}/{system.name}.json"
                    write_json(metrics / file, headline(system, result, seeds))
                    if wide and (row := on_photographed(result)):
                        write_json(metrics / "photographed" / file, row)
            for warning in splits[split].notes:
                print(f"note on {split}: {warning}")
        for each in Contrasts.of(params).values():
            paired = ContrastResults(outputs, each, params.evaluate.baseline)
            contrasts[each.title], resampled[each.title] = paired.scored(), paired.resampled
            for name, result in paired.results.items():
                write_json(metrics / each.metrics / f"{name}.json", contrast_headline(result))
        note = coverage_note(min(facts.seeds for facts in splits.values()))
        task = task_of(params.corpus)
        whole = Details(
            signatures, note, splits, results, contrasts, task, params.evaluate.baseline
        )
        write_bytes(details / RESAMPLED, packed(resampled))
        write_json(details / "details.json", asdict(whole))
        write_json(details / "curves.json", plot_rows(joined_curves(outputs)))
    print(f"scores are in {paths.METRICS}/; see them with `dvc metrics show`. {note}")


if __name__ == "__main__":
    run_stage(main)
