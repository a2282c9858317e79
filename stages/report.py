"""Write the results as one HTML page."""

from pipeline.config.params import load_params
from pipeline.report.page import render
from pipeline.support.files import write_text

from . import paths, run_stage


def main() -> None:
    write_text(paths.REPORT / "index.html", render(load_params()))
    print(f"open {paths.REPORT / 'index.html'}")


if __name__ == "__main__":
    run_stage(main)
