"""Multi-head attention. Keys and values come joined, as rows [key | value]."""

import operator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import native
from .layout import Layout

NATIVE_HEAD_SIZES = (8, 16, 32, 64)


def self_attention(
    qkv: Tensor, layout: Layout, heads: int, causal: bool, bias: Tensor | None = None
) -> Tensor:
    """[N, 3D] rows of [query | key | value] -> [N, D]. A bias is [heads, queries, keys]."""
    width, longest = _width(qkv) // 3, layout.mask.shape[1]
    fixed = _is_fixed(bias, heads, longest, longest)
    if fixed and layout.is_packed(qkv, 3 * width) and _is_native(width, heads, qkv):
        by_key = None if bias is None else native.floats(bias.mT)
        return _Attention.apply(native.floats(qkv), None, layout, layout, heads, causal, by_key)
    q, kv = layout.unpack(qkv).split([width, 2 * width], -1)
    return layout.pack(_padded(q, kv, None if causal else layout.mask, heads, bias))


def cross_attention(q: Tensor, kv: Tensor, target: Layout, source: Layout, heads: int) -> Tensor:
    """q [target rows, D], kv [source rows, 2D] -> [target rows, D]"""
    width = _width(q)
    packed = target.is_packed(q, width) and source.is_packed(kv, 2 * width)
    if packed and target.lengths.shape == source.lengths.shape and _is_native(width, heads, q, kv):
        q, kv = native.floats(q), native.floats(kv)
        return _Attention.apply(q, kv, target, source, heads, False, None)
    return target.pack(_padded(target.unpack(q), source.unpack(kv), source.mask, heads))


def attention_step(
    q: Tensor, kv: Tensor, index: Tensor, lengths: Tensor, heads: int, bias: Tensor | None = None
) -> Tensor:
    """For decoding: query r of q [R, D] attends to the rows index[r, :lengths[r]] of kv.

    A bias is [heads, 1, keys], the same for every query.
    """
    rows, width = q.shape
    fits = kv.shape[1:] == (2 * width,) and index.shape[:-1] == lengths.shape == (rows,)
    usual = index.dtype is lengths.dtype is torch.int64 and index.is_cpu and lengths.is_cpu
    usual = usual and _is_fixed(bias, heads, 1, index.shape[-1])
    if fits and usual and _is_native(width, heads, q, kv) and not native.tracked(q, kv):
        queries = q.float() if q.stride(1) == 1 else native.floats(q)
        keys = native.floats(kv), kv.shape[0], index.contiguous(), index.shape[1]
        sizes, out = (lengths.contiguous(), rows, width, heads), queries.new_empty(rows, width)
        shift = None if bias is None else native.floats(bias)
        if native.call("attention_step", queries, queries.stride(0), *keys, *sizes, shift, out):
            return out
    mask = torch.arange(index.shape[1], device=q.device) < lengths[:, None]
    return _padded(q[:, None], kv[index], mask, heads, bias).squeeze(1)


def _width(rows: Tensor) -> int:
    if rows.ndim != 2:
        raise ValueError(f"attention takes one row for each position, not {list(rows.shape)}")
    return rows.shape[1]


def _is_native(width: int, heads: int, *tensors: Tensor) -> bool:
    size, rest = divmod(width, operator.index(heads))
    return size in NATIVE_HEAD_SIZES and not rest and native.handles(*tensors)


def _is_fixed(bias: Tensor | None, *shape: int) -> bool:
    """The kernels add a bias, but do not find its gradient."""
    return bias is None or (bias.shape == shape and bias.is_cpu and not native.tracked(bias))


def _padded(
    q: Tensor, kv: Tensor, mask: Tensor | None, heads: int, bias: Tensor | None = None
) -> Tensor:
    """q [B, T, D], kv [B, S, 2D], mask [B, S], or None for causal attention -> [B, T, D]"""
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (q, *kv.chunk(2, -1)))
    allowed = None if mask is None else mask[:, None, None]
    if bias is not None:
        seen = torch.ones_like(bias, dtype=torch.bool).tril() if allowed is None else allowed
        allowed = torch.where(seen, bias.to(q.dtype), -torch.inf)
    out = F.scaled_dot_product_attention(q, k, v, allowed, is_causal=allowed is None)
    return out.transpose(1, 2).flatten(2)


