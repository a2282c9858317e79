"""Every metric in one shape: counts for each sentence, and a formula over their sums."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu.metrics import CHRF, TER

from ..config.registry import METRIC_FILES
from ..config.schema import METRICS, Params
from ..support.errors import InputError, suggestion
from ..support.imports import import_own
from . import formulas, ngrams, probes
from .beer import Beer
from .forms import Forms, is_lower_cased
from .formulas import bleu, tokeniser_of
from .meteor import Meteor

ON_PLAIN_TEXT = ("sacrebleu", "chrf", "ter")
LOWER_IS_BETTER = ("ter", "wrong_articles")
PHOTOGRAPHED = "_photographed"  # ends the name of a score on the sentences that have a photo


@dataclass(frozen=True)
class Measure:
    """One score, against one set of references."""

    name: str
    counter: Callable[[list[str]], np.ndarray]  # lines -> [sentences, k]
    formula: Callable[[np.ndarray], np.ndarray]  # [..., k] -> [...], from 0 to 100
    settings: str
    plain: bool = False

    def count(self, text: Forms) -> np.ndarray:
        return self.counter(self._lines(text))

    def signature(self, texts: Sequence[Forms]) -> str:
        """sacrebleu says what it did to the texts. This also says what was done before."""
        lines = [line for text in texts for line in self._lines(text)]
        settings = self.settings.replace(
            "case:mixed", "case:lc" if is_lower_cased(lines) else "case:mixed"
        )
        return settings.replace("tok:none", f"tok:{texts[0].tokeniser}")

    def _lines(self, text: Forms) -> list[str]:
        return text.plain if self.plain else text.tokens


class Scorer:
    """Making one finds what its metrics need, or says what is missing."""

    def __init__(
        self,
        metrics: Sequence[str],
        language: str,
        beer: Path | None = None,
        meteor: Path | None = None,
        keys: Path | None = None,
    ) -> None:
        for name in metrics:
            if name not in METRICS:
                raise InputError(f"unknown metric {name!r}; {suggestion(name, METRICS)}")
        self.metrics = [name for name in METRICS if name in metrics]
        self.own = {name: metric_function(name) for name in metrics if name in METRIC_FILES}
        self.language, self.keys = language, keys
        self.meteor = Meteor(language, meteor) if "meteor" in metrics else None
        self.beer = Beer(beer) if "beer" in metrics else None

    def key_files(self, split: str | None) -> dict[str, Path]:
        """By score. Only Multi30k's German test sets have any."""
        if self.language != "de" or split not in probes.SPLITS:
            return {}
        asked = (metric for metric in self.metrics if metric in probes.PROBES)
        return {
            n: p for metric in asked for n, p in probes.key_files(metric, split, self.keys).items()
        }

    def measures(
        self,
        references: Sequence[Forms],
        split: str | None = None,
        sources: list[str] | None = None,
    ) -> list[Measure]:
        """`references` are whole translations of the same sentences."""
        tokens = [text.tokens for text in references]
        found = []
        for name in self.metrics:
            if name in self.own:
                found.append(_own(name, self.own[name], sources, references[0].plain))
            elif name == "meteor" and self.meteor:
                meteor, counter = self.meteor, partial(self.meteor.count, references=tokens)
                found.append(Measure(meteor.name, counter, meteor.formula, meteor.signature))
            elif name == "beer" and self.beer:
                found.append(_beer(self.beer, tokens))
            elif name not in probes.PROBES:
                found.append(self._of_sacrebleu(name, references))
        return [*found, *self._accuracies(tokens[0], split)]

    def _of_sacrebleu(self, name: str, references: Sequence[Forms]) -> Measure:
        if name == "ter":
            return self._ter(references)
        plain = name in ON_PLAIN_TEXT
        wanted = [text.plain if plain else text.tokens for text in references]
        if name.startswith("chrf"):
            beta, extra = (2, "") if plain else (3, "|beta:3|tok:none")
            return Measure(
                name,
                lambda lines: ngrams.chrf_counts([lines, *wanted], beta),
                partial(formulas.chrf, beta=beta),
                _signature(CHRF(beta=beta), wanted) + extra,
                plain,
            )
        metric = bleu(self.language if plain else None)

        def split(lines: list[str]) -> list[str]:
            return [metric.tokenizer(line.rstrip()) for line in lines]

        words = list(map(split, wanted))
        return Measure(
            name,
            lambda lines: ngrams.bleu_counts([split(lines), *words]),
            formulas.bleu_of_counts,
            _signature(metric, wanted),
            plain,
        )

    def _ter(self, references: Sequence[Forms]) -> Measure:
        tokeniser = tokeniser_of(self.language)
        asian, plain = (
            tokeniser in ("zh", "ja-mecab"),
            tokeniser != "char",
        )  # TER cannot split those
        metric: Any = TER(normalized=asian, asian_support=asian)
        wanted = metric._cache_references([r.plain if plain else r.tokens for r in references])

        def count(i: int, line: str) -> Sequence[float]:
            return metric._compute_segment_statistics(metric._preprocess_segment(line), wanted[i])

        signature = f"{metric.get_signature()}{'' if plain else '|pre:char'}"
        return Measure("ter", _by_line(count), formulas.ter, signature, plain)

    def _accuracies(self, references: list[str], split: str | None) -> Iterator[Measure]:
        files = self.key_files(split)
        for name, path in files.items():
            if name == "mlt":
                items = probes.ambiguous_items(path, references)
                yield _accuracy(name, probes.tokens_right, items, "key:Lala and Specia 2018")
            else:
                items = probes.word_items(path, len(references))
                yield _accuracy(name, probes.words_right, items, "key:Li et al. 2022")
        if "colours" in self.metrics and self.language == "de" and not files:
            yield _accuracy(
                "colours_stems", probes.stems_right, references, "key:the reference's stems"
            )


