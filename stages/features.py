"""Extract image features to HDF5, for what training reads or for the test sets."""

import shutil

from pipeline.vision.collect import collect
from pipeline.vision.inventory import Inventory

from . import paths, run_stage
from .planned import planned_params


def main(part: str) -> None:
    params = planned_params()
    inventory = Inventory.load(paths.INVENTORY / f"{part}.json")
    work = paths.RESUME / "features" / part
    features = collect(inventory, params.features, params.training.device, work)
    features.save(paths.FEATURES / f"{part}.h5")
    shutil.rmtree(work, ignore_errors=True)
    for name, counts in features.coverage.items():
        share = counts["with_image"] / max(counts["sentences"], 1)
        print(
            f"{name}: {counts['with_image']} of {counts['sentences']} sentences have an image ({share:.0%})"
        )


if __name__ == "__main__":
    run_stage(main)
