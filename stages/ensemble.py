"""Translate the validation and test sets with every seed of the ensemble's systems together."""

from pipeline.config.params import load_params
from pipeline.config.registry import ENSEMBLE
from pipeline.support.files import staged

from . import paths, run_stage, skip


def main() -> None:
    params, output = load_params(), paths.TRANSLATIONS / ENSEMBLE
    if not params.ensemble:
        return skip(output)
    from pipeline.decoding.splits import SplitDecoder

    members = [paths.MODELS / name for system in params.ensemble for name in params.runs(system)]
    with staged(output) as folder:
        SplitDecoder(members, params.decode).write_all(["val", *params.corpus.tests], folder)


if __name__ == "__main__":
    run_stage(main)
