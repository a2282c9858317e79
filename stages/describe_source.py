"""Train the source-language models that the description models read, for one seed."""

from . import paths, run_stage, skip
from .planned import planned_run


def main(seed: str) -> None:
    for kind in ("lm", "mlm"):
        name, output = f"describe_source/{seed}/{kind}", paths.SOURCE_MODELS / seed / kind
        if run := planned_run(name):
            from .describe import fit_describer

            fit_describer(run, name, output)
        else:
            skip(output, paths.CURVES / name)


if __name__ == "__main__":
    run_stage(main)
