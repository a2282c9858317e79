"""What the stages that train or decode share: their plans, inputs and checkpoints."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipeline.config.params import load_params
from pipeline.config.schema import EXECUTION, Run
from pipeline.support.files import read_json
from pipeline.support.resume import Resume
from pipeline.text.masks import Mask

from . import paths


def planned(name: str) -> Any:
    """What `configure` wrote for the stage; None if the stage is not needed."""
    return read_json(paths.SETTINGS / f"{name}.json")


def planned_run(name: str) -> Run | None:
    """The plan's run, executed as params.yaml says now."""
    if not (plan := planned(name)):
        return None
    settings = plan["settings"]
    settings["training"] |= load_params().training.model_dump(include=EXECUTION)
    return Run.model_validate({key: settings[key] for key in Run.model_fields})


def resume(name: str, data: Iterable[Path]) -> Resume:
    plan = planned(name)
    return Resume(paths.RESUME / name, plan["settings"] | {"the code": plan["code"]}, data)


def read_mask() -> Mask:
    return Mask(**read_json(paths.MASK))
