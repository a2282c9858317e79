"""Train one system and seed on the gold pairs, and keep the weights with the best validation BLEU."""

from pipeline.training.job import train_translator

from . import paths, planned_run, run_stage


def main(model: str) -> None:
    name = f"finetune/{model}"
    run = planned_run(name)
    assert run
    train_translator(
        run,
        name,
        paths.MODELS / model,
        paths.PRETRAINED / model if run.start == "pretrained" else None,
    )


if __name__ == "__main__":
    run_stage(main)
