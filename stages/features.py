"""Extract image features to HDF5, for what training reads or for the test sets."""

import shutil
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.corpora.split import TRAINING_SPLITS
from pipeline.support.files import read_lines
from pipeline.vision.collect import collect

from . import paths, run_stage


def main(part: str) -> None:
    params = load_params()
    splits = TRAINING_SPLITS if part == "training" else params.corpus.tests
    lists = {name: read_lines(paths.CORPUS / part / f"{name}.images") for name in splits}
    work = paths.RESUME / "features" / part
    features = collect(
        lists,
        paths.PHOTOS if params.corpus.name == "sample" else Path(params.corpus.images),
        params.features,
        params.training.device,
        work,
    )
    features.save(paths.FEATURES / f"{part}.h5")
    shutil.rmtree(work, ignore_errors=True)
    for name, counts in features.coverage.items():
        share = counts["with_image"] / max(counts["sentences"], 1)
        print(
            f"{name}: {counts['with_image']} of {counts['sentences']} sentences have an image ({share:.0%})"
        )


if __name__ == "__main__":
    run_stage(main)
