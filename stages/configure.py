"""Check all of params.yaml, and write for each training run the settings that it reads."""

from pipeline.config.params import load_params
from pipeline.config.runs import plan
from pipeline.preflight import preflight
from pipeline.support.files import staged, write_json

from . import paths, run_stage


def main() -> None:
    params = load_params()
    preflight(params)
    runs = plan(params)
    with staged(paths.SETTINGS) as folder:
        write_json(folder / "corpus.json", params.corpus.model_dump())
        write_json(
            folder / "backtranslate.json",
            params.backtranslate.model_dump() if params.backtranslates else None,
        )
        for name, run in runs.items():
            write_json(folder / f"{name}.json", run.model_dump() if run else None)
    print(f"settings are valid: {sum(map(bool, runs.values()))} training runs")


if __name__ == "__main__":
    run_stage(main)
