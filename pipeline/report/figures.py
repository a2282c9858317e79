"""The report's pictures, as data URLs."""

import base64
import io
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from ..vision.photos import open_photo

CURVES = {
    "bleu": "Validation BLEU (greedy)",
    "perplexity": "Validation perplexity",
    "train_translation": "Training loss for a sentence",
    "kl": "Validation KL (nats)",
    "active_units": "Active units",
    "image_loss": "Validation image loss",
}


def curve_figures(curves: dict[str, list[dict[str, float]]]) -> dict[str, str]:
    """A plot for each figure that any model logged. A model has one colour in all of them."""
    figures = {}
    for name, title in CURVES.items():
        figure = Figure((4.4, 3), layout="constrained")
        axes = figure.subplots()
        for i, (model, rows) in enumerate(curves.items()):
            if points := [(row["update"], row[name]) for row in rows if name in row]:
                style = ("-", "--", ":")[i // 10 % 3]
                axes.plot(*zip(*points, strict=True), f"C{i % 10}.{style}", label=model)
        if axes.lines:
            axes.set_xlabel("update")
            axes.ticklabel_format(useOffset=False)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False, fontsize="small", ncols=1 + len(axes.lines) // 6)
            figures[title] = _svg(figure)
    return figures


def tsne_figure(vectors: np.ndarray, labels: list[str]) -> str | None:
    """None if the vectors are too few or all the same."""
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
    return _svg(figure)


def thumbnail(path: Path) -> str:
    photo, data = open_photo(path), io.BytesIO()
    photo.thumbnail((160, 160))
    photo.save(data, "JPEG", quality=70)
    return _url("image/jpeg", data)


def _svg(figure: Figure) -> str:
    data = io.BytesIO()
    with rc_context({"svg.hashsalt": "vmmt"}):  # the same results give the same page
        figure.savefig(data, format="svg", metadata={"Date": None})
    return _url("image/svg+xml", data)


def _url(kind: str, data: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(data.getvalue()).decode()}"
