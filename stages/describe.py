"""Train one description model and seed."""

from pipeline.training.describe import train_describer

from . import paths, planned_run, run_stage


def main(model: str) -> None:
    run = planned_run(f"describe/{model}")
    assert run
    train_describer(run, f"describe/{model}", paths.MODELS / model)


if __name__ == "__main__":
    run_stage(main)
