"""Write the results as one HTML page."""

from pipeline.config.params import load_params
from pipeline.evaluation.outputs import Outputs
from pipeline.report.page import render
from pipeline.support.files import write_text

from . import paths, run_stage
from .evaluate import LAYOUT


def main() -> None:
    params = load_params()
    write_text(paths.REPORT / "index.html", render(params, Outputs(params, LAYOUT)))
    print(f"open {paths.REPORT / 'index.html'}")


if __name__ == "__main__":
    run_stage(main)
