"""Builds the report: one HTML page that needs no other file."""

import json
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from ..config.registry import ENSEMBLE
from ..config.schema import Params
from ..evaluation.details import Details
from ..evaluation.outputs import Entrant, Folders, Outputs, joined_curves
from ..support.files import flatten, read_json, read_lines
from . import summary
from .browser import MOST_LINES, browser_data
from .findings import findings
from .illustrations import looks
from .pairs import contrast_sections
from .plots import curve_figures, svg, topics, tsne_figure


def render(
    params: Params, defaults: dict[str, Any], folders: Folders, details: Details, home: Path
) -> str:
    """`details` are the evaluate stage's, and `home` is the folder that the page will lie in."""
    outputs, names = Outputs(params, folders), [*params.corpus.tests, "val"]
    splits = [summary.SplitSummary(params, details, name) for name in names]
    inventories = folders.images("train"), *map(folders.images, params.corpus.tests[:1])
    coverage = {split: part.has_image(split) for part in inventories for split in part.lists}
    labels = {name: how.label for name, how in summary.declared_diagnostics(outputs).items()}
    curves = joined_curves(outputs)
    plots = curve_figures(curves, labels, _search(params))
    found = read_json(path) if (path := folders.corpus / "found.json").exists() else {}
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        params=params,
        bases=list(dict.fromkeys(filter(None, map(_base, outputs.systems)))),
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
        contrasts=contrast_sections(params, outputs, details),
        curves={title: svg(figure) for title, figure in plots.items()},
        diagnostics=summary.diagnostics_table(outputs, details.results["val"], curves),
        maps={
            f"{system.name}: {'state after step 0' if system.kind == 'describer' else 'z'}": svg(
                one
            )
            for system in outputs.systems
            if (one := _vector_map(outputs, system))
        },
        code=code(),
        systems={system.name: description(system, params) for system in outputs.systems},
        settings=settings(params, defaults),
        data=summary.data_table(coverage, read_json(folders.tokens / "filtered.json")),
        browser=browser_data(outputs, names, params.evaluate.baseline, home),
        most_lines=MOST_LINES,
    )


def _search(params: Params) -> str:
    """How validation translated."""
    beam = params.training.validation_beam
    if beam == 1 or not params.systems:
        return "greedy"
    return f"beam {beam}" + "; greedy for descriptions" * bool(params.describe.variants)


def _base(system: Entrant) -> str:
    return system.figures[0].system.base if system.figures else ""


def _vector_map(outputs: Outputs, system: Entrant) -> Figure | None:
    path = system.folders[0] / "val.vectors.npy"
    if not system.figures or not path.exists():
        return None
    vectors = np.load(path)
    sources = read_lines(outputs.folders.tokens / "training" / f"val.{outputs.corpus.source}")
    rows = system.figures[0].splits["val"].rows or range(len(sources))
    return tsne_figure(vectors, topics([sources[row] for row in rows[: len(vectors)]]))


def code() -> dict[str, str]:
    try:
        release = version("vmmt")
    except PackageNotFoundError:
        release = "not installed"
    commit = _git("rev-parse", "--short=12", "HEAD") or "none"
    parts = {"the code": ("pipeline", "stages"), "params.yaml": ("params.yaml",)}
    if changed := [name for name, paths in parts.items() if _git("status", "-s", "--", *paths)]:
        commit += f", with uncommitted changes to {' and '.join(changed)}"
    return {"vmmt": release, "the workspace's commit": commit}


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()


def settings(params: Params, defaults: dict[str, Any]) -> list[tuple[str, str, str | None]]:
    """Each key, its value, and its default if that is another."""
    usual = flatten(defaults)
    return [
        (key, _written(value), _written(usual[key]) if usual.get(key, value) != value else None)
        for key, value in flatten(params.model_dump()).items()
    ]


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def description(system: Entrant, params: Params) -> str:
    if system.kind == "outside":
        folders = ", ".join(folder.name for folder in system.folders)
        return f"Translations from outside, in {params.evaluate.outside}: {folders}."
    if system.name == ENSEMBLE:
        return f"Every seed of {', '.join(params.ensemble)}, translating together."
    if system.kind == "describer":
        *source, target = (
            f"{'an' if m == 'lm' else 'a multimodal'} LM" for m in system.name.split("_")
        )
        return f"Describes the image with {target}" + (
            f", from the state of {source[0]} of the source." if source else "."
        )
    base = _base(system)
    return system.figures[0].system.description + (base and f" Its base is {base}.")
