"""What `configure` wrote for the stages. None reads params.yaml, which may be edited in mid-run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipeline.config.schema import EXECUTION, Params, Run
from pipeline.support.files import read_json
from pipeline.support.resume import Resume

from . import paths


def planned(name: str) -> Any:
    """What `configure` wrote for the stage; None if the stage is not needed."""
    return read_json(paths.SETTINGS / f"{name}.json")


def planned_params() -> Params:
    """The settings that the plans were made of. plans.py says which of them each stage may use."""
    return Params.model_validate(read_json(paths.PARAMS))


def planned_run(name: str) -> Run | None:
    """The plan's run, with how it is to be executed, which is no part of a plan."""
    if not (plan := planned(name)):
        return None
    settings = plan["settings"]
    settings["training"] |= planned_params().training.model_dump(include=EXECUTION)
    return Run.model_validate({key: settings[key] for key in Run.model_fields})


def resume(name: str, data: Iterable[Path]) -> Resume:
    plan = planned(name)
    return Resume(paths.RESUME / name, plan["settings"] | {"the code": str(plan["code"])}, data)
