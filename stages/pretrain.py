"""Train one system and seed on batches that are half gold and half synthetic."""

from . import paths, planned_run, run_stage, skip


def main(model: str) -> None:
    name = f"pretrain/{model}"
    if not (run := planned_run(name)):
        return skip(paths.PRETRAINED / model, paths.CURVES / name)
    from pipeline.training.job import train_translator

    train_translator(
        run, name, paths.PRETRAINED / model, paths.REVERSE if run.start == "reverse" else None
    )


if __name__ == "__main__":
    run_stage(main)
