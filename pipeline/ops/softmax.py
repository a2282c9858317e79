"""The output layer: its training loss, and its best words. Label 0 is padding."""

import operator
from typing import Any

import torch
from torch import Tensor

from . import native
from .int8 import Int8Weight
from .layout import all_below
from .linear import Int16Weight, linear
from .precision import in_int16

CHUNK = 2**21  # logits held at a time on a CPU, so that they stay in its cache


def cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    smoothing: float,
    consistency: float = 0.0,
) -> Tensor:
    """The label-smoothed loss of softmax(hidden W^T + bias), summed over the N rows.

    With `consistency`, the second half of the rows is another pass over the first, and each
    position adds consistency * (KL(p || q) + KL(q || p)) between its two predictions.
    """
    _check_labels(hidden, weight, labels, consistency)
    spread = torch.full([len(weight)], smoothing / len(weight), device=hidden.device)
    return _loss(hidden, weight, bias, labels, spread, 1.0 - smoothing, consistency)


def sampled_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    smoothing: float,
    chance: Tensor,
    consistency: float = 0.0,
) -> Tensor:
    """An estimate of `cross_entropy` from part of the vocabulary, for CPUs.

    The batch's own words always take part. Any other word j does with probability chance[j], and
    then counts 1 / chance[j] times, so the softmax's denominator is right on average.
    """
    _check_labels(hidden, weight, labels, consistency)
    if chance.shape != weight.shape[:1] or (bias is not None and bias.shape != chance.shape):
        raise ValueError(f"chance and bias must hold one number for each of {len(weight)} words")
    chance = chance.index_fill(0, labels, 1)
    chance[0] = 1
    drawn = torch.rand(len(chance)) < chance
    words = drawn.nonzero().squeeze(1)
    labels = (drawn.cumsum(0) - 1)[labels]
    counts = 1 / chance[words]
    spread = smoothing * counts / counts.sum()
    weight = weight.index_select(0, words)
    shift = counts.log() if bias is None else counts.log() + bias[words]
    loss = _loss(hidden, weight, shift, labels, spread, 1.0 - smoothing, consistency)
    return loss + labels.count_nonzero() * (spread * counts.log()).sum()


def _check_labels(hidden: Tensor, weight: Tensor, labels: Tensor, consistency: float) -> None:
    _check_matrices(hidden, weight)
    if labels.shape != hidden.shape[:1] or labels.dtype is not torch.int64:
        raise ValueError(f"expected one int64 label for each of {len(hidden)} rows")
    if labels.is_cpu and not all_below(labels, len(weight)):
        raise ValueError(f"labels must lie between 0 and {len(weight) - 1}")
    half = len(labels) // 2
    if consistency and labels.is_cpu and not torch.equal(labels[:half], labels[half:]):
        raise ValueError("consistency needs two passes over the same labels")


def _check_matrices(hidden: Tensor, weight: Tensor | Int8Weight) -> None:
    if hidden.ndim != 2 or hidden.shape[1:] != weight.shape[1:]:
        shapes = f"{list(hidden.shape)} and {list(weight.shape)}"
        raise ValueError(f"expected [rows, D] and [words, D], not {shapes}")


