"""Check all of params.yaml, and write for each stage what its result depends on."""

import os
from pathlib import Path

from pipeline.config.params import load_params
from pipeline.preflight import preflight, require_tracked
from pipeline.support.files import staged, write_json

from . import paths, run_check
from .guards import require_alone
from .plans import plans


def main() -> None:
    require_alone()
    # In a temporary or queued experiment, DVC_ROOT is the workspace that it was started from.
    require_tracked(Path("params.yaml"), Path(os.environ.get("DVC_ROOT", ".")))
    params = load_params()
    preflight(params, [paths.MODELS.parent, paths.CORPUS.parent])
    found = plans(params)
    with staged(paths.SETTINGS) as folder:
        write_json(folder / paths.PARAMS.name, params.model_dump())
        for name, plan in found.items():
            write_json(folder / f"{name}.json", plan)
    paths.MODELS.mkdir(exist_ok=True)  # `ensemble` depends on it, even if nothing is trained
    runs = sum("phase" in plan["settings"] for plan in found.values() if plan)
    print(f"settings are valid: {runs} training runs")


if __name__ == "__main__":
    run_check(main)
