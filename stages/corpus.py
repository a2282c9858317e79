"""Read the configured corpus into aligned files, find its images, and say what was found."""

import shutil
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.corpora import reader_of
from pipeline.corpora.additions import extra_tests, read_sources, with_extras, without_extras
from pipeline.corpora.checks import examine, require_sound, summary
from pipeline.corpora.general import KINDS, read_general
from pipeline.corpora.held_out import HeldOut
from pipeline.corpora.locating import require_images, take_inventory, with_own_photos
from pipeline.corpora.split import TRAINING_SPLITS, part_of
from pipeline.planning.runs import needing_images
from pipeline.support.files import write_json, write_lines

from . import paths, run_stage, skip


def main() -> None:
    params = load_params()
    corpus = params.corpus
    shutil.rmtree(paths.PHOTOS, ignore_errors=True)
    splits = with_extras(reader_of(corpus).read(without_extras(params), paths.PHOTOS), corpus)
    for name in (*TRAINING_SPLITS, *corpus.tests):
        require_sound(name, splits[name], corpus)
    held_out = HeldOut(splits)
    splits["train"] = held_out.from_pairs(splits["train"], corpus)
    splits["mono"] = held_out.from_captions("mono", splits["mono"])
    sources = held_out.from_captions("the teachers' captions", read_sources(params))
    for kind in KINDS if params.lessons.enabled else ():
        general = held_out.from_general(kind, read_general(kind, corpus.languages))
        general.write(paths.GENERAL, kind, corpus.languages)
    folders = [paths.PHOTOS] * paths.PHOTOS.exists() + corpus.image_folders
    if corpus.name == "table" and Path(corpus.path).is_dir():  # photos may lie beside the tables
        folders.append(Path(corpus.path))
    training, tests = (
        take_inventory({name: splits[name] for name in names}, folders)
        for names in (TRAINING_SPLITS, corpus.tests)
    )
    tests = with_own_photos(tests, extra_tests(corpus), Path(corpus.extra_tests))
    has_image = {name: part.has_image(name) for part in (training, tests) for name in part.lists}
    found = examine(splits, has_image, held_out, corpus)
    print(summary(found))
    if systems := needing_images(params):
        require_images(systems[0], splits["train"], has_image["train"], folders[0])
    for name in has_image:
        splits[name].write(paths.CORPUS / part_of(name), name, corpus.languages)
    write_lines(paths.CORPUS / "tests" / "splits.txt", corpus.tests)
    sources.write(paths.SOURCES, "mono", (corpus.target, corpus.source))
    training.save(paths.INVENTORY / "training.json")
    tests.save(paths.INVENTORY / "tests.json")
    write_json(paths.CORPUS / "found.json", found)
    skip(*(folder for folder in (paths.PHOTOS, paths.GENERAL) if not folder.exists()))


if __name__ == "__main__":
    run_stage(main)
