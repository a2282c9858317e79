"""The report's section on CoMMuTE and DejaVu: a table of each, and its pairs."""

from typing import Any

from ..config.schema import Params
from ..evaluation.contrast_results import MAIN, runs_of
from ..evaluation.contrastive import Commute, Contrasts
from ..evaluation.details import Details, Result, Scored
from ..evaluation.outputs import Outputs
from .exports import Table, verdict
from .illustrations import thumbnail
from .summary import CONTRAST_LABELS, shown_name

PAIRS, SIDE = 200, 160  # shown at most, and a photo's pixels
VERDICTS = {1: "right", 0.5: "tie", 0: "wrong"}


def contrast_sections(params: Params, outputs: Outputs, details: Details) -> list[dict[str, Any]]:
    return [
        {"tables": _tables(each, scored, details), **_pairs(outputs, each)}
        for each in Contrasts.of(params).values()
        if (scored := details.contrasts[each.title]).results
    ]


def _tables(contrasts: Contrasts, scored: Scored, details: Details) -> list[Table]:
    """One for each accuracy."""
    note = f"{len(contrasts.rows)} lines"
    note += (
        f", without {contrasts.skipped} that lack a photo or a key." if contrasts.skipped else "."
    )
    caption = (
        f"{details.task}. {note} Brackets hold 95% intervals, from resampling pairs. "
        + details.significance
    )
    return [
        Table.of(
            f"{contrasts.title}: how often a system {verb} the photo's sense",
            [
                {"system": shown_name(system, result), **_record(result, name, details.baseline)}
                for system, result in scored.results.items()
                if name in result.intervals
            ],
            caption=caption,
            note=note,
        )
        for name, verb in CONTRAST_LABELS.items()
    ]


def _record(result: Result, name: str, baseline: str) -> dict[str, str]:
    scores = result.scores
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    record = {CONTRAST_LABELS[name]: f"{scores[name]:.1f} ({low:.1f} to {high:.1f})"}
    if name == MAIN and "chrf" in scores:
        record["chrF"] = f"{scores['chrf']:.1f}"
    if checked := scores.get("checked_articles"):
        record["wrong articles"] = f"{scores['wrong_articles']:.1f}% of {checked:.0f}"
    test = result.tests.get(name)
    return record | (verdict(test, f"against {baseline}") if test else {})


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
        "title": contrasts.title,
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
