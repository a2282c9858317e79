"""p(z | x, v) ∝ p(z | x) p(v | z), over a doubtful word's readings. docs/systems.md has the equations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from ..support.files import read_json
from .doubts import Doubt, Reading

# What p(z | x) weighs. docs/looking.md says what each is.
SENSE = "uses", "rank", "abstract"
WORD = (
    "attested",
    "entry",
    "induced",
    "synonyms",
    "direct",
    "general",
    "guessed",
    "unlisted",
    "usual",
    "alike",
    "wordy",
)
TRANSLATOR = "drafted", "in_beam", "context", "no_noun", "part", "siblings", "common", "everyday"
OWN_WORD = "allowed", "senses", "own", "real", "invented", "phrase", "familiar", "confidence"
PRIOR = (*SENSE, *WORD, *TRANSLATOR, *OWN_WORD)
# What the odds weigh that the photo shows a reading.
SHOWN = "shown", "shown_drafted", "shown_context", "shown_drafted_context", "shown_undefined"
SLOPE = "fit", "fit_drafted", "fit_context"  # of its fit, by the first three of the same features
NAMES = (*PRIOR, *SHOWN, *SLOPE, "definition_share")
FULL = 16.0  # logits over a usual photo's, beyond which a fit says no more


class Table(NamedTuple):
    """A row for each reading."""

    prior: Tensor
    shown: Tensor
    fits: Tensor  # to the definition and to the word; NaN, which counts as 0, where none was asked for

    @classmethod
    def of(cls, doubt: Doubt, seen: bool) -> Self:
        """Unless a photo is `seen`, all readings have the same likelihood."""
        readings, n = doubt.readings, doubt.context
        prior = [[each.features.get(name, 0.0) for name in PRIOR] for each in readings]
        shown = [[1, r.drafted, n, n * r.drafted, not r.sense.description] for r in readings]
        fits = torch.full((len(readings), 2), torch.nan)
        return cls(torch.tensor(prior).float(), torch.tensor(shown).float() * seen, fits)

    def log_prior(self, weights: Tensor) -> Tensor:
        return self.prior @ weights[: len(PRIOR)]

    def log_likelihood(self, weights: Tensor) -> Tensor:
        """log p(v | z) / p(v). A photo that does not show the word says nothing, so it is at least 0."""
        _, shown, slope, share = weights.split([len(PRIOR), len(SHOWN), len(SLOPE), 1])
        fit = (self.fits.nan_to_num() @ torch.cat([share, 1 - share])).clamp(max=FULL)
        odds = self.shown[:, : len(SLOPE)] @ slope * fit + self.shown @ shown
        return torch.nn.functional.softplus(odds)


@dataclass(frozen=True)
class Weights:
    values: dict[str, float]
    encoder: str  # with which they were fitted
    usual_photo: Sequence[float]  # its mean vector, against which fits are measured

    @classmethod
    def of(cls, stored: dict[str, Any] | None) -> Self:
        """A model's own, or else those of pretrained/t5-en-de."""
        stored = stored or _defaults()
        return cls(stored["weights"], stored["encoder"], stored["usual_photo"])

    @property
    def sentence(self) -> float:
        """Nats for each logit by which a whole translation suits its photo."""
        return self.values.get("sentence", _defaults()["weights"]["sentence"])

    @cached_property
    def vector(self) -> Tensor:
        return torch.tensor([self.values.get(name, 0.0) for name in NAMES])


@cache
def _defaults() -> dict[str, Any]:
    return read_json(Path(__file__).with_name("weights.json"))


class Option(NamedTuple):
    """Readings that come to the same: the draft's, or a word with its synonyms."""

    rows: list[int]
    probability: float
    best: Reading


def options(doubt: Doubt, logits: Tensor) -> list[Option]:
    """The likeliest first. Rival words whose likeliest sense is the same are one option."""
    readings, probabilities = doubt.readings, logits.softmax(0).tolist()
    of_word = defaultdict[str, float](float)
    for reading, probability in zip(readings, probabilities, strict=True):
        of_word[reading.text] += probability
    drafted, *rivals = doubt.groups
    merged = defaultdict[int, list[int]](list)
    for rows in rivals:
        merged[id(readings[max(rows, key=probabilities.__getitem__)].sense)] += rows
    found = []
    for rows in (drafted, *merged.values()):
        best = max(rows, key=lambda i: (of_word[readings[i].text], probabilities[i]))
        found.append(Option(rows, sum(probabilities[i] for i in rows), readings[best]))
    return sorted(found, key=lambda option: -option.probability)
