"""Multi-head attention. Keys and values come joined, as rows [key | value]."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import native
from .layout import Layout

NATIVE_HEAD_SIZES = (8, 16, 32, 64)


def self_attention(qkv: Tensor, layout: Layout, heads: int, causal: bool) -> Tensor:
    """[N, 3D] rows of [query | key | value] -> [N, D]"""
    width = qkv.shape[1] // 3
    if _is_native(qkv, width, heads) and not layout.padded:
        return _Attention.apply(native.floats(qkv), None, layout, layout, heads, causal)
    q, kv = layout.unpack(qkv).split([width, 2 * width], -1)
    return layout.pack(_padded(q, kv, None if causal else layout.mask, heads))


def cross_attention(q: Tensor, kv: Tensor, target: Layout, source: Layout, heads: int) -> Tensor:
    """q [target rows, D], kv [source rows, 2D] -> [target rows, D]"""
    if _is_native(q, q.shape[1], heads) and not target.padded:
        return _Attention.apply(native.floats(q), native.floats(kv), target, source, heads, False)
    return target.pack(_padded(target.unpack(q), source.unpack(kv), source.mask, heads))


def attention_step(q: Tensor, kv: Tensor, index: Tensor, lengths: Tensor, heads: int) -> Tensor:
    """For decoding: query r of q [R, D] attends to the rows index[r, :lengths[r]] of kv."""
    rows, width = q.shape
    if not _is_native(q, width, heads):
        mask = torch.arange(index.shape[1], device=q.device) < lengths[:, None]
        return _padded(q[:, None], kv[index], mask, heads).squeeze(1)
    q, out = q.float(), torch.empty(rows, width)
    keys = native.floats(kv), index.contiguous(), index.shape[1], lengths.contiguous()
    native.call("attention_step", q, q.stride(0), *keys, rows, width, heads, out)
    return out


def _is_native(x: Tensor, width: int, heads: int) -> bool:
    return native.handles(x) and width // heads in NATIVE_HEAD_SIZES


def _padded(q: Tensor, kv: Tensor, mask: Tensor | None, heads: int) -> Tensor:
    """q [B, T, D], kv [B, S, 2D], mask [B, S], or None for causal attention -> [B, T, D]"""
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (q, *kv.chunk(2, -1)))
    allowed = None if mask is None else mask[:, None, None]
    out = F.scaled_dot_product_attention(q, k, v, allowed, is_causal=mask is None)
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
    ) -> Tensor:
        width = q.shape[1] // 3 if kv is None else q.shape[1]
        keys = q[:, width:] if kv is None else kv
        weights = torch.zeros(len(q), heads, (source.mask.shape[1] + 7) // 8 * 8)
        out = torch.empty(len(q), width)
        sentences = (
            target.starts,
            target.lengths,
            source.starts,
            source.lengths,
            len(source.lengths),
        )
        ctx.arguments = (*sentences, width, heads, causal, weights, weights.shape[2])
        ctx.save_for_backward(q, kv)
        native.call("attention", q, q.stride(0), keys, keys.stride(0), *ctx.arguments, out)
        return out

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        q, kv = ctx.saved_tensors
        dq, dkv = torch.empty_like(q), None if kv is None else torch.empty_like(kv)
        width = dout.shape[1]
        keys, dkeys = (q[:, width:], dq[:, width:]) if kv is None else (kv, dkv)
        inputs = q, q.stride(0), keys, keys.stride(0), *ctx.arguments
        native.call("attention_backward", *inputs, dout.contiguous(), dq, dkeys)
        return dq, dkv, None, None, None, None
