"""Train the text-only model that translates the target language into the source language."""

from pipeline.config.schema import Run
from pipeline.support.files import read_json

from . import paths, planned_run, run_stage, skip


def main() -> None:
    if fairseq_run := read_json(paths.SETTINGS / "reverse_fairseq.json"):
        from pipeline import fairseq

        fairseq.train_reverse(Run.model_validate(fairseq_run))
        skip(paths.CURVES / "reverse")
    elif run := planned_run("reverse"):
        from pipeline.training.job import train_translator

        train_translator(run, "reverse", paths.REVERSE)
    else:
        skip(paths.REVERSE, paths.CURVES / "reverse")


if __name__ == "__main__":
    run_stage(main)
