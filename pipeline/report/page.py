"""Builds the report: one HTML page that needs no other file."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from ..config.schema import Params
from ..evaluation.curves import joined_curves
from ..evaluation.layout import Layout
from ..evaluation.outputs import Outputs, System
from ..support.files import read_json, read_lines
from . import provenance, summary
from .contrasts import contrast_section
from .figures import curve_figures, svg, topics, tsne_figure
from .findings import findings
from .pictures import looks
from .sentences import MOST_LINES, browser_data


def render(
    params: Params, defaults: dict[str, Any], layout: Layout, details: dict[str, Any], home: Path
) -> str:
    """`details` are the evaluate stage's, and `home` is the folder that the page will lie in."""
    outputs, names = Outputs(params, layout), [*params.corpus.tests, "val"]
    splits = [summary.SplitSummary(params, details, name) for name in names]
    inventories = layout.images("train"), *map(layout.images, params.corpus.tests[:1])
    coverage = {split: part.has_image(split) for part in inventories for split in part.lists}
    labels = {name: how["label"] for name, how in summary.declared_diagnostics(outputs).items()}
    curves = curve_figures(joined_curves(outputs), labels)
    found = read_json(path) if (path := layout.corpus / "found.json").exists() else {}
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        params=params,
        findings=findings(splits, outputs.systems, coverage["train"]),
        data_notes=found.get("notes", []),
        warnings=found.get("warnings", []),
        splits=splits,
        looks={
            f"{system.name} on {name}": sentences
            for system in outputs.systems
            for name in names[:1]
            if (sentences := looks(outputs, system, name))
        },
        contrasts=contrast_section(params, outputs),
        curves={title: svg(figure) for title, figure in curves.items()},
        diagnostics=summary.diagnostics_table(outputs, details["results"]["val"]),
        maps={
            f"{system.name}: {'state after step 0' if system.kind == 'describer' else 'z'}": svg(
                one
            )
            for system in outputs.systems
            if (one := _vector_map(outputs, system))
        },
        code=provenance.code(),
        systems={system.name: provenance.description(system, params) for system in outputs.systems},
        settings=provenance.settings(params, defaults),
        data=summary.data_table(coverage, read_json(layout.tokens / "filtered.json")),
        browser=browser_data(outputs, names, params.evaluate.baseline, home),
        most_lines=MOST_LINES,
    )


def _vector_map(outputs: Outputs, system: System) -> Figure | None:
    path = system.folders[0] / "val.vectors.npy"
    if not system.figures or not path.exists():
        return None
    vectors = np.load(path)
    sources = read_lines(outputs.layout.tokens / "training" / f"val.{outputs.corpus.source}")
    rows = system.figures[0]["splits"]["val"].get("rows", range(len(sources)))
    return tsne_figure(vectors, topics([sources[row] for row in rows[: len(vectors)]]))
