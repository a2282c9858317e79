"""Translate the validation and test sets with one trained model."""

from . import paths, run_stage
from .decoding import translate_splits


def main(model: str) -> None:
    weighed = paths.WEIGHED / model / "model"
    translate_splits(
        [weighed if weighed.exists() else paths.MODELS / model], paths.TRANSLATIONS / model
    )


if __name__ == "__main__":
    run_stage(main)
