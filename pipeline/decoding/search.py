"""Batched greedy and beam search."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..data.batching import sorted_batches
from ..data.pairs import Pairs
from ..models.stored import TrainedModel
from ..models.system import System
from ..ops.cores import side_by_side
from ..ops.precision import computing_in, decoding_device, in_int8
from ..support.resume import Resume
from ..text.vocabulary import EOS
from .constrained import Demands, OwnNoise, required_search
from .next_word import Hypothesis, NextWord

HYPOTHESES = 1000  # at most in a batch with required words
LOGITS = 2**27  # at most in any batch: half a gigabyte
PLAIN = Demands()


def search(
    system: System,
    pairs: Pairs,
    beam: int = 1,
    length_penalty: float = 1.0,
    batch_size: int = 200,
    margin: float = math.inf,
) -> list[list[Hypothesis]]:
    """For each source sentence, in order, up to `beam` translations, best first."""
    found = dict(searching(system, pairs, beam, length_penalty, batch_size, margin=margin))
    return [found[row] for row in range(len(pairs))]


@torch.inference_mode()
def searching(
    system: System,
    pairs: Pairs,
    beam: int,
    length_penalty: float,
    batch_size: int,
    demands: Demands = PLAIN,
    margin: float = math.inf,
) -> Iterator[tuple[int, list[Hypothesis]]]:
    """Each row with its hypotheses, as batch after batch is done."""
    counts = np.array([len(words) for words in demands.required] or [0] * len(pairs))
    most_teams = 2 if in_int8.get() and torch.get_num_threads() % 2 == 0 else 1

    def run(width: int, rows: np.ndarray) -> list[tuple[int, list[Hypothesis]]]:
        batch, seeds = pairs.batch(rows), demands.seeds
        with OwnNoise(seeds[row] for row in rows) if seeds else nullcontext():
            next_word = NextWord(system, batch, bool(seeds), demands.unknown)
        arguments = next_word, system.length_limit(batch), width
        if counts[rows[0]]:
            words = [demands.required[row] for row in rows]
            found = required_search(*arguments, length_penalty, words, demands.barred)
        else:
            found = plain_search(*arguments, margin)
        best = (ranked(hypotheses, length_penalty)[:beam] for hypotheses in found)
        return list(zip(rows.tolist(), best, strict=True))

    for count in np.unique(counts).tolist():
        group = np.flatnonzero(counts == count)
        width = (beam + 1) // 2 if count else beam  # of each of count + 1 beams
        most = min(_most_rows(system), HYPOTHESES if count else batch_size * min(beam, 5))
        size = max(min(most // (width * (count + 1)), batch_size), 1)
        teams = most_teams if 1 < size <= len(group) else 1
        batches = [group[i] for i in sorted_batches(pairs.source.lengths[group], size // teams)]
        if teams > 1:  # short batches go last, so that no team waits long for the other
            batches.reverse()
        for found in side_by_side(partial(run, width), batches, teams):
            yield from found


@torch.inference_mode()
def token_scores(system: System, pairs: Pairs) -> list[np.ndarray]:
    """For each pair, the log-probability of each target token."""
    scores, lengths = dict[int, np.ndarray](), pairs.target.lengths
    size = min(100, max(_most_rows(system) // 32, 1))
    for rows in sorted_batches(np.maximum(lengths, pairs.source.lengths), size):
        batch = pairs.batch(rows)
        table = batch.target.layout.unpack(system.word_log_probabilities(batch)).cpu().numpy()
        scores |= {row: own[: lengths[row]] for row, own in zip(rows.tolist(), table, strict=True)}
    return [scores[row] for row in range(len(pairs))]


def rescore(system: System, pairs: Pairs) -> list[float]:
    """log P(target | source) of each pair."""
    return [float(own.sum()) for own in token_scores(system, pairs)]


def _most_rows(system: System) -> int:
    return LOGITS // sum(len(member.backbone.scoring_layer()[0]) for member in system.members)


def perplexity(system: System, pairs: Pairs) -> float:
    """For each target token, with EOS counted."""
    return math.exp(min(-sum(rescore(system, pairs)) / pairs.target.lengths.sum(), 700))


def ranked(hypotheses: list[Hypothesis], length_penalty: float) -> list[Hypothesis]:
    """From raw log-probabilities to scores, best first."""
    scored = (Hypothesis(ids, total / len(ids) ** length_penalty) for ids, total in hypotheses)
    return sorted(scored, key=lambda hypothesis: -hypothesis.score)


def plain_search(
    next_word: NextWord, limits: Tensor, beam: int, margin: float
) -> list[list[Hypothesis]]:
    if beam == 1:
        return greedy_search(next_word, limits)
    return beam_search(next_word, limits, beam, margin)


def greedy_search(next_word: NextWord, limits: Tensor) -> list[list[Hypothesis]]:
    """The likeliest word at each step, with raw log-probabilities. `limits` [B] caps the lengths."""
    alive = torch.arange(len(limits), device=limits.device)
    tokens = torch.full_like(alive, EOS)
    output = alive.new_zeros(len(alive), int(limits.max()))
    totals = torch.zeros(len(alive), device=alive.device)
    for t in range(output.shape[1]):
        scores, words = next_word.best(tokens, 1, limits[alive] == t + 1)
        tokens = output[alive, t] = words[:, 0]
        totals[alive] += scores[:, 0]
        going = (tokens != EOS).nonzero().squeeze(1)
        if not len(going):
            break
        if len(going) < len(alive):
            alive, tokens = alive[going], tokens[going]
            next_word.select(going)
    return [
        [Hypothesis(ids[: ids.index(EOS) + 1], total)]
        for ids, total in zip(output[:, : t + 1].tolist(), totals.tolist(), strict=True)
    ]


def beam_search(
    next_word: NextWord, limits: Tensor, beam: int, margin: float = math.inf
) -> list[list[Hypothesis]]:
    """Finished hypotheses with raw log-probabilities, in the order found.

    A hypothesis finishes when its EOS is among a step's `beam` best candidates, and a sentence
    when `beam` of them have, or none is left. One that lies more than `margin` nats under its
    sentence's best, finished or not, is dropped, and costs the decoder no more rows.
    """
    finished: list[list[Hypothesis]] = [[] for _ in limits]
    alive = torch.arange(len(limits), device=limits.device)  # [A] sentences
    found = torch.zeros_like(alive)
    prefixes = alive.new_full((len(alive), 1), EOS)  # [R, t]
    totals = torch.zeros(len(alive), 1, device=alive.device)  # [A, width]; R of them are finite
    record = torch.full_like(totals, -torch.inf)  # [A, 1] the best finished
    k = min(beam + 1, next_word.choices)  # enough to go on if one is EOS
    while len(alive):
        live, at_limit = totals.isfinite(), limits[alive] == prefixes.shape[1]
        must_end = at_limit[:, None].expand_as(live)[live]
        scores, words = next_word.best(prefixes[:, -1], k, must_end)
        rows = (live.flatten().cumsum(0) - 1).view_as(live)  # any row will do for what is dropped
        candidates = (totals[..., None] + scores[rows]).flatten(1)
        totals, best = candidates.topk(min(2 * beam, candidates.shape[1]))
        words, parents = words[rows].flatten(1).gather(1, best), rows.gather(1, best // k)
        totals = totals.masked_fill(totals < record.maximum(totals[:, :1]) - margin, -torch.inf)

        ends = ((words == EOS) & totals.isfinite())[:, :beam]
        where = ends.nonzero(as_tuple=True)
        endings = (
            alive[where[0]].tolist(),
            prefixes[parents[where], 1:].tolist(),
            totals[where].tolist(),
        )
        for sentence, ids, total in zip(*endings, strict=True):
            finished[sentence].append(Hypothesis([*ids, EOS], total))
        found = found + ends.sum(1)
        record = record.maximum(totals[:, :beam].masked_fill(~ends, -torch.inf).amax(1, True))

        totals, best = totals.masked_fill(words == EOS, -torch.inf).topk(min(beam, words.shape[1]))
        going = (found < beam) & ~at_limit & totals[:, 0].isfinite()
        kept = totals.isfinite() & going[:, None]
        alive, found, totals, record = alive[going], found[going], totals[going], record[going]
        parents, words = parents.gather(1, best)[kept], words.gather(1, best)[kept]
        prefixes = torch.cat([prefixes[parents], words[:, None]], 1)
        next_word.select(parents)
    return finished


CHUNK = 20_000


def translate_in_bulk(
    model: TrainedModel, lines: list[str], beam: int, resume: Resume, on: str
) -> list[str]:
    """BPE pieces in and out, in the training precision: a flipped near tie does no harm here."""
    device = decoding_device(on)
    model.system.to(device)
    batch_size = (1000 if device.type == "cpu" else 8000) // beam

    def translate(chunk: Sequence[str]) -> np.ndarray:
        pairs = Pairs([model.vocabulary.encode(line) for line in chunk], None, device)
        with computing_in(model.run.training.precision, device):
            found = search(model.system, pairs, beam, batch_size=batch_size)
        return np.array([model.vocabulary.decode(hypotheses[0].ids) for hypotheses in found])

    distinct = sorted(dict.fromkeys(lines), key=lambda line: line.count(" "))
    outputs = [
        line
        for chunk in resume.chunks(distinct, CHUNK, translate, "translating")
        for line in chunk.tolist()
    ]
    translation = dict(zip(distinct, outputs, strict=True))
    return [translation[line] for line in lines]
