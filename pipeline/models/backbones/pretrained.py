"""A pretrained translator, tuned through adapters or as a whole.

Systems see its embeddings and states at about unit size, whatever the base's own.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...bases.adapters import load_network
from ...bases.new_tokens import first_rows
from ...bases.stacks import BartStack, Step, T5Stack
from ...config.schema import Model
from ...data.pairs import Sentences
from ...ops.attention import Memory, cross_attention, self_attention
from ...ops.layout import Layout
from ...ops.linear import Affine
from ...text.vocabulary import Vocabulary
from ..backbone import Backbone, Context

PACE = 2  # how many times as fast as other weights a new token's rows are learnt


class Pretrained(Backbone):
    def __init__(self, config: Model, vocabulary: Vocabulary, latent: int) -> None:
        super().__init__()
        self.network = network = load_network(config)
        kind = T5Stack if network.config.model_type == "t5" else BartStack
        self.encoder, self.decoder = kind(network.get_encoder()), kind(network.get_decoder())
        blocks = self.encoder.blocks + self.decoder.blocks
        self.projections = [each for block in blocks for each in block.projections()]
        for projection in self.projections:
            projection.strength = config.strength
        self.dropout, self.lead = config.dropout, vocabulary.frame.lead
        table = network.base_model.shared.weight.detach()
        width = table.shape[1]
        self.word_size, self.state_size = _size(table), _size(self.encoder.last_norm.weight)
        scales_output = getattr(network.config, "scale_decoder_outputs", False)
        self.output_scale = width**-0.5 if scales_output else 1.0
        self.output_size = _size(network.lm_head.weight)
        self.outputs: Tensor | None = None  # the whole output layer, kept while decoding
        self.taught = (
            None  # [2, tokens, D]: letters and marks, as they are read and as they are written
        )
        if vocabulary.outputs > len(table):
            sizes = (table, self.word_size), (network.lm_head.weight.detach(), self.output_size)
            rows = [first_rows(vocabulary, own) / (size * PACE) for own, size in sizes]
            self.taught = nn.Parameter(torch.stack(rows))
        extra = len(vocabulary.tokens) - vocabulary.outputs  # a mask's tokens
        mean = table.mean(0) / self.word_size
        self.added = nn.Parameter(mean.repeat(extra, 1)) if extra else None
        if latent:
            self.from_z = Affine(latent, width, bias=False)
            nn.init.zeros_(self.from_z.weight)
        self.register_load_state_dict_post_hook(Pretrained._forget_merged)

    def embed_target(self, ids: Tensor) -> Tensor:
        table = self.network.base_model.shared.weight
        words = F.embedding(ids.clamp(max=len(table) - 1), table) / self.word_size
        new = [] if self.taught is None else [self.taught[0] * PACE]
        if not (new := new + ([] if self.added is None else [self.added])):
            return words
        added = F.embedding((ids - len(table)).clamp(min=0), torch.cat(new))
        return torch.where(ids[:, None] < len(table), words, added)

    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        layout, stack = source.layout, self.encoder
        x = stack.enter((self.embed_target(source.ids) + added) * self.word_size, layout.positions)
        attend = _attention(stack, layout, causal=False)
        for block in stack.blocks:
            x = block(x, self.dropout * self.training, attend, None)
        return Context(stack.leave(x) / self.state_size, layout)

    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        layout = inputs.layout
        ids = inputs.ids.masked_fill(layout.positions == 0, self.lead[-1])
        x = self.decoder_embeddings(context, Sentences(ids, layout))
        if context.z is not None:
            x = x + layout.spread(self.from_z(context.z))
        if not (early := len(self.lead) - 1):
            return self._decode(context, x, layout)
        longer = Layout(layout.lengths + early, layout.mask.shape[1] + early, layout.padded)
        lead = torch.cat([self.embed_target(ids.new_full([1], i)) for i in self.lead[:-1]])
        x = torch.cat([lead.expand(len(layout.lengths), -1, -1), layout.unpack(x)], 1)
        return layout.pack(longer.unpack(self._decode(context, longer.pack(x), longer))[:, early:])

    def _decode(self, context: Context, x: Tensor, layout: Layout) -> Tensor:
        heads, attend = self.decoder.heads, _attention(self.decoder, layout, causal=True)
        across = partial(cross_attention, target=layout, source=context.layout, heads=heads)
        ways = ((attend, partial(across, kv=memory)) for memory in self.memories(context))
        return self.run_decoder(x, layout.positions, ways)

    def run_decoder(
        self, x: Tensor, positions: Tensor, attentions: Iterable[tuple[Step, Step]]
    ) -> Tensor:
        """`attentions` gives each layer's, to the target so far and to the source."""
        x = self.decoder.enter(x * self.word_size, positions)
        for block, (attend, across) in zip(self.decoder.blocks, attentions, strict=True):
            x = block(x, self.dropout * self.training, attend, across)
        return self.decoder.leave(x) * self.output_scale

    def memories(self, context: Context) -> list[Tensor]:
        states = context.states * self.state_size
        return [block.memory(states) for block in self.decoder.blocks if block.memory]

    def start(self, context: Context) -> "PretrainedDecoding":
        return PretrainedDecoding(self, context)

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        weight, bias = self.network.lm_head.weight, getattr(self.network, "final_logits_bias", None)
        if self.taught is None:
            return weight, None if bias is None else bias[0]
        learning = torch.is_grad_enabled() or self.training
        if learning or self.outputs is None:
            weight = torch.cat([weight, self.taught[1] * (self.output_size * PACE)])
            self.outputs = None if learning else weight
        bias = None if bias is None else F.pad(bias[0], (0, self.taught.shape[1]))
        return weight if self.outputs is None else self.outputs, bias

    @contextmanager
    def untuned(self) -> Iterator[None]:
        for projection in self.projections:
            projection.untuned = True
        try:
            yield
        finally:
            for projection in self.projections:
                projection.untuned = False

    def hidden_layers(self) -> list[nn.Module]:
        return [layer for projection in self.projections for layer in projection.layers]

    def initialise(self, module: nn.Module) -> None:
        """Small, so that a system's own layers do not upset the base at first."""
        for layer in module.modules():
            if isinstance(layer, Affine):
                layer.weight.data *= 0.1

    def train(self, mode: bool = True) -> Self:
        self._forget_merged()
        return super().train(mode)

    def _apply(self, fn: Callable[..., Any], recurse: bool = True) -> Self:
        """Moving to another device leaves the prepared weights behind."""
        self.outputs = None
        for projection in self.projections:
            projection.frozen, projection.merged = {}, {}
        return super()._apply(fn, recurse)

    def _forget_merged(self, *_: object) -> None:
        self.outputs = None
        for projection in self.projections:
            projection.merged = {}


