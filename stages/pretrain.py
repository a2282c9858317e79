"""Train one system and seed on batches that have equal parts of gold and synthetic pairs."""

from . import paths, run_stage, skip
from .planned import planned_run


def main(model: str) -> None:
    if not (run := planned_run(name := f"pretrain/{model}")):
        return skip(paths.PRETRAINED / model, paths.CURVES / name)
    from .fitting import fit_translator

    fit_translator(run, name, paths.PRETRAINED / model)


if __name__ == "__main__":
    run_stage(main)
