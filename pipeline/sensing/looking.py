"""Asks the image-text encoder about those readings of a word that could still win."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from ..translating.engine import Photo
from .doubts import Doubt, Reading
from .posterior import FULL, Table, Weights

if TYPE_CHECKING:
    from ..vision.eyes import Eyes

PROMPTS = {"de": "ein foto: {}", "en": "a photo: {}", "fr": "une photo : {}"}
VECTOR = "vector"  # among a photo's readings
SLIGHT = 0.05  # of its word's probability: a reading with less is not asked about
FADING = 1.5  # logits less to hope for with each word of context, if the draft's word is known


class Question(NamedTuple):
    doubt: Doubt
    table: Table  # which takes the answers
    photo: Photo | None


class Looker:
    """The encoder is loaded when a word is first in doubt."""

    def __init__(
        self, encoder: str, device: torch.device, language: str, precision: str | None = None
    ) -> None:
        self.encoder, self.device, self.prompt = encoder, device, PROMPTS.get(language, "{}")
        self.precision = precision

    @cached_property
    def eyes(self) -> "Eyes":
        from ..vision.eyes import Eyes

        return Eyes(self.encoder, self.device, self.precision)

    def look(self, questions: Sequence[Question], weights: Weights) -> None:
        """At the draft's definition, the others' and then the words: each step leaves fewer a chance."""
        for first, column in ((True, 0), (False, 0), (False, 1)):
            asked = [(q, i) for q in questions if q.photo for i in _open(q, weights, first, column)]
            self._ask(asked, column, weights)

    def look_at_all(self, questions: Sequence[Question], weights: Weights) -> None:
        asked = [(q, i) for q in questions if q.photo for i in range(len(q.doubt.readings))]
        for column in (0, 1):
            self._ask(asked, column, weights)

    def _ask(self, asked: list[tuple[Question, int]], column: int, weights: Weights) -> None:
        texts = [self._texts(q.doubt, q.doubt.readings[row]) for q, row in asked]
        photos = [q.photo for q, _ in asked if q.photo]
        fits = self.fits([both[column] for both in texts], photos, weights)
        for (question, row), both, fit in zip(asked, texts, fits, strict=True):
            question.table.fits[row, slice(2) if both[0] == both[1] else column] = fit

    def fits(self, texts: Sequence[str], photos: Sequence[Photo], weights: Weights) -> Tensor:
        """By how many logits each text suits its photo better than a usual one."""
        if not texts:
            return torch.zeros(0)
        self.eyes.forget()
        vectors, seen = torch.stack(self.eyes.texts(texts)), self.vectors(photos)
        if self.encoder == weights.encoder and weights.usual_photo:
            seen = seen - torch.tensor(weights.usual_photo)
        return (vectors * seen).sum(1)

    def vectors(self, photos: Sequence[Photo]) -> Tensor:
        if new := [photo for photo in dict.fromkeys(photos) if VECTOR not in photo.readings]:
            for photo, vector in zip(new, self.eyes.photos([p.picture for p in new]), strict=True):
                photo.readings[VECTOR] = vector
        return torch.stack([photo.readings[VECTOR] for photo in photos])

    def _texts(self, doubt: Doubt, reading: Reading) -> tuple[str, str]:
        """The encoder would read a loanword as English, in any of its senses."""
        word = self.prompt.format(reading.text)
        definition = reading.sense.description or word
        return definition, definition if reading.text.lower() == doubt.key else word


def _open(question: Question, weights: Weights, first: bool, column: int) -> list[int]:
    """The rows to ask about: none, if no photo is likely to make a rival the likeliest."""
    doubt, table, _ = question
    prior = table.log_prior(weights.vector)
    now = (prior + table.log_likelihood(weights.vector)).exp().tolist()
    utmost = FULL - FADING * doubt.context * doubt.is_known  # a busy photo suits no one word well
    best = table._replace(fits=table.fits.nan_to_num(utmost))
    hope = (prior + best.log_likelihood(weights.vector)).exp().tolist()
    drafted, *rivals = doubt.groups
    rivals = [rows for rows in rivals if sum(hope[i] for i in rows) > sum(now[i] for i in drafted)]
    if not rivals:
        return []
    if first:
        return [max(drafted, key=hope.__getitem__)]
    least = [(rows, SLIGHT * sum(hope[i] for i in rows)) for rows in (drafted, *rivals)]
    unasked = table.fits[:, column].isnan().tolist()
    return [i for rows, bar in least for i in rows if unasked[i] and hope[i] >= bar]
