"""Train one system and seed on the gold pairs, and keep the weights with the best validation BLEU."""

from . import paths, run_stage
from .fitting import fit_translator
from .planned import planned_run


def main(model: str) -> None:
    run = planned_run(name := f"finetune/{model}")
    assert run
    fit_translator(run, name, paths.MODELS / model)


if __name__ == "__main__":
    run_stage(main)
