"""Write the results as one HTML page."""

from pathlib import Path

from pipeline.config.params import load_params
from pipeline.report.page import render
from pipeline.support.files import read_json, write_text

from . import paths, run_stage
from .evaluate import LAYOUT

DEFAULTS = Path("presets/defaults.yaml")


def main() -> None:
    details = read_json(paths.EVALUATION / "details.json")
    page = render(load_params(), load_params(DEFAULTS).model_dump(), LAYOUT, details, paths.REPORT)
    write_text(paths.REPORT / "index.html", page)
    print(f"open {paths.REPORT / 'index.html'}")


if __name__ == "__main__":
    run_stage(main)