def _is_native(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    fits = bias is None or bias.shape == weight.shape[:1]
    return fits and 0 not in (*hidden.shape, *weight.shape) and native.handles(hidden, weight, bias)


def _loss(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    spread: Tensor,
    confidence: float,
    consistency: float,
) -> Tensor:
    """The target distribution is `spread`, plus `confidence` on the label."""
    if labels.is_cpu and _is_native(hidden, weight, bias):
        if consistency:  # the kernel wants a position's two rows side by side
            hidden, labels = (torch.stack(x.chunk(2), 1).flatten(0, 1) for x in (hidden, labels))
        target = labels.contiguous(), native.floats(spread), float(confidence), float(consistency)
        return _CrossEntropy.apply(hidden.float(), weight.float(), bias, *target)
    scores, real = linear(hidden, weight, bias).float().log_softmax(1), labels != 0
    right = scores.gather(1, labels[:, None]).squeeze(1)
    loss = -((confidence * right + (scores * spread).sum(1)) * real).sum()
    if consistency:
        p, q = scores.chunk(2)
        divergence = ((p.exp() - q.exp()) * (p - q)).sum(1)
        loss = loss + consistency * (divergence * real.chunk(2)[0]).sum()
    return loss


def best_words(
    hidden: Tensor, weight: Tensor | Int8Weight, bias: Tensor | None, first: int, k: int
) -> tuple[Tensor, Tensor]:
    """Log-probabilities [R, k] and ids [R, k] of each row's likeliest words from `first` on."""
    _check_matrices(hidden, weight)
    if not (operator.index(first) >= 0 and 0 <= k <= weight.shape[0] - first):
        raise ValueError(f"there are no {k} words from {first} on among {len(weight)}")
    rounded = isinstance(weight, Int8Weight)
    exact: Any = hidden, weight, bias
    if not (k and (rounded or (_is_native(*exact) and not native.tracked(*exact)))):
        scores, words = linear(hidden, weight, bias).float().log_softmax(1)[:, first:].topk(k)
        return scores, words + first
    shape = hidden.shape[0], k
    scores = hidden.new_empty(shape, dtype=torch.float32)
    words = hidden.new_empty(shape, dtype=torch.int64)
    for rows in _chunks(hidden.shape[0], weight.shape[0]):
        logits = native.floats(linear(hidden[rows], weight, bias))
        native.call("best_words", logits, *logits.shape, first, k, scores[rows], words[rows])
    return scores, words


def _chunks(rows: int, words: int) -> list[slice]:
    size = max(CHUNK // words // 48, 1) * 48
    return [slice(start, start + size) for start in range(0, rows, size)]


class _Product:
    """x -> x W^T + bias in the current precision, with W converted once."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight.bfloat16() if torch.is_autocast_enabled("cpu") else weight
        self.int16 = Int16Weight(weight) if in_int16.get() else None

    def __call__(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return self.int16(x, bias) if self.int16 else native.floats(linear(x, self.weight, bias))

    def add_to(self, total: Tensor, x: Tensor, sums: Tensor | None) -> None:
        """Also adds the sum of each row of x to `sums`."""
        if self.int16:
            self.int16(x, base=total, sums=sums)
            return
        if sums is not None:
            sums += x.sum(1)
        if self.weight.dtype == total.dtype:
            total.addmm_(x, self.weight.T)
        else:
            total += self(x)


class _CrossEntropy(torch.autograd.Function):
    """Finds the gradients with the loss, a chunk of rows at a time, and never holds all logits."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        spread: Tensor,
        confidence: float,
        consistency: float,
    ) -> Tensor:
        losses, dhidden = hidden.new_empty(len(hidden)), torch.empty_like(hidden)
        dweight = weight.new_zeros(weight.shape) if any(ctx.needs_input_grad[1:3]) else None
        dbias = weight.new_zeros(len(weight)) if ctx.needs_input_grad[2] else None
        project, project_back = _Product(weight), _Product(weight.T)
        for rows in _chunks(len(hidden), len(weight)):
            logits = project(hidden[rows], bias)
            arguments = logits, *logits.shape, labels[rows], spread, confidence, losses[rows]
            if consistency:
                native.call("twin_cross_entropy", *arguments, consistency)
            else:
                native.call("cross_entropy", *arguments)
            dhidden[rows] = project_back(logits)
            if dweight is not None:
                _Product(hidden[rows].T).add_to(dweight, logits.T, dbias)
        ctx.save_for_backward(dhidden, dweight, dbias)
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, dloss: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        gradients = (None if part is None else part * dloss for part in ctx.saved_tensors)
        return *gradients, None, None, None, None