class _Attention(torch.autograd.Function):
    """Without `kv`, keys and values follow the queries in the rows of `q`."""

    @staticmethod
    def forward(
        ctx: Any,
        q: Tensor,
        kv: Tensor | None,
        target: Layout,
        source: Layout,
        heads: int,
        causal: bool,
        bias: Tensor | None,
    ) -> Tensor:
        width = q.shape[1] // 3 if kv is None else q.shape[1]
        keys = q[:, width:] if kv is None else kv
        out = q.new_empty(q.shape[0], width)
        sentences = (
            target.starts,
            target.lengths,
            source.starts,
            source.lengths,
            source.lengths.shape[0],
        )
        ctx.arguments = (*sentences, width, heads, int(causal), bias, source.mask.shape[1])
        ctx.save_for_backward(q, kv)
        native.call("attention", q, q.stride(0), keys, keys.stride(0), *ctx.arguments, out)
        return out

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        q, kv = ctx.saved_tensors
        dq, dkv = torch.empty_like(q), None if kv is None else torch.empty_like(kv)
        width = dout.shape[1]
        keys, dkeys = (q[:, width:], dq[:, width:]) if kv is None else (kv, dkv)
        inputs = q, q.stride(0), keys, keys.stride(0), *ctx.arguments
        native.call("attention_backward", *inputs, dout.contiguous(), dq, dkeys)
        return dq, dkv, None, None, None, None, None


class Memory:
    """Keys and values are written once and never moved; a hypothesis is a list of their rows."""

    def __init__(self, sources: list[Tensor], layout: Layout, heads: int) -> None:
        """`sources` holds each layer's [source rows, 2D] keys and values."""
        device = layout.mask.device
        self.heads, self.sources = heads, [source.float() for source in sources]
        self.sentences = torch.arange(len(layout.lengths), device=device)  # of each hypothesis
        self.source_rows = layout.unpack(torch.arange(len(sources[0]), device=device))
        self.source_lengths = layout.lengths
        self.caches = [source[:0] for source in self.sources]
        self.history = self.source_rows[:, :0]  # [R, t] rows of the caches
        self.start = self.end = 0  # the rows of the present step

    def advance(self) -> int:
        """Begin the next step, and return its position."""
        self.start, self.end = self.end, self.end + len(self.sentences)
        rows = torch.arange(self.start, self.end, device=self.history.device)
        self.history = torch.cat([self.history, rows[:, None]], 1)
        return self.history.shape[1] - 1

    def select(self, rows: Tensor) -> None:
        self.history, self.sentences = self.history[rows], self.sentences[rows]
        self.source_rows, self.source_lengths = self.source_rows[rows], self.source_lengths[rows]

    def past(self, layer: int, qkv: Tensor, bias: Tensor | None = None) -> Tensor:
        """Remember this step's keys and values, and attend to the hypothesis so far."""
        width = qkv.shape[1] // 3
        if len(self.caches[layer]) < self.end:
            kept = self.caches[layer][: self.start]
            self.caches[layer] = kept.new_empty(max(2 * self.end, 16 * len(qkv)), 2 * width)
            self.caches[layer][: self.start] = kept
        self.caches[layer][self.start : self.end] = qkv[:, width:]
        lengths = torch.full_like(self.source_lengths, self.history.shape[1])
        q = qkv[:, :width].float()
        return attention_step(q, self.caches[layer], self.history, lengths, self.heads, bias)

    def source(self, layer: int, q: Tensor) -> Tensor:
        keys = self.sources[layer], self.source_rows, self.source_lengths
        return attention_step(q, *keys, self.heads)
