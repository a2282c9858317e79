"""Translates the validation and test sets with one model, or with several together."""

from pathlib import Path

from pipeline.config.registry import DESCRIBERS
from pipeline.config.schema import Params
from pipeline.config.types import NO_PATH
from pipeline.corpora.split import Split, part_of
from pipeline.evaluation.contrastive import Contrasts
from pipeline.models.ensemble import load_models
from pipeline.models.stored import TrainedModel
from pipeline.ops.precision import decoding_device
from pipeline.splits import Given, SplitTranslator
from pipeline.support.files import staged, write_json
from pipeline.translator import Translator
from pipeline.vision.inventory import Inventory
from pipeline.vision.store import FeatureFile

from . import paths
from .mask import read_mask
from .planned import planned_params


def translate_splits(models: list[Path], output: Path) -> None:
    params, model = planned_params(), load_models(models)
    run, decode, look, writer = model.run, params.decode, params.look, None
    if describes := run.system in DESCRIBERS:
        decode = decode.model_copy(update={"command": False, "beam": 1})
        look = look.model_copy(update={"enabled": False, "glossary": NO_PATH})
        if "_" in run.system:
            writer = TrainedModel.load(paths.SOURCE_MODELS / str(run.seed) / "mlm")
    elif params.decode.judge != NO_PATH:
        model.judge = TrainedModel.load(Path(params.decode.judge))

    device = decoding_device(params.training.device)
    splits = SplitTranslator(model, device, decode, look, read_mask(), writer)
    sees = describes or model.system.needs_image_at_test
    with staged(output) as folder:
        if not describes:
            write_contrasts(params, splits.translator, splits.options.get("beam"), folder)
        splits.write_all(given_splits(params, run.languages, look.enabled, sees), folder)


def write_contrasts(params: Params, translator: Translator, beam: int | None, folder: Path) -> None:
    for contrasts in Contrasts.of(params).values():
        write_json(folder / f"{contrasts.name}.json", contrasts.run(translator, beam=beam))


def given_splits(
    params: Params, languages: tuple[str, str], with_photos: bool, with_features: bool
) -> dict[str, Given]:
    def given(name: str) -> Given:
        part = part_of(name)
        text, photos = Split.read(paths.CORPUS / part, name, languages), {}
        if with_photos:
            inventory = Inventory.load(paths.INVENTORY / f"{part}.json")
            photos = {image: path for image in text.images if (path := inventory.photo(image))}
        features = FeatureFile.load(paths.FEATURES / f"{part}.h5") if with_features else None
        return Given(text, features, photos)

    return {name: given(name) for name in ("val", *params.corpus.tests)}
