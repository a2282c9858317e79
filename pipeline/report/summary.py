"""The tables of the report, and the one that a paper needs."""

from dataclasses import dataclass

from ..config.registry import METRIC_FILES
from ..config.schema import Params
from ..evaluation.curves import Curve
from ..evaluation.details import Details, Display, Result, SplitFacts
from ..evaluation.metrics import PHOTOGRAPHED, sign
from ..evaluation.outputs import Outputs
from .exports import Table, difference, p_value, verdict, with_spread

PUBLISHED_BY = (
    "Published figures: Calixto, Rios and Aziz (2019) for nmt, vmmt_f and vmmt_c (LSTM, means of four "
    "runs), who also quote Elliott and Kádár (2017) for imagination and Toyama et al. (2016) for "
    "model_g; Wu et al. (2021) for gated (Transformer-tiny). All had every photo. +BT is with "
    "back-translation; imagination's used other data."
)

PUBLISHED = {
    "test_2016_flickr": {
        "nmt": {"BLEU": 35.0, "BLEU +BT": 37.7, "METEOR": 54.9, "chrF3": 61.0, "BEER": 65.2},
        "vmmt_f": {"BLEU": 37.7, "BLEU +BT": 38.4, "METEOR": 56.0, "chrF3": 62.1, "BEER": 66.6},
        "vmmt_c": {"BLEU": 37.5, "BLEU +BT": 38.4, "METEOR": 55.7, "chrF3": 61.9, "BEER": 66.5},
        "model_g": {"BLEU": 36.5, "METEOR": 56.0},
        "imagination": {"BLEU": 36.8, "BLEU +BT": 37.8, "METEOR": 55.8},
        "gated": {"BLEU": 41.96},
    },
    "test_2017_flickr": {"vmmt_f": {"BLEU": 30.1}, "vmmt_c": {"BLEU": 26.1}},
    "test_2017_mscoco": {"vmmt_f": {"BLEU": 25.5}, "vmmt_c": {"BLEU": 21.8}},
}


def has_published(params: Params) -> bool:
    corpus = params.corpus
    return (corpus.name, corpus.languages, corpus.mask) == ("multi30k", ("en", "de"), "none")


LABELS = {
    "bleu": "BLEU",
    "chrf3": "chrF3",
    "meteor": "METEOR",
    "meteor_noparaphrase": "METEOR (no paraphrases)",
    "beer": "BEER",
    "sacrebleu": "sacreBLEU",
    "chrf": "chrF2",
    "ter": "TER",
    "colours_strict": "strict colour accuracy",
    "colours_relaxed": "relaxed colour accuracy",
    "colours_stems": "colour accuracy by stems",
    "people_strict": "strict accuracy on people",
    "people_relaxed": "relaxed accuracy on people",
    "mlt": "MLT accuracy",
} | {name: name for name in METRIC_FILES}
CONTRAST_LABELS = {
    "generated_accuracy": "writes",
    "accuracy": "prefers",
    "official_accuracy": "prefers, ties wrong",
    "wrong_articles": "wrong articles",
}


def label(score: str) -> str:
    return LABELS[score.removesuffix(PHOTOGRAPHED)]


def shown_name(system: str, result: Result) -> str:
    return f"{system} (outside)" if result.kind == "outside" else system


def best(results: dict[str, Result], score: str) -> list[str]:
    """The systems that share the best score."""
    values = {s: sign(score) * r.scores[score] for s, r in results.items() if score in r.scores}
    return [system for system, value in values.items() if value == max(values.values())]


