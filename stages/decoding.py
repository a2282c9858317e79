"""Translates the validation and test sets with one model, or with several together."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.config.types import NO_PATH
from pipeline.corpora.split import Split, part_of
from pipeline.decoding.revising import Reviser
from pipeline.decoding.splits import SplitDecoder
from pipeline.evaluation.contrastive import RUN, Contrasts
from pipeline.models.ensemble import load_models
from pipeline.models.folder import TrainedModel
from pipeline.ops.precision import decoding_device
from pipeline.support.files import staged, write_json
from pipeline.translator import Translator
from pipeline.vision.inventory import Inventory
from pipeline.vision.store import FeatureFile

from . import paths
from .planned import read_mask
from .tokens import read_tokens


def translate_splits(models: list[Path], output: Path) -> None:
    params, model = load_params(), load_models(models)
    decoder = SplitDecoder(
        model, params.decode, decoding_device(params.training.device), read_mask()
    )
    if decoder.describes and "_" in model.run.system:
        decoder.writer = TrainedModel.load(paths.SOURCE_MODELS / str(model.run.seed) / "mlm")
    splits = {
        name: (
            read_tokens(name, params.corpus.languages, model.tokenizer),
            FeatureFile.load(paths.FEATURES / f"{part_of(name)}.h5")
            if decoder.sees_images
            else None,
        )
        for name in ("val", *params.corpus.tests)
    }
    contrasts = params.evaluate.contrasts != NO_PATH and not decoder.describes
    if contrasts or (params.look.enabled and not decoder.describes):
        translator = Translator(model, decoder.device, params.decode.precision, params.look)
        if params.look.enabled:
            written = {name: _as_written(name, params.corpus.languages) for name in splits}
            decoder.reviser = Reviser(translator, params.decode.beam, written)
    with staged(output) as folder:
        decoder.write_all(splits, folder)
        if contrasts:
            write_json(folder / RUN, Contrasts.of(params).run(translator, params.decode.beam))


def _as_written(name: str, languages: tuple[str, str]) -> tuple[list[str], list[Path | None]]:
    split = Split.read(paths.CORPUS / part_of(name), name, languages)
    inventory = Inventory.load(paths.INVENTORY / f"{part_of(name)}.json")
    return split.source, list(map(inventory.photo, split.images))
