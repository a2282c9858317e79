"""The settings of scoring."""

from typing import Annotated

from pydantic import Field

from .registry import METRIC_FILES
from .types import NO_PATH, Distinct, Section, one_of

METRICS = (
    *("bleu", "chrf3", "meteor", "beer"),
    *("sacrebleu", "chrf", "ter"),
    *("colours", "people", "mlt"),
    *METRIC_FILES,
)


class Evaluate(Section):
    metrics: Annotated[list[Annotated[str, one_of(*METRICS)]], Distinct, Field(min_length=1)]
    resources: str
    baseline: str = "nmt"
    outside: str = NO_PATH
    contrasts: str = NO_PATH
