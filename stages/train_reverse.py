"""Train the text-only model that translates the target language into the source language."""

from pipeline import fairseq

from . import paths, run_stage, skip
from .planned import planned_params, planned_run, resume


def main() -> None:
    if not (run := planned_run("reverse")):
        skip(paths.REVERSE, paths.CURVES / "reverse")
    elif planned_params().backtranslate.engine == "fairseq":
        if run.optimizer != "adam":
            print(f"note: fairseq has no {run.optimizer}, so Adam trains the reverse model")
        fairseq.train_reverse(run, paths.BPE, paths.REVERSE, work := resume("reverse", [paths.BPE]))
        work.finish()
        skip(paths.CURVES / "reverse")
    else:
        from .fitting import fit_translator

        fit_translator(run, "reverse", paths.REVERSE, masked=False)


if __name__ == "__main__":
    run_stage(main)
