"""Fits the posterior's weights to translations by people, and cross-validates them."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..translating.choosing import Adviser, Case, Proposal
from ..translating.engine import Photo
from .doubts import CONTEXT, Doubt, Doubter
from .looking import Looker, Question
from .posterior import NAMES, Table, Weights, options
from .readings import with_rivals
from .written import Written

FOLDS, DECAY = 5, 0.1
# What a word counts. Few known words of short captions need a photo, and by their number alone
# they would teach that none does.
CONTRASTIVE, CAPTION, SHORT = 2.0, 0.4, 0.1
WRONG_PHOTO = 0.2  # times as much, up to that of a word that counts 1
HARM = 2.5  # how many times as much a caption's word counts if its draft is right
UNTOLD = 0.25  # and an unknown one, if the reference has neither it nor a rival


class Line(NamedTuple):
    group: str  # its set
    text: str
    photo: Photo
    right: str  # a translation, or stems between commas
    wrong: str = ""  # only a contrastive set has one
    stems: bool = False


class Example(NamedTuple):
    name: str  # of its set and its kind of photo
    question: Question
    right: Tensor  # for each reading
    weight: float
    fold: int


class Drafts(Adviser):
    """Keeps each request's cases."""

    def __init__(self) -> None:
        self.cases = defaultdict[int, list[Case]](list)

    def propose(self, cases: Sequence[Case]) -> list[Proposal]:
        for case in cases:
            self.cases[case.source.number].append(case)
        return []


def fit_weights(
    lines: Sequence[Line], cases: dict[str, list[Case]], doubter: Doubter, looker: Looker
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """What is stored with a model, and the weights that each fold has from the others."""
    usual = looker.vectors([line.photo for line in lines]).mean(0)
    stored: dict[str, Any] = {
        "encoder": looker.encoder,
        "usual_photo": usual.double().round(decimals=3).tolist(),
    }
    examples = list(_examples(lines, cases, doubter))

    def storing(vector: Tensor) -> dict[str, Any]:
        values = vector.double().round(decimals=3).tolist()
        return {"weights": dict(zip(NAMES, values, strict=True))} | stored

    start = Weights.of(None).vector
    looker.look_at_all([each.question for each in examples], Weights.of(storing(start)))
    vector = _fit(examples, start)
    apart = [_fit([e for e in examples if e.fold != k], vector) for k in range(FOLDS)]
    outcomes = defaultdict[str, Counter[str]](Counter)
    for each in examples:
        outcomes[each.name][_outcome(each, apart[each.fold])] += 1
    checked = {name: dict(sorted(counts.items())) for name, counts in sorted(outcomes.items())}
    return {"words": checked} | storing(vector), list(map(storing, apart))


def fold_of(text: str) -> int:
    """Both lines of a pair are in one."""
    return zlib.crc32(text.encode()) % FOLDS


def _examples(
    lines: Sequence[Line], cases: dict[str, list[Case]], doubter: Doubter
) -> Iterator[Example]:
    """Each doubt with its photo, with another line's and, if the dictionary lacks its word, with none."""
    language = doubter.lexicon.language
    for i, line in enumerate(lines):
        other = lines[(i + len(lines) // 2) % len(lines)].photo
        for case, seen in product(cases[line.text], [True] if line.wrong else [True, False]):
            draft = Written(case.best.text, language)
            for doubt in with_rivals(doubter, case, doubter.words(case, draft), seen):
                drafted = torch.tensor([reading.drafted for reading in doubt.readings])
                right = _right(line, doubt, drafted, language)
                weight = CONTRASTIVE if line.wrong else _weight(doubt, right, drafted)
                right = right if right.any() else drafted
                stays = drafted if line.wrong or doubt.is_known else right
                kinds: list[tuple[str, Photo | None, Tensor, float]] = [
                    ("", line.photo, right, weight),
                    (" with a wrong photo", other, stays, min(weight, 1) * WRONG_PHOTO),
                ]
                for kind, photo, wanted, counts in (
                    kinds if seen else [(" without a photo", None, right, weight)]
                ):
                    question = Question(doubt, Table.of(doubt, seen), photo)
                    yield Example(line.group + kind, question, wanted, counts, fold_of(line.text))


def _weight(doubt: Doubt, right: Tensor, drafted: Tensor) -> float:
    """Of a word in a caption."""
    weight = SHORT if doubt.is_known and doubt.context < CONTEXT / 2 else CAPTION
    if not right.any():
        return weight * (1 if doubt.is_known else UNTOLD)
    return weight * (HARM if right[drafted].any() else 1)


def _right(line: Line, doubt: Doubt, drafted: Tensor, language: str) -> Tensor:
    """The readings whose word the right translation has."""
    sides = [Written(text, language) for text in (line.right, line.wrong)]

    def found(word: str) -> list[int]:
        if not line.stems:
            return [bool(side.places(word)) for side in sides]
        stems = (text.split(", ") for text in (line.right, line.wrong))
        return [max(len(stem) * (stem in word.lower()) for stem in each) for each in stems]

    rivals = torch.tensor(
        [right > wrong for right, wrong in (found(r.text) for r in doubt.readings)]
    )
    rivals &= ~drafted
    own = [found(word) for word in (doubt.old, *doubt.places)]
    stands = any(right > wrong or (right and not rivals.any()) for right, wrong in own)
    return drafted if stands else rivals


def _fit(examples: Sequence[Example], start: Tensor) -> Tensor:
    """By the likelihood of the right readings."""
    table = Table(*map(torch.cat, zip(*(each.question.table for each in examples), strict=True)))
    right, counts = (
        torch.cat([e.right for e in examples]),
        torch.tensor([e.weight for e in examples]),
    )
    owners = torch.repeat_interleave(torch.tensor([len(each.right) for each in examples]))
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        odds = (table.log_prior(weights) + table.log_likelihood(weights)).double().exp()
        whole, good = (
            odds.new_zeros(len(counts)).index_add(0, owners, o) for o in (odds, odds * right)
        )
        value = (counts * (whole.log() - good.log())).sum() + DECAY * weights.square().sum()
        value.backward()
        return value

    with torch.enable_grad():
        optimizer.step(loss)
    return weights.detach()


def _outcome(example: Example, weights: Tensor) -> str:
    doubt, table, _ = example.question
    best = options(doubt, table.log_prior(weights) + table.log_likelihood(weights))[0]
    was = bool(example.right[doubt.groups[0]].any())
    if best.best.drafted:
        return "rightly kept" if was else "wrongly kept"
    return (
        "mended"
        if example.right[best.rows].any()
        else "changed in vain"
        if not was
        else "changed from the reference's"
    )
