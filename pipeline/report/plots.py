"""The report's plots."""

import io
from collections import Counter
from itertools import count, cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..evaluation.curves import Curve
from .illustrations import data_url

CURVES = {
    "perplexity": "Validation perplexity",
    "train_translation": "Training loss for a sentence",
}
OF_MEAN = "_of_mean"  # NAME_of_mean is what NAME would be without a model, and is drawn beside it
LABEL = 0.07  # the share of a plot's height that a seed's label needs
MARKERS, DASHES = "os^Dv<>pPXh", ("-", (0, (4, 3)), (0, (1, 2)), (2, (6, 2, 1, 2)))


def curve_figures(curves: list[Curve], labels: dict[str, str], search: str) -> dict[str, Figure]:
    """A plot for each figure that any model logged. `labels` has the systems' own."""
    titles = {"bleu": f"Validation BLEU ({search})"} | CURVES
    titles |= {
        name: f"{'Training' if name.startswith('train_') else 'Validation'} {label}"
        for name, label in labels.items()
        if not (name.endswith(OF_MEAN) and name.removesuffix(OF_MEAN) in labels)
    }
    return {
        title: _curve_figure(curves, name)
        for name, title in titles.items()
        if any(name in row for curve in curves for row in curve.rows)
    }


def _curve_figure(curves: list[Curve], name: str) -> Figure:
    """Each system has its own dashes and hollow marker, so lines that coincide all still show."""
    figure = Figure((4.6, 3.5), layout="constrained")
    axes = figure.subplots()
    systems = list(dict.fromkeys(curve.system for curve in curves))
    legend: dict[str, Line2D] = {}
    guides: dict[str, Line2D] = {}
    ends = []
    for i, (system, marker, dashes) in enumerate(zip(systems, cycle(MARKERS), cycle(DASHES))):
        colour, size = f"C{i % 10}", 4 + 1.5 * (i % 4)
        for curve in (curve for curve in curves if curve.system == system):
            if not (points := _points(curve, name)):
                continue
            (line,) = axes.plot(*points, c=colour, ls=dashes, lw=1.2, marker=marker, mfc="none")
            line.set(markersize=size, markevery=1 + len(points[0]) // 15)
            legend[system] = line
            if len(curves) > len(systems):
                ends.append((points[1][-1], points[0][-1], curve.run.rpartition("-")[2], colour))
            if curve.pretrained:
                guides["pre-training ends"] = axes.axvline(
                    curve.pretrained, c="0.6", lw=0.8, zorder=0
                )
            if points := _points(curve, name + OF_MEAN):
                (guides["predicting the mean"],) = axes.plot(*points, "_:", c="0.2", lw=1)
            if name in curve.kept:
                kept = curve.kept["update"], curve.kept[name]
                axes.plot(
                    *kept, "*", c=colour, ms=5 + 1.4 * size, mec="k", mew=0.5, zorder=20 - size
                )
                guides["kept"] = Line2D(
                    [], [], ls="", marker="*", c="0.7", ms=11, mec="black", mew=0.5
                )
    _name_seeds(axes, ends)
    axes.set_xlabel("update" + "; a line ends in its seed" * bool(ends))
    axes.locator_params(nbins=5)
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    legend |= guides
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize="small",
    )
    return figure


def _name_seeds(axes: Axes, ends: list[tuple[float, float, str, str]]) -> None:
    """In the margin, level with each line's end. Where there is no room, the lower goes further out."""
    (low, high), right = axes.get_ylim(), axes.get_xlim()[1]
    axes.set_xlim(right=right)
    width = 3 + 4.5 * max((len(seed) for _, _, seed, _ in ends), default=0)  # points
    lowest: dict[int, float] = {}  # of each column of labels
    for y, x, seed, colour in sorted(ends, reverse=True):
        column = next(i for i in count() if not lowest.get(i, np.inf) - y < LABEL * (high - low))
        lowest[column] = y
        axes.hlines(y, x, right, colors=colour, lw=0.4, alpha=0.5)
        style: Any = {"textcoords": "offset points", "c": colour, "size": 7, "va": "center"}
        axes.annotate(seed, (right, y), (2 + column * width, 0), annotation_clip=False, **style)


def _points(curve: Curve, name: str) -> list[tuple[float, ...]]:
    return list(
        zip(*((row["update"], row[name]) for row in curve.rows if name in row), strict=True)
    )


def tsne_figure(vectors: np.ndarray, labels: list[str]) -> Figure | None:
    """None if the vectors are too few or all the same."""
    from sklearn.manifold import TSNE  # a second to load, and text-only systems have no vectors

    if len(np.unique(vectors, axis=0)) < 5:
        return None
    tsne = TSNE(perplexity=min(30, len(vectors) / 4), init="random", max_iter=500, random_state=0)
    points = tsne.fit_transform(vectors)
    figure = Figure((4.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label in sorted(set(labels), key=lambda label: (label != "other", label)):
        chosen = points[np.array(labels) == label]
        axes.scatter(
            chosen[:, 0],
            chosen[:, 1],
            9,
            "lightgray" if label == "other" else None,
            label=label.replace("$", r"\$"),
        )
    axes.axis("off")
    figure.legend(loc="outside right center", frameon=False, fontsize="small")
    return figure


def topics(lines: list[str], most: int = 6) -> list[str]:
    """To colour a t-SNE: for each line the rarest of a few common long words that it has."""
    frequency = Counter(
        word
        for line in lines
        for word in dict.fromkeys(line.split())
        if len(word) > 3 and word.isalpha()
    )
    common = [word for word, n in frequency.most_common() if n <= len(lines) / 5][:most]
    return [
        next((word for word in reversed(common) if word in line.split()), "other") for line in lines
    ]


def svg(figure: Figure) -> str:
    data = io.BytesIO()
    # The salt makes the same results give the same page. The browser draws the letters.
    with rc_context({"svg.hashsalt": "vmmt", "svg.fonttype": "none"}):
        figure.savefig(data, format="svg", metadata={"Date": None})
    return data_url("image/svg+xml", data.getvalue())
