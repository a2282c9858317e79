"""Train one seed's text-only teacher, on batches that are half gold and half back-translated."""

from . import paths, run_stage, skip
from .planned import planned_run


def main(seed: str) -> None:
    if not (run := planned_run(name := f"teach/{seed}")):
        return skip(paths.TEACHERS / seed, paths.CURVES / name)
    from .fitting import fit_translator

    fit_translator(run, name, paths.TEACHERS / seed, masked=False)


if __name__ == "__main__":
    run_stage(main)
