"""Builds the report: one HTML page that needs no other file."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..config.schema import Params
from ..corpora.split import Split, part_of
from ..evaluation.curves import joined_curves
from ..evaluation.outputs import Outputs
from ..support import paths
from ..support.files import read_json, read_lines
from ..vision.photos import find_photos
from ..vision.store import FeatureFile
from . import summary
from .figures import curve_figures, thumbnail, tsne_figure
from .published import SOURCES
from .sentences import sentences, topics


def render(params: Params, outputs: Outputs) -> str:
    corpus, details = params.corpus, read_json(paths.EVALUATION / "details.json")
    results = details["results"]
    folders = {
        system: paths.TRANSLATIONS / params.runs(system)[0]
        for system in (*params.translators, *params.describe.variants)
    }
    splits = {
        name: Split.read(paths.TOKENS / part_of(name), name, corpus.languages)
        for name in ("val", *corpus.tests)
    }
    browser = {
        name: sentences(
            splits[name],
            {system: read_lines(folder / f"{name}.txt") for system, folder in folders.items()},
        )
        for name in corpus.tests or ["val"]
    }
    photos = find_photos(
        paths.PHOTOS if corpus.name == "sample" else Path(corpus.images),
        (sentence.image for shown in browser.values() for sentence in shown),
    )
    coverage = {
        split: counts
        for part in ("training", "tests")
        for split, counts in FeatureFile.load(paths.FEATURES / f"{part}.h5").coverage.items()
    }
    maps = {
        f"{system}: {'z' if system in params.systems else 'state after step 0'}": figure
        for system, folder in folders.items()
        if (figure := _vector_map(folder, splits["val"].source))
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        params=params,
        details=details,
        scores=summary.score_tables(params, results),
        conditions=summary.condition_table(results),
        diagnostics=summary.diagnostics_table(results),
        data=summary.data_table(coverage, read_json(paths.TOKENS / "filtered.json")),
        published=SOURCES if summary.has_published(params) else "",
        curves=curve_figures({c.run: c.rows for c in joined_curves(outputs)}),
        maps=maps,
        browser=browser,
        thumbnails={name: thumbnail(path) for name, path in photos.items()},
    )


def _vector_map(folder: Path, sources: list[str]) -> str | None:
    if not (folder / "val.vectors.npy").exists():
        return None
    vectors = np.load(folder / "val.vectors.npy")
    rows = read_json(folder / "figures.json")["splits"]["val"].get("rows", range(len(sources)))
    return tsne_figure(vectors, topics([sources[row] for row in rows[: len(vectors)]]))
