"""Translates the validation and test sets with one model, or with several together."""

from importlib import import_module
from pathlib import Path

from pipeline.config.types import NO_PATH
from pipeline.corpora.split import part_of
from pipeline.decoding.splits import SplitDecoder
from pipeline.models.ensemble import load_models
from pipeline.models.stored import TrainedModel
from pipeline.ops.precision import decoding_device
from pipeline.support.files import staged
from pipeline.vision.store import FeatureFile

from . import paths
from .mask import read_mask
from .planned import planned_params
from .tokens import read_tokens


def translate_splits(models: list[Path], output: Path) -> None:
    params, model = planned_params(), load_models(models)
    if params.decode.judge != NO_PATH:
        model.judge = TrainedModel.load(Path(params.decode.judge))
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
    with staged(output) as folder:
        if params.uses_translator and not decoder.describes:
            import_module("stages.looking").prepare(params, decoder, folder)  # see plans.py
        decoder.write_all(splits, folder)
