"""Work out which source words to hide."""

from pathlib import Path

from pipeline.support.files import read_json, write_json
from pipeline.text.masks import Mask, load_mask

from . import paths, run_stage
from .planned import planned_params


def read_mask() -> Mask:
    return Mask(**read_json(paths.MASK))


def main() -> None:
    params = planned_params()
    mask = load_mask(params.corpus.mask, Path(params.evaluate.resources), Path(params.corpus.path))
    write_json(paths.MASK, {"words": mask.words, "limit": mask.limit, "sentences": mask.sentences})
    print(f"{len(mask.words)} words are masked")


if __name__ == "__main__":
    run_stage(main)
