"""Write the results as one HTML page."""

from pipeline.config.params import check
from pipeline.evaluation.details import Details, read_record
from pipeline.report.page import render
from pipeline.support.files import write_text

from . import paths, run_stage
from .evaluate import FOLDERS
from .planned import planned_params


def main() -> None:
    details = read_record(Details, paths.EVALUATION / "details.json")
    defaults = check({}, "presets/defaults.yaml").model_dump()
    page = render(planned_params(), defaults, FOLDERS, details, paths.REPORT)
    write_text(paths.REPORT / "index.html", page)
    print(f"open {paths.REPORT / 'index.html'}")


if __name__ == "__main__":
    run_stage(main)
