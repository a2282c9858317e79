"""Translate the validation and test sets with one trained model."""

from pipeline.config.params import load_params
from pipeline.decoding.splits import SplitDecoder
from pipeline.support.files import staged

from . import paths, run_stage


def main(model: str) -> None:
    params = load_params()
    with staged(paths.TRANSLATIONS / model) as folder:
        SplitDecoder([paths.MODELS / model], params.decode).write_all(
            ["val", *params.corpus.tests], folder
        )


if __name__ == "__main__":
    run_stage(main)
