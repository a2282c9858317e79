"""Translate the validation and test sets with each chat model. None needs training."""

from pathlib import Path

from pipeline.config.registry import CHAT
from pipeline.config.schema import ChatSystem, Params
from pipeline.support.errors import InputError
from pipeline.support.files import staged

from . import paths, run_stage, skip
from .planned import planned, planned_params


def main() -> None:
    params, output = planned_params(), paths.TRANSLATIONS / CHAT
    if not params.chat.systems:
        return skip(output)
    with staged(output) as folder:
        for name, row in params.chat.systems.items():
            print(f"{name}: {row.model}")
            translate(
                params, row, planned(CHAT)["settings"]["systems"][name]["revision"], folder / name
            )


def translate(params: Params, row: ChatSystem, revision: str, output: Path) -> None:
    """The row is the model alone: no judge reranks it, and no other model looks at its photos."""
    from pipeline.engines.loading import chat_engine
    from pipeline.ops.precision import decoding_device
    from pipeline.splits import write_chat_splits
    from pipeline.translator import Translator

    from .decoding import given_splits, write_contrasts

    device = decoding_device(params.training.device)
    pinned = row.model_copy(update={"revision": revision})
    engine = chat_engine(row.model, params.corpus.languages, pinned, device, None)
    if engine.record["revision"] != revision:
        raise InputError(f"{row.model} has changed since this run began; start the run again")
    translator = Translator(
        engine, device, look={"enabled": False, "glossary": params.look.glossary}
    )
    write_contrasts(params, translator, None, output)
    splits = given_splits(params, params.corpus.languages, translator.sees_photos, False)
    write_chat_splits(translator, splits, params, output)


if __name__ == "__main__":
    run_stage(main)
