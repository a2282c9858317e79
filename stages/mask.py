"""Work out which source words to hide."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.support.files import write_json
from pipeline.text.masks import load_mask

from . import paths, run_stage


def main() -> None:
    params = load_params()
    mask = load_mask(params.corpus.mask, Path(params.evaluate.resources), Path(params.corpus.path))
    write_json(paths.MASK, {"words": mask.words, "limit": mask.limit, "sentences": mask.sentences})
    print(f"{len(mask.words)} words are masked")


if __name__ == "__main__":
    run_stage(main)
