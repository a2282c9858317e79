"""The encoder and decoder of each family, over rows without padding.

transformers loads the weights and keeps them under their names; these classes only read them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .adapters import Projection

Step = Callable[[Tensor], Tensor]


@dataclass
class Sublayer:
    """Projection, attention or activation, projection; with a norm before, or after the sum."""

    norm: nn.Module
    inner: Projection
    outer: Projection
    norm_first: bool
    activation: Step | None = None  # an attention has none

    def __call__(self, x: Tensor, dropout: float, attend: Step | None = None) -> Tensor:
        relu = isinstance(self.activation, nn.ReLU)  # which the product applies itself
        h = self.inner(self.norm(x) if self.norm_first else x, relu)
        if (between := attend or self.activation) and not relu:
            h = between(h)
        x = x + F.dropout(self.outer(h), dropout, training=dropout > 0)
        return x if self.norm_first else self.norm(x)


@dataclass
class Block:
    attention: Sublayer
    feedforward: Sublayer
    cross_attention: Sublayer | None = None
    memory: Projection | None = None  # the source's keys and values

    def __call__(self, x: Tensor, dropout: float, attend: Step, across: Step | None) -> Tensor:
        x = self.attention(x, dropout, attend)
        if self.cross_attention:
            x = self.cross_attention(x, dropout, across)
        return self.feedforward(x, dropout)

    def projections(self) -> Iterator[Projection]:
        for part in filter(None, (self.attention, self.cross_attention, self.feedforward)):
            yield from (part.inner, part.outer)
        yield from filter(None, [self.memory])


class T5Stack:
    """Positions enter as a bias of the attention, whose products are not scaled down."""

    def __init__(self, stack: Any) -> None:
        self.stack, self.heads = stack, stack.config.num_heads
        self.blocks = [self._block(*block.layer) for block in stack.block]
        self.last_norm = stack.final_layer_norm

    def _block(self, own: Any, *others: Any) -> Block:
        *across, last = others
        gain, a, dense = self.stack.config.d_kv**0.5, own.SelfAttention, last.DenseReluDense
        inner, activation = [getattr(dense, "wi", None)], dense.act
        if inner[0] is None:
            inner, activation = [dense.wi_0, dense.wi_1], Gated(dense.act)
        block = Block(
            Sublayer(own.layer_norm, Projection(a.q, a.k, a.v, gain=gain), Projection(a.o), True),
            Sublayer(last.layer_norm, Projection(*inner), Projection(dense.wo), True, activation),
        )
        for layer in across:
            a = layer.EncDecAttention
            query, block.memory = Projection(a.q, gain=gain), Projection(a.k, a.v)
            block.cross_attention = Sublayer(layer.layer_norm, query, Projection(a.o), True)
        return block

    def enter(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        return embeddings

    def bias(self, length: int) -> Tensor | None:
        """[heads, queries, keys]"""
        return self.stack.block[0].layer[0].SelfAttention.compute_bias(length, length)[0]

    def leave(self, x: Tensor) -> Tensor:
        return self.last_norm(x)


@dataclass
class Gated:
    activation: Step

    def __call__(self, x: Tensor) -> Tensor:
        gate, value = x.chunk(2, 1)
        return self.activation(gate) * value


class BartStack:
    """Marian, NLLB and mBART, which differ in their positions and in where their norms stand."""

    def __init__(self, stack: Any) -> None:
        self.stack, self.heads = stack, stack.layers[0].self_attn.num_heads
        self.norm_first = hasattr(stack, "layer_norm")
        self.blocks = [self._block(layer) for layer in stack.layers]
        self.last_norm = stack.layer_norm if self.norm_first else stack.layers[-1].final_layer_norm

    def _block(self, layer: Any) -> Block:
        def sublayer(norm: Any, inner: list[Any], outer: Any, activation: Any = None) -> Sublayer:
            return Sublayer(
                norm, Projection(*inner), Projection(outer), self.norm_first, activation
            )

        a = layer.self_attn
        block = Block(
            sublayer(layer.self_attn_layer_norm, [a.q_proj, a.k_proj, a.v_proj], a.out_proj),
            sublayer(layer.final_layer_norm, [layer.fc1], layer.fc2, layer.activation_fn),
        )
        if a := getattr(layer, "encoder_attn", None):
            block.cross_attention = sublayer(layer.encoder_attn_layer_norm, [a.q_proj], a.out_proj)
            block.memory = Projection(a.k_proj, a.v_proj)
        return block

    def enter(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Positions past the end of the table share its last row."""
        stack, learnt = self.stack, self.stack.embed_positions
        table = learnt.weights if hasattr(learnt, "weights") else learnt.weight
        rows = torch.clamp(positions + getattr(learnt, "offset", 0), max=len(table) - 1)
        scale = stack.config.d_model**0.5 if stack.config.scale_embedding else 1.0
        x = embeddings * scale + table[rows]
        return stack.layernorm_embedding(x) if hasattr(stack, "layernorm_embedding") else x

    def bias(self, length: int) -> Tensor | None:
        return None

    def leave(self, x: Tensor) -> Tensor:
        return self.last_norm(x) if self.norm_first else x