class PretrainedDecoding:
    def __init__(self, model: Pretrained, context: Context) -> None:
        self.model, self.adapt, self.first = model, context.target, True
        self.memory = Memory(model.memories(context), context.layout, model.decoder.heads)
        self.z = None if context.z is None else model.from_z(context.z)
        for token in model.lead[:-1]:
            self._advance(model.embed_target(torch.full_like(self.memory.sentences, token)))

    def step(self, tokens: Tensor) -> Tensor:
        if self.first:
            tokens, self.first = torch.full_like(tokens, self.model.lead[-1]), False
        x = self.adapt(self.model.embed_target(tokens), self.memory.sentences)
        return self._advance(x if self.z is None else x + self.z[self.memory.sentences])

    def select(self, rows: Tensor) -> None:
        self.memory.select(rows)

    def _advance(self, x: Tensor) -> Tensor:
        memory, stack = self.memory, self.model.decoder
        position = memory.advance()
        bias = stack.bias(position + 1)
        past = partial(memory.past, bias=None if bias is None else bias[:, -1:].contiguous())
        ways = ((partial(past, i), partial(memory.source, i)) for i in range(len(stack.blocks)))
        return self.model.run_decoder(x, torch.full_like(memory.sentences, position), ways)


def _attention(stack: T5Stack | BartStack, layout: Layout, causal: bool) -> Step:
    bias = stack.bias(layout.mask.shape[1])
    return partial(self_attention, layout=layout, heads=stack.heads, causal=causal, bias=bias)


def _size(values: Tensor) -> float:
    """The power of two nearest their root mean square, which can be divided by without rounding."""
    return 2.0 ** round(math.log2(values.detach().norm() / values.numel() ** 0.5))
