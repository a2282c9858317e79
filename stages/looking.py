"""What decoding adds with look.enabled or evaluate.contrasts."""

from pathlib import Path

from pipeline.config.schema import Params
from pipeline.config.types import NO_PATH
from pipeline.corpora.split import Split, part_of
from pipeline.decoding.revising import Reviser
from pipeline.decoding.splits import SplitDecoder
from pipeline.evaluation.contrastive import RUN, Contrasts
from pipeline.support.files import write_json
from pipeline.translator import Translator
from pipeline.vision.inventory import Inventory

from . import paths


def prepare(params: Params, decoder: SplitDecoder, output: Path) -> None:
    """Give the decoder its reviser, and write the contrastive run."""
    translator = Translator(decoder.model, decoder.device, params.decode.precision, params.look)
    if params.look.enabled:
        names = "val", *params.corpus.tests
        written = {name: _as_written(name, params.corpus.languages) for name in names}
        decoder.reviser = Reviser(translator, params.decode.beam, written)
    if params.evaluate.contrasts != NO_PATH:
        write_json(output / RUN, Contrasts.of(params).run(translator, params.decode.beam))


def _as_written(name: str, languages: tuple[str, str]) -> tuple[list[str], list[Path | None]]:
    split = Split.read(paths.CORPUS / part_of(name), name, languages)
    inventory = Inventory.load(paths.INVENTORY / f"{part_of(name)}.json")
    return split.source, list(map(inventory.photo, split.images))
