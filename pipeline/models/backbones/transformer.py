"""A pre-norm Transformer with one embedding matrix for source, target and output.

Layers hand on two tensors: the residual stream x, and an update that has yet to be added to it.
That lets dropout, the sum and the next layer norm run as one step.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from ...config.schema import Model
from ...data.pairs import Sentences
from ...ops.attention import Memory, cross_attention, self_attention
from ...ops.layout import Layout
from ...ops.linear import MLP, Affine
from ...ops.residual import AddNorm
from ...text.vocabulary import Vocabulary
from ..backbone import Backbone, Context

Attend = Callable[[Tensor], Tensor]


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """[length, width] position encodings: all the sines, then all the cosines."""
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10000) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1)


class Attention(nn.Module):
    """The sublayer around an attention: norm, projection, attention, projection."""

    def __init__(self, config: Model, projections: int) -> None:
        super().__init__()
        self.norm = AddNorm(config.width, config.dropout)
        self.project = Affine(config.width, projections * config.width)
        self.output = Affine(config.width, config.width)

    def forward(self, x: Tensor, update: Tensor, attend: Attend) -> tuple[Tensor, Tensor]:
        x, h = self.norm(x, update)
        return x, self.output(attend(self.project(h)))


class FeedForward(nn.Module):
    def __init__(self, config: Model) -> None:
        super().__init__()
        self.norm = AddNorm(config.width, config.dropout)
        self.mlp = MLP(config.width, config.feedforward, config.width)

    def forward(self, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:
        x, h = self.norm(x, update)
        return x, self.mlp(h)


class EncoderLayer(nn.Module):
    def __init__(self, config: Model) -> None:
        super().__init__()
        self.attention = Attention(config, 3)
        self.feedforward = FeedForward(config)

    def forward(self, x: Tensor, update: Tensor, attend: Attend) -> tuple[Tensor, Tensor]:
        return self.feedforward(*self.attention(x, update, attend))


class DecoderLayer(nn.Module):
    def __init__(self, config: Model) -> None:
        super().__init__()
        self.attention = Attention(config, 3)
        self.memory = Affine(config.width, 2 * config.width)  # the source's keys and values
        self.cross_attention = Attention(config, 1)
        self.feedforward = FeedForward(config)

    def forward(
        self, x: Tensor, update: Tensor, attend: Attend, attend_source: Attend
    ) -> tuple[Tensor, Tensor]:
        x, update = self.attention(x, update, attend)
        return self.feedforward(*self.cross_attention(x, update, attend_source))


class Transformer(Backbone):
    def __init__(self, config: Model, vocabulary: Vocabulary, latent: int) -> None:
        super().__init__()
        self.width, self.heads, self.outputs = config.width, config.heads, vocabulary.outputs
        self.embedding = nn.Embedding(len(vocabulary.tokens), config.width)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.encoder_norm = AddNorm(config.width, config.dropout)
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = AddNorm(config.width, config.dropout)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        for module in self.modules():
            if isinstance(module, Affine):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)
        if latent:
            self.from_z = Affine(latent, config.width, bias=False)
            nn.init.normal_(self.from_z.weight, std=0.1 * latent**-0.5)  # z is noise at first

    def embed_target(self, ids: Tensor) -> Tensor:
        return self.embedding(ids) * self.width**0.5

    def positions(self, layout: Layout) -> Tensor:
        table = sinusoids(layout.mask.shape[1], self.width, layout.mask.device)
        return table.index_select(0, layout.positions)

    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        update = self.embed_target(source.ids) + self.positions(source.layout) + added
        x = torch.zeros_like(update)
        attend = partial(self_attention, layout=source.layout, heads=self.heads, causal=False)
        for layer in self.encoder:
            x, update = layer(x, update, attend)
        return Context(self.encoder_norm(x, update)[1], source.layout)

    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        update = self.decoder_embeddings(context, inputs) + self.positions(inputs.layout)
        if context.z is not None:
            update = update + inputs.layout.spread(self.from_z(context.z))
        x = torch.zeros_like(update)
        attend = partial(self_attention, layout=inputs.layout, heads=self.heads, causal=True)
        across = partial(
            cross_attention, target=inputs.layout, source=context.layout, heads=self.heads
        )
        for layer, memory in zip(self.decoder, self.memories(context), strict=True):
            x, update = layer(x, update, attend, partial(across, kv=memory))
        return self.decoder_norm(x, update)[1]

    def memories(self, context: Context) -> list[Tensor]:
        """For each decoder layer, [source rows, 2D] keys and values."""
        return [layer.get_submodule("memory")(context.states) for layer in self.decoder]

    def start(self, context: Context) -> "TransformerDecoding":
        return TransformerDecoding(self, context)

    def output_layer(self) -> tuple[Tensor, None]:
        return self.embedding.weight[: self.outputs], None

    def hidden_layers(self) -> list[nn.Module]:
        return [self.encoder, self.decoder]


class TransformerDecoding:
    def __init__(self, model: Transformer, context: Context) -> None:
        self.model, self.adapt = model, context.target
        self.memory = Memory(model.memories(context), context.layout, model.heads)
        self.z = None if context.z is None else model.from_z(context.z)

    def step(self, tokens: Tensor) -> Tensor:
        model, memory = self.model, self.memory
        position = memory.advance()
        update = self.adapt(model.embed_target(tokens), memory.sentences)
        update = update + sinusoids(position + 1, model.width, tokens.device)[-1]
        if self.z is not None:
            update = update + self.z[memory.sentences]
        x = torch.zeros_like(update)
        for i, layer in enumerate(model.decoder):
            x, update = layer(x, update, partial(memory.past, i), partial(memory.source, i))
        return model.decoder_norm(x, update)[1]

    def select(self, rows: Tensor) -> None:
        self.memory.select(rows)