@dataclass(frozen=True)
class SplitSummary:
    params: Params
    details: Details
    split: str

    @property
    def facts(self) -> SplitFacts:
        return self.details.splits[self.split]

    @property
    def image_view(self) -> str:
        """The ending of the scores in which an image could show."""
        return PHOTOGRAPHED if 0 < self.facts.photographed < self.facts.sentences else ""

    def results(self, describers: bool = False) -> dict[str, Result]:
        found = self.details.results[self.split].items()
        return {name: r for name, r in found if (r.kind == "describer") == describers}

    def tables(self) -> list[Table]:
        tables = [self._scores(self.split, self.results(), "")]
        if self.image_view:
            title = f"{self.split}, the sentences with a photo"
            tables.append(self._scores(title, self.results(), PHOTOGRAPHED))
        title = f"{self.split}, description models (pairs with an image)"
        tables += [self._conditions(), self._scores(title, self.results(True), "")]
        return [*tables, self._published()]

    def every_test(self) -> Table:
        records = [
            {
                "system": shown_name(system, result),
                "score": label(name) + (", with a photo" if PHOTOGRAPHED in name else ""),
                **verdict(test, f"against {self.params.evaluate.baseline} (95% interval)"),
                "p uncorrected": p_value(test.p_uncorrected),
            }
            for system, result in self.details.results[self.split].items()
            for name, test in result.tests.items()
        ]
        return self._table(f"{self.split}, the test of every score", records, "")

    def _scores(self, title: str, results: dict[str, Result], ending: str) -> Table:
        main, records = f"{self.facts.main}{ending}", []
        uneven = len({len(result.runs) for result in results.values()}) > 1
        for system, result in results.items():
            record = {"system": shown_name(system, result)}
            record |= {"runs": str(len(result.runs))} if uneven else {}
            record |= _columns(result.scores, ending)
            if result.kind == "describer":
                record["perplexity"] = with_spread(result.diagnostics, "perplexity", 2)
            if main in result.scores:
                score, margin = result.scores[main], result.intervals[main]
                record[f"{label(main)}, 95% interval"] = (
                    f"{max(score - margin, 0):.1f}–{score + margin:.1f}"
                )
            if main in result.tests:
                against = f"{label(main)} against {self.params.evaluate.baseline}"
                record |= verdict(result.tests[main], against)
            records.append(record)
        leaders = best(results, main)
        rows = [i for i, system in enumerate(results) if system in leaders]
        count = self.facts.photographed if ending else 0
        count = count or max((result.sentences for result in results.values()), default=0)
        bold = f" The best {label(main)} is in bold." if 0 < len(rows) < len(records) else ""
        return self._table(title, records, f"{count} sentences.{bold} ", rows if bold else [])

    def _published(self) -> Table:
        published = PUBLISHED.get(self.split, {}) if has_published(self.params) else {}
        records = [
            {"system": system} | {name: f"{score:.1f}" for name, score in published[system].items()}
            for system in self.params.systems
            if system in published
        ]
        return Table.of(
            f"{self.split}, as published", records, caption=PUBLISHED_BY, note=PUBLISHED_BY
        )

    def _conditions(self) -> Table:
        records = []
        for system, result in self.details.results[self.split].items():
            ending = "" if result.kind == "describer" else self.image_view
            main = f"{self.facts.main}{ending}"
            for condition, altered in result.conditions.items():
                record = {
                    "system": shown_name(system, result),
                    "input": condition.replace("_", " "),
                }
                record |= _columns(altered.scores, ending)
                if test := altered.tests.get(main):
                    record[f"{label(main)} against its usual input"] = difference(test)
                    record["p"] = verdict(test, "")["p"]
                if test := altered.baseline_tests.get(main):
                    against = f"against {self.params.evaluate.baseline}"
                    record[f"{label(main)} {against}"] = difference(test)
                    record[f"p {against}"] = verdict(test, "")["p"]
                records.append(record)
        caption = f"The {self.facts.photographed} sentences with a photo. "
        return self._table(f"{self.split}, with other inputs", records, caption)

    def _table(
        self, title: str, records: list[dict[str, str]], caption: str, best: list[int] | None = None
    ) -> Table:
        corpus, cells = (
            self.params.corpus,
            [cell for one in records for cell in (*one, *one.values())],
        )
        caption = f"{corpus.name}, {self.details.task}. {caption}"
        if any("±" in cell for cell in cells):
            caption += "± is the standard deviation over seeds. "
        if "p" in cells:
            caption += f"Differences have their 95% interval. {self.details.significance} "
        if "detectable" in cells:
            caption += "A true difference of the detectable size would be found four times in five."
        signatures = {
            label(name): signature
            for name, signature in self.details.signatures.items()
            if label(name) in cells
        }
        return Table.of(
            title, records, caption=caption.strip(), signatures=signatures, best=best or []
        )


def _columns(scores: dict[str, float], ending: str) -> dict[str, str]:
    return {LABELS[n]: with_spread(scores, n + ending) for n in LABELS if n + ending in scores}


def declared_diagnostics(outputs: Outputs) -> dict[str, Display]:
    """How each system wants its own figures shown."""
    everyones = (figures for system in outputs.systems for figures in system.figures)
    return {name: how for figures in everyones for name, how in figures.diagnostics.items()}


def diagnostics_table(outputs: Outputs, results: dict[str, Result], curves: list[Curve]) -> Table:
    records = []
    for system in (s for s in outputs.systems if s.figures and s.name in results):
        if not system.figures[0].selected:  # it was not trained
            continue
        figures = results[system.name].diagnostics
        record = {"system": system.name, "perplexity": with_spread(figures, "perplexity", 2)}
        if kept := [f"{c.kept['update']:.0f}" for c in curves if c.system == system.name]:
            record["update"] = ", ".join(kept)
        for name, how in system.figures[0].diagnostics.items():
            if name in figures:
                record[how.label] = with_spread(figures, name, how.digits)
        records.append(record)
    caption = "On val. Updates count as in the curves. Any ± is the standard deviation over seeds."
    return Table.of("At the checkpoint that was kept", records, caption=caption)


def data_table(coverage: dict[str, list[bool]], filtered: dict[str, dict[str, int]]) -> Table:
    records = [
        {
            "split": split,
            "sentences": str(len(has_image)),
            "with an image": f"{sum(has_image)} ({sum(has_image) / len(has_image):.0%})",
            "dropped as empty": str(filtered.get(split, {}).get("empty", 0)),
            "dropped as too long": str(filtered.get(split, {}).get("too_long", 0)),
        }
        for split, has_image in coverage.items()
        if has_image
    ]
    return Table.of("The data", records, caption="Sentences are counted before any is dropped.")
