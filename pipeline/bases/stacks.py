"""The encoder and decoder of each family, over rows without padding.

Layers are asked for in transformers' order, which is the order in which adapters are drawn.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..support.errors import InputError
from .adapters import Projection
from .network import Layer, Network

Step = Callable[[Tensor], Tensor]
ACTIVATIONS: dict[str, Step] = {
    "relu": torch.relu,
    "gelu": partial(F.gelu, approximate="none"),
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
    "swish": F.silu,
}


@dataclass
class Sublayer:
    """Projection, attention or activation, projection; with a norm before, or after the sum."""

    norm: Layer
    inner: Projection
    outer: Projection
    norm_first: bool
    activation: Step | None = None  # an attention has none

    def __call__(self, x: Tensor, dropout: float, attend: Step | None = None) -> Tensor:
        relu = self.activation is torch.relu  # which the product applies itself
        h = self.inner(self.norm(x) if self.norm_first else x, relu)
        if (between := attend or self.activation) and not relu:
            h = between(h)
        x = x + F.dropout(self.outer(h), dropout) if dropout else self.outer(h, onto=x)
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

    def __init__(self, network: Network, side: str) -> None:
        self.config = config = network.config
        self.heads, self.causal = config["num_heads"], side == "decoder"
        count = (self.causal and config.get("num_decoder_layers")) or config["num_layers"]
        self.distances: Layer  # [buckets, heads]
        self.blocks = [self._block(network, f"{side}.block.{i}.layer", not i) for i in range(count)]
        self.last_norm = network.norm(f"{side}.final_layer_norm")
        scales = config.get("scale_decoder_outputs", config.get("tie_word_embeddings") is not False)
        self.output_scale = config["d_model"] ** -0.5 if scales else 1.0

    def _block(self, network: Network, name: str, first: bool) -> Block:
        config, linear = self.config, partial(network.linear, bias=False)
        width, inner, gain = config["d_model"], self.heads * config["d_kv"], config["d_kv"] ** 0.5

        def attention(at: str) -> list[Layer]:
            reading = [linear(f"{at}.{part}", inner, width) for part in "qkv"]
            return [*reading, linear(f"{at}.o", width, inner)]

        def sublayer(i: int, inner: Projection, outer: Layer, then: Step | None = None) -> Sublayer:
            norm = network.norm(f"{name}.{i}.layer_norm")
            return Sublayer(norm, inner, Projection(outer), True, then)

        q, k, v, o = attention(at := f"{name}.0.SelfAttention")
        if first:
            buckets = config["relative_attention_num_buckets"]
            self.distances = network.table(f"{at}.relative_attention_bias", buckets, self.heads)
        own, across, memory = sublayer(0, Projection(q, k, v, gain=gain), o), None, None
        if self.causal:
            q, k, v, o = attention(f"{name}.1.EncDecAttention")
            across, memory = sublayer(1, Projection(q, gain=gain), o), Projection(k, v)
        at, kind = f"{name}.{1 + self.causal}.DenseReluDense", config["feed_forward_proj"]
        then = _activation(network, kind.replace("-gelu", "-gelu_new").removeprefix("gated-"))
        parts, then = (("wi_0", "wi_1"), Gated(then)) if "gated-" in kind else (("wi",), then)
        wide = Projection(*(linear(f"{at}.{part}", config["d_ff"], width) for part in parts))
        dense = sublayer(1 + self.causal, wide, linear(f"{at}.wo", width, config["d_ff"]), then)
        return Block(own, dense, across, memory)

    def enter(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        return embeddings

    def bias(self, length: int) -> Tensor | None:
        """[heads, queries, keys]. Near keys have a bucket each, and the others wider and wider ones."""
        table, farthest = self.distances.weight, self.config["relative_attention_max_distance"]
        places = torch.arange(length, device=table.device)
        ahead, count = places - places[:, None], len(table) // (1 if self.causal else 2)
        apart, near = (-ahead).clamp(min=0) if self.causal else ahead.abs(), count // 2
        far = near + ((apart / near).log() / math.log(farthest / near) * (count - near)).long()
        buckets = torch.where(apart < near, apart, far.clamp(max=count - 1))
        buckets = buckets if self.causal else buckets + count * (ahead > 0)
        return F.embedding(buckets, table).permute(2, 0, 1)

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

    output_scale = 1.0

    def __init__(self, network: Network, side: str) -> None:
        self.config = config = network.config
        kind, width = config["model_type"], config["d_model"]
        self.heads, self.norm_first = config[f"{side}_attention_heads"], kind != "marian"
        self.scale = width**0.5 if config["scale_embedding"] else 1.0
        self.offset = 0 if kind == "marian" else 2
        rows = config["max_position_embeddings"] + self.offset
        if kind == "m2m_100":  # its table is never trained
            self.places = Layer()
            self.places.register_buffer("weight", _waves(rows, width, 1), persistent=False)
            network.add_module(f"{side}_positions", self.places)
        else:
            waves = _waves(rows, width, 0, torch.float64) if kind == "marian" else None
            self.places = network.table(f"{side}.embed_positions", rows, width, waves)
        self.blocks = [self._block(network, side, i) for i in range(config[f"{side}_layers"])]
        self.first_norm = network.norm(f"{side}.layernorm_embedding") if kind == "mbart" else None
        last = self.blocks[-1].feedforward.norm
        self.last_norm = network.norm(f"{side}.layer_norm") if self.norm_first else last

    def _block(self, network: Network, side: str, number: int) -> Block:
        config, name = self.config, f"{side}.layers.{number}"
        width, wide = config["d_model"], config[f"{side}_ffn_dim"]

        def attention(at: str) -> list[Layer]:
            parts = "k", "v", "q", "out"
            return [network.linear(f"{name}.{at}.{part}_proj", width, width) for part in parts]

        def sublayer(
            at: str, inner: list[Layer], last: Layer, then: Step | None = None
        ) -> Sublayer:
            norm = network.norm(f"{name}.{at}_layer_norm")
            return Sublayer(norm, Projection(*inner), Projection(last), self.norm_first, then)

        k, v, q, o = attention("self_attn")
        own, across, memory = sublayer("self_attn", [q, k, v], o), None, None
        if side == "decoder":
            k, v, q, o = attention("encoder_attn")
            across, memory = sublayer("encoder_attn", [q], o), Projection(k, v)
        inner = network.linear(f"{name}.fc1", wide, width)
        outer = network.linear(f"{name}.fc2", width, wide)
        then = _activation(network, config["activation_function"])
        return Block(own, sublayer("final", [inner], outer, then), across, memory)

    def enter(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Positions past the end of the table share its last row."""
        table = self.places.weight
        x = embeddings * self.scale + table[(positions + self.offset).clamp(max=len(table) - 1)]
        return self.first_norm(x) if self.first_norm else x

    def bias(self, length: int) -> Tensor | None:
        return None

    def leave(self, x: Tensor) -> Tensor:
        return self.last_norm(x) if self.norm_first else x


def _activation(network: Network, name: str) -> Step:
    if name not in ACTIVATIONS:
        known = ", ".join(ACTIVATIONS)
        raise InputError(f"the base {network.name} has the activation {name}; vmmt takes {known}")
    return ACTIVATIONS[name]


def _waves(rows: int, width: int, short: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Sines, then cosines. NLLB spreads their rates over one step fewer than Marian does."""
    half = width // 2
    rates = torch.exp(torch.arange(half, dtype=dtype) * -(math.log(10000) / (half - short)))
    angles = torch.arange(rows, dtype=dtype)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1).float()
