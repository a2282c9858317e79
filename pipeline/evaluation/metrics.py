"""The four metrics behind one call."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from sacrebleu.metrics import CHRF

from ..config.evaluate import METRICS
from ..support.errors import InputError, suggestion
from ..support.files import require_aligned
from .beer import Beer
from .meteor import Meteor
from .overlap import bleu


class Scorer:
    """Making one finds what its metrics need, or says what is missing."""

    def __init__(
        self,
        metrics: Sequence[str],
        language: str,
        beer: Path | None = None,
        meteor: Path | None = None,
    ) -> None:
        for name in metrics:
            if name not in METRICS:
                raise InputError(f"unknown metric {name!r}; {suggestion(name, METRICS)}")
        self.overlaps = {
            name: make()
            for name, make in (("bleu", bleu), ("chrf3", lambda: CHRF(beta=3)))
            if name in metrics
        }
        self.meteor = Meteor(language, meteor) if "meteor" in metrics else None
        self.beer = Beer(beer) if "beer" in metrics else None
        self.signatures: dict[str, str] = {}

    def __call__(self, hypotheses: list[str], references: list[str]) -> dict[str, float]:
        """Scores from 0 to 100, for lower-cased and tokenised text."""
        require_aligned({"the translations": hypotheses, "the references": references})
        scores = {}
        for name, metric in self.overlaps.items():
            scores[name] = metric.corpus_score(hypotheses, [references]).score
            self.signatures[name] = str(metric.get_signature())
        if self.meteor:
            scores[self.meteor.name], self.signatures[self.meteor.name] = self.meteor(
                hypotheses, references
            )
        if self.beer:
            scores["beer"] = 100 * fmean(map(self.beer, hypotheses, references))
            self.signatures["beer"] = "BEER 2.0|model:default|mean of sentences"
        return scores
