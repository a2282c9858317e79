"""Translate the validation and test sets with every seed of the ensemble's systems together."""

from pipeline.config.registry import ENSEMBLE

from . import paths, run_stage, skip
from .planned import planned_params


def main() -> None:
    params, output = planned_params(), paths.TRANSLATIONS / ENSEMBLE
    if not params.ensemble:
        return skip(output)
    from .decoding import translate_splits

    members = [paths.MODELS / name for system in params.ensemble for name in params.runs(system)]
    translate_splits(members, output)


if __name__ == "__main__":
    run_stage(main)
