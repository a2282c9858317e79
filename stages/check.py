"""A workspace's `make test`, and no stage of the graph: try each listed system on made-up pairs."""

from pipeline.config.params import load_params
from pipeline.planning.runs import finetune_run, plan
from pipeline.training.trial import try_system

from . import run_check


def main() -> None:
    plan(params := load_params())
    for system in params.systems:
        try_system(finetune_run(params, system, params.seeds[0]))
        print(f"{system}: ok")


if __name__ == "__main__":
    run_check(main)
