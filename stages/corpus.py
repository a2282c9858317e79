"""Read the configured corpus into aligned files, find its images, and say what was found."""

import shutil
from pathlib import Path

from pipeline.config.schema import Params
from pipeline.config.types import NO_PATH
from pipeline.corpora import reader_of
from pipeline.corpora.additions import read_sources, with_extras, without_extras
from pipeline.corpora.album import Album, folders_of
from pipeline.corpora.checks import examine, require_sound, summary
from pipeline.corpora.general import KINDS, read_general
from pipeline.corpora.held_out import CONTRASTS, FITTING, HeldOut
from pipeline.corpora.locating import require_images, take_inventory
from pipeline.corpora.seen import require_unseen
from pipeline.corpora.split import TRAINING_SPLITS, Split, part_of
from pipeline.evaluation.contrastive import Contrasts
from pipeline.evaluation.fitting_sets import read_sets
from pipeline.planning.runs import needing_images
from pipeline.support.files import write_json, write_lines

from . import paths, run_stage, skip
from .guards import unchanged
from .planned import planned_params


def main() -> None:
    params = planned_params()
    with unchanged(Path(params.corpus.path)):
        write_corpus(params)


def write_corpus(params: Params) -> None:
    corpus = params.corpus
    shutil.rmtree(paths.PHOTOS, ignore_errors=True)
    splits = with_extras(reader_of(corpus).read(without_extras(params), paths.PHOTOS), corpus)
    require_sound(splits, corpus)
    captions, contrasts = read_sources(params), read_contrasts(params)
    fitted = {f"{FITTING} ({n})": each.split for n, each in read_sets(params, paths.PHOTOS).items()}
    folders = folders_of(corpus, paths.PHOTOS)
    album = Album([*splits.values(), *contrasts.values(), *fitted.values(), captions], folders)
    held_out = HeldOut(splits | contrasts | fitted, album)
    held_out.require_apart([*corpus.tests, *contrasts])
    splits["train"] = held_out.from_train(corpus)
    splits["mono"] = held_out.from_captions("mono", splits["mono"])
    sources = held_out.from_captions("the teachers' captions", captions)
    kinds = KINDS if params.lessons.enabled else ()
    general = {k: held_out.from_general(k, read_general(k, corpus.languages)) for k in kinds}
    scored = {name: splits[name] for name in ("val", *corpus.tests)} | contrasts
    models = {"finetune.start": params.finetune.start, "decode.judge": params.decode.judge}
    notes = [
        note
        for key, model in models.items()
        if model != NO_PATH
        for note in require_unseen(key, Path(model), scored, corpus)
    ]
    training, tests = (
        take_inventory({name: splits[name] for name in names}, album, corpus)
        for names in (TRAINING_SPLITS, corpus.tests)
    )
    has_image = {name: part.has_image(name) for part in (training, tests) for name in part.lists}
    found = examine(splits, has_image, held_out, corpus)
    found["notes"] += notes
    print(summary(found))
    if systems := needing_images(params):
        require_images(systems[0], splits["train"], has_image["train"], corpus.image_folders[0])
    for name in has_image:
        splits[name].write(paths.CORPUS / part_of(name), name, corpus.languages)
    for kind, pairs in general.items():
        pairs.write(paths.GENERAL, kind, corpus.languages)
    write_lines(paths.CORPUS / "tests" / "splits.txt", corpus.tests)
    sources.write(paths.SOURCES, "mono", (corpus.target, corpus.source))
    training.save(paths.INVENTORY / "training.json")
    tests.save(paths.INVENTORY / "tests.json")
    write_json(paths.CORPUS / "found.json", found)
    skip(*(folder for folder in (paths.PHOTOS, paths.GENERAL) if not folder.exists()))


def read_contrasts(params: Params) -> dict[str, Split]:
    return {
        f"{CONTRASTS} ({contrasts.title})": Contrasts.held_out(folder, params.corpus.languages)
        for folder, contrasts in Contrasts.of(params).items()
    }


if __name__ == "__main__":
    run_stage(main)