def sign(score: str) -> int:
    """1 if more is better, and -1 if less is."""
    return (
        -1 if score.replace(PHOTOGRAPHED, "").removesuffix("_wrong_image") in LOWER_IS_BETTER else 1
    )


def main_score(names: Sequence[str]) -> str | None:
    """The score whose test is the headline: BLEU if there is one."""
    return next((name for name in ("bleu", "sacrebleu", *names) if name in names), None)


def short_lines_note(references: Sequence[str]) -> list[str]:
    if 2 * sum(len(line.split()) >= 4 for line in references) >= len(references):
        return []
    return [
        "Most lines are too short for BLEU, which needs runs of four words and is 0 without any, "
        "even for a perfect translation. Go by chrF."
    ]


def _signature(metric: Any, references: Sequence[list[str]]) -> str:
    metric.num_refs = len(references)
    return str(metric.get_signature())


def _by_line(count: Callable[[int, str], Sequence[float]]) -> Callable[[list[str]], np.ndarray]:
    """Systems and seeds often write the same line, which is then counted once."""
    once = cache(count)
    return lambda lines: np.array([once(i, line) for i, line in enumerate(lines)], float)


def _beer(beer: Beer, references: list[list[str]]) -> Measure:
    counter = _by_line(lambda i, line: (max(beer(line, own[i]) for own in references), 1))
    return Measure("beer", counter, formulas.percent, "BEER 2.0|model:default|mean of sentences")


def _accuracy(
    name: str, right: Callable[[str, Any], tuple[int, int]], key: Sequence[Any], source: str
) -> Measure:
    counter = _by_line(lambda i, line: right(line.lower(), key[i]))
    return Measure(name, counter, formulas.percent, f"accuracy|case:lc|{source}")


def _own(
    name: str, score: Callable[..., Any], sources: list[str] | None, references: list[str]
) -> Measure:
    """The mean of a score for each sentence."""

    def count(lines: list[str]) -> np.ndarray:
        values = np.asarray(score(sources, lines, references), np.float64)
        if values.shape != (len(lines),) or not np.isfinite(values).all():
            raise InputError(f"the metric {name} must return one number for each translation")
        return np.stack([values, np.ones(len(lines))], 1)

    return Measure(name, count, lambda sums: sums[..., 0] / sums[..., 1], f"file:{name}.py", True)


def scorer_for(params: Params) -> Scorer:
    folder = Path(params.evaluate.resources)
    return Scorer(params.evaluate.metrics, params.corpus.target, folder, folder, folder)


def metric_function(name: str) -> Callable[..., Any]:
    if not callable(score := getattr(import_own(f"evaluation.own.{name}"), "score", None)):
        raise InputError(f"pipeline/evaluation/own/{name}.py defines no function score")
    return score
