"""Train the source-language models that the description models read, for one seed."""

from . import paths, planned_run, run_stage, skip


def main(seed: str) -> None:
    for kind in ("lm", "mlm"):
        name, output = f"describe_source/{seed}/{kind}", paths.SOURCE_MODELS / seed / kind
        if run := planned_run(name):
            from pipeline.training.describe import train_describer

            train_describer(run, name, output)
        else:
            skip(output, paths.CURVES / name)


if __name__ == "__main__":
    run_stage(main)
