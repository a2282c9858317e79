"""Fit the weights with which one model infers the senses of words, and store it again with them."""

from dataclasses import replace

from pipeline.config.types import NO_PATH

from . import paths, run_stage, skip
from .planned import planned_params


def main(name: str) -> None:
    params, output = planned_params(), paths.WEIGHED / name
    if not params.look.fits:
        return skip(output)
    from pipeline.corpora.split import Split
    from pipeline.evaluation.fitting_sets import FittingSet, read_sets
    from pipeline.models.stored import TrainedModel
    from pipeline.ops.precision import decoding_device
    from pipeline.support.files import staged, write_lines
    from pipeline.translator import Translator
    from pipeline.vision.inventory import Inventory
    from pipeline.weighing import weigh

    model, look = TrainedModel.load(paths.MODELS / name), params.look.model_dump()
    look |= {"enabled": True, "glossary": NO_PATH}
    translator = Translator(model, decoding_device(params.training.device), look=look)
    val = Split.read(paths.CORPUS / "training", "val", model.run.languages)
    photos = [*map(Inventory.load(paths.INVENTORY / "training.json").photo, val.images)]
    rows = [row for row in zip(val.source, val.target, photos, strict=True) if row[2]]
    with staged(output) as folder:
        sets = read_sets(params, paths.PHOTOS)
        if rows:
            sets["val"] = FittingSet(Split(*([str(row[i]) for row in rows] for i in range(3))))
        senses, evidence = weigh(translator, sets)
        replace(model, senses=senses).save(folder / "model")
        for each, lines in evidence.items():
            write_lines(folder / f"{each}.txt", lines)
    for each, figures in senses["cross_validated"].items():
        print(f"{each}, cross-validated:", figures)


if __name__ == "__main__":
    run_stage(main)
