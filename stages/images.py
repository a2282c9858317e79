"""Fingerprint the features for each system that reads them.

DVC gives every system's stages the same list of dependencies. They depend on these files, which for
a text-only system never change, and not on the features themselves.
"""

from pipeline.support.files import staged, write_json
from pipeline.support.resume import digest
from pipeline.vision.store import FeatureFile

from . import paths, run_stage
from .planned import planned


def main() -> None:
    training, tests = (paths.FEATURES / f"{part}.h5" for part in ("training", "tests"))
    known = {
        "training": digest([training]),
        "tests": digest([tests]),
        "photos": digest([paths.INVENTORY]),
        "names": sorted(FeatureFile.load(training).names),
    }
    with staged(paths.IMAGES) as folder:
        write_json(folder / "features.json", {part: known[part] for part in ("training", "tests")})
        for name, reads in planned("images")["settings"]["reads"].items():
            write_json(folder / f"{name}.json", {key: known[key] for key in reads})


if __name__ == "__main__":
    run_stage(main)
