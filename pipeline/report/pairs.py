"""The report's section on CoMMuTE and DejaVu: a table of each, and its pairs."""

from typing import Any

from ..config.schema import Params
from ..evaluation.contrast_results import runs_of
from ..evaluation.contrastive import Commute, Contrasts
from ..evaluation.details import Details, Result, Scored
from ..evaluation.outputs import Outputs
from .exports import Table, verdict
from .illustrations import thumbnail
from .summary import shown_name

PAIRS, SIDE = 200, 160  # shown at most, and a photo's pixels
ACCURACIES = {"generated_accuracy": "writes", "accuracy": "prefers"}
VERDICTS = {1: "right", 0.5: "tie", 0: "wrong"}


def contrast_sections(params: Params, outputs: Outputs, details: Details) -> list[dict[str, Any]]:
    return [
        {"table": _table(params, each, scored, details.significance), **_pairs(outputs, each)}
        for each in Contrasts.of(params).values()
        if (scored := details.contrasts[each.title]).results
    ]


def _table(params: Params, contrasts: Contrasts, scored: Scored, significance: str) -> Table:
    records = [
        {"system": shown_name(name, result), **_record(result, params.evaluate.baseline)}
        for name, result in scored.results.items()
    ]
    note = f"{len(contrasts.rows)} lines"
    note += (
        f", without {contrasts.skipped} that lack a photo or a key." if contrasts.skipped else "."
    )
    caption = (
        f"{' to '.join(params.corpus.languages)}. {note} The percentage of lines on which a system "
        f"has the photo's sense. Brackets hold 95% intervals, from resampling pairs. {significance}"
    )
    return Table.of(contrasts.title, records, caption=caption, note=note)


def _record(result: Result, baseline: str) -> dict[str, str]:
    record, scores = {}, result.scores
    for name, label in ACCURACIES.items():
        if name in scores:
            low, high = scores[f"{name}_low"], scores[f"{name}_high"]
            record[label] = f"{scores[name]:.1f} ({low:.1f} to {high:.1f})"
        if test := result.tests.get(name):
            columns = verdict(test, "difference")
            record[f"{label}, against {baseline}"] = columns["difference"]
            record[f"{label}, p"] = columns["p"]
    if "chrf" in scores:
        record["chrF"] = f"{scores['chrf']:.1f}"
    if checked := scores.get("checked_articles"):
        record["wrong articles"] = f"{scores['wrong_articles']:.1f}% of {checked:.0f}"
    return record


def _pairs(outputs: Outputs, contrasts: Contrasts) -> dict[str, Any]:
    firsts = {name: next(iter(runs.values())) for name, runs in runs_of(outputs, contrasts).items()}
    found = {name: contrasts.lines(run) for name, run in firsts.items()}
    lines = [
        {
            "source": contrasts.sentences[row],
            "reference": contrasts.right[row],
            "photo": thumbnail(photo, SIDE),
            "written": [_line(own, row) for own in found.values()],
        }
        for row, photo in enumerate(contrasts.photos[: 2 * PAIRS])
        if photo
    ]
    return {
        "systems": list(found),
        "key": "reference" if isinstance(contrasts, Commute) else "stems",
        "pairs": [lines[start : start + 2] for start in range(0, len(lines), 2)],
        "total": (len(contrasts.rows) + 1) // 2,
    }


def _line(own: dict[str, list[Any]], row: int) -> dict[str, str]:
    """A system that brought scores alone is marked by them."""
    if "written" not in own:
        return {"text": "", "verdict": VERDICTS[own["accuracy"][row]], "remark": ", by its scores"}
    slip = "article_is_right" in own and own["article_is_right"][row] is False
    return {
        "text": own["written"][row],
        "verdict": VERDICTS[own["generated_accuracy"][row]],
        "remark": "; wrong article" * slip,
    }
