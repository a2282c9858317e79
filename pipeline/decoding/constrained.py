"""What a search may be asked for besides the likeliest words: required ones, and a z of its own."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..text.vocabulary import EOS, PAD
from .next_word import Hypothesis, NextWord


class Demands(NamedTuple):
    required: Sequence[
        list[list[int]]
    ] = ()  # for each sentence, words; for each word, its spellings
    barred: Sequence[int] = ()  # ids that a sentence with required words may not add
    seeds: Sequence[tuple[int, int]] | None = None  # with these, each sentence's z is drawn
    unknown: bool = False  # the unknown token may be written


def required_search(
    next_word: NextWord,
    limits: Tensor,
    beam: int,
    length_penalty: float,
    required: Sequence[Sequence[Sequence[int]]],
    barred: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """Finished hypotheses with raw log-probabilities.

    Every sentence has M `required` words, each as the ids that can spell it. The `barred` ids are
    written for no other purpose. A hypothesis competes only with those that have written equally
    many of the words, in one of M + 1 beams, and only the last beam's may end.
    """
    device, count = limits.device, len(required[0])
    ways = max(len(ids) for words in required for ids in words)
    padded = [[[*ids, *[PAD] * (ways - len(ids))] for ids in words] for words in required]
    wanted = torch.tensor(padded, device=device)  # [B, M, ways]
    never = torch.tensor([PAD, *barred], device=device)
    finished: list[list[Hypothesis]] = [[] for _ in limits]

    width, k = (count + 1) * beam, min(beam, next_word.choices)
    alive = torch.arange(len(limits), device=device)  # [A] sentences, with R = A * width rows
    next_word.select(alive.repeat_interleave(width))
    prefixes = alive.new_full((len(alive) * width, 1), EOS)  # [R, t]
    totals = torch.full((len(alive), width), -torch.inf, device=device)
    totals[:, 0] = 0
    record = totals[:, 1].clone()  # [A] the best score of a finished hypothesis
    while len(alive):
        length = prefixes.shape[1]
        at_limit = limits[alive] == length
        scores = next_word.all(prefixes[:, -1], at_limit.repeat_interleave(width))
        scores += totals.view(-1, 1)

        rows = torch.arange(len(scores), device=device).view(len(alive), count + 1, beam)
        endings = scores[rows[:, -1], EOS]  # [A, beam]
        where = endings.isfinite().nonzero(as_tuple=True)
        ended = alive[where[0]], prefixes[rows[:, -1][where], 1:], endings[where]
        for sentence, ids, total in zip(*(part.tolist() for part in ended), strict=True):
            finished[sentence].append(Hypothesis([*ids, EOS], total))
        record = record.maximum(endings.amax(1) / length**length_penalty)

        own = wanted[alive].repeat_interleave(width, 0)  # [R, M, ways]
        written = (own[..., None] == prefixes[:, None, None]).flatten(2).any(2, keepdim=True)
        due = own.masked_fill(written, PAD).flatten(1)
        due_scores = scores.gather(1, due)
        scores[:, never] = scores[:, EOS] = -torch.inf
        free_scores, free = scores.scatter_(1, own.flatten(1), -torch.inf).topk(k)

        totals, best = _by_beam(free_scores, due_scores, rows).topk(beam)
        parents = _by_beam(rows.view(-1, 1).expand_as(free), rows.view(-1, 1).expand_as(due), rows)
        parents, words = (x.gather(2, best) for x in (parents, _by_beam(free, due, rows)))

        going = totals.amax((1, 2)) / (length + 1) ** length_penalty > record
        alive, record, totals = alive[going], record[going], totals[going]
        parents = parents[going].flatten()
        prefixes = torch.cat([prefixes[parents], words[going].view(-1, 1)], 1)
        next_word.select(parents)
    return finished


def _by_beam(free: Tensor, due: Tensor, rows: Tensor) -> Tensor:
    """[A, M + 1, candidates]: a free word stays in its beam, and a required one moves up."""
    return torch.cat([free[rows].flatten(2), due[rows.roll(1, 1)].flatten(2)], 2)


class OwnNoise(TorchFunctionMode):
    """Within it, and in this thread only, `randn_like` gives each sentence noise of its own.

    That depends on the sentence's two seeds alone, and so not on how lines are batched.
    """

    def __init__(self, seeds: Iterable[tuple[int, int]]) -> None:
        super().__init__()
        self.generators = [np.random.default_rng([seed % 2**64, line]) for seed, line in seeds]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.randn_like:
            return func(*args, **(kwargs or {}))
        like = args[0]
        rows = [generator.standard_normal(like[0].numel()) for generator in self.generators]
        return torch.from_numpy(np.stack(rows)).view(like.shape).to(like)
