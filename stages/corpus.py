"""Read the configured corpus into aligned files."""

from importlib import import_module
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.corpora.split import TRAINING_SPLITS, Split, part_of
from pipeline.support.files import write_lines
from pipeline.vision.inventory import Inventory

from . import paths, run_stage, skip


def main() -> None:
    params = load_params()
    corpus = params.corpus
    splits = import_module(f"pipeline.corpora.{corpus.name}").read(params)
    splits.setdefault("mono", Split([], [], []))
    for name in (*TRAINING_SPLITS, *corpus.tests):
        splits[name].write(paths.CORPUS / part_of(name), name, corpus.languages)
        print(f"{name}: {len(splits[name])} lines")
    write_lines(paths.CORPUS / "tests" / "splits.txt", corpus.tests)
    if not paths.PHOTOS.exists():
        skip(paths.PHOTOS)
    folder = paths.PHOTOS if corpus.name == "sample" else Path(corpus.images)
    for part, names in (("training", TRAINING_SPLITS), ("tests", corpus.tests)):
        inventory = Inventory.take({name: splits[name].images for name in names}, folder)
        inventory.save(paths.INVENTORY / f"{part}.json")


if __name__ == "__main__":
    run_stage(main)
