"""A pretrained translator, tuned through adapters or as a whole.

Systems see its embeddings and states at about unit size, whatever the base's own.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from xxhash import xxh3_128_digest

from ... import bases
from ...bases.network import Network
from ...bases.new_tokens import first_rows
from ...bases.stacks import BartStack, Step, T5Stack
from ...config.schema import Model
from ...data.pairs import Sentences
from ...ops.attention import Memory, cross_attention, self_attention
from ...ops.int8 import Int8Weight, kept_int8
from ...ops.layout import Layout
from ...ops.linear import Affine
from ...ops.precision import in_int8
from ...support.cache import code, remembered
from ...support.errors import InputError
from ...text.vocabulary import Vocabulary
from ..backbone import Backbone, Context

PACE = 2  # how many times as fast as other weights a new token's rows are learnt


class Pretrained(Backbone):
    def __init__(self, config: Model, vocabulary: Vocabulary, latent: int) -> None:
        super().__init__()
        try:
            self.network = network = Network(config)
            kind = T5Stack if network.config["model_type"] == "t5" else BartStack
            self.encoder, self.decoder = kind(network, "encoder"), kind(network, "decoder")
        except KeyError as error:
            raise InputError(f"the base {config.base} has no {error} in its config.json") from None
        network.finish()
        blocks = self.encoder.blocks + self.decoder.blocks
        self.projections = [each for block in blocks for each in block.projections()]
        for projection in self.projections:
            projection.strength = config.strength
        self.dropout, self.lead = config.dropout, vocabulary.frame.lead
        table, order, width = network.words.detach(), network.order, network.config["d_model"]
        measured = table, self.encoder.last_norm.weight, network.head
        self.word_size, self.state_size, self.output_size = remembered(
            ("sizes", network.checksum), lambda: list(map(_size, measured))
        )
        self.head: Tensor | None = None  # a frozen base's output layer, in our order
        self.outputs: Tensor | None = None  # the whole output layer, kept while decoding
        self.int8_outputs: Int8Weight | None = None
        self.taught = None  # [2, tokens, D]: letters and marks, as read and as written
        if vocabulary.outputs > len(table):
            sizes = (table, self.word_size), (network.head.detach(), self.output_size)
            rows = [first_rows(vocabulary, own, order) / (size * PACE) for own, size in sizes]
            self.taught = nn.Parameter(torch.stack(rows))
        self.added = None
        if extra := len(vocabulary.tokens) - vocabulary.outputs:  # a mask's tokens
            self.added = nn.Parameter((table[order].mean(0) / self.word_size).repeat(extra, 1))
        if latent:
            self.from_z = Affine(latent, width, bias=False)
            nn.init.zeros_(self.from_z.weight)
        self.register_load_state_dict_post_hook(Pretrained._forget_merged)

    def embed_target(self, ids: Tensor) -> Tensor:
        table, order = self.network.words, self.network.order
        words = F.embedding(order[ids.clamp(max=len(table) - 1)], table) / self.word_size
        new = [] if self.taught is None else [self.taught[0] * PACE]
        if not (new := new + ([] if self.added is None else [self.added])):
            return words
        added = F.embedding((ids - len(table)).clamp(min=0), torch.cat(new))
        return torch.where(ids[:, None] < len(table), words, added)

    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        layout, stack = source.layout, self.encoder
        self._in_int8()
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
        return self.decoder.leave(x) * self.decoder.output_scale

    def memories(self, context: Context) -> list[Tensor]:
        states = context.states * self.state_size
        return [block.memory(states) for block in self.decoder.blocks if block.memory]

    def start(self, context: Context) -> "PretrainedDecoding":
        return PretrainedDecoding(self, context)

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        if torch.is_grad_enabled() or self.training:
            if self.head is None and self.network.rank:
                with torch.inference_mode(False):
                    self.head = self.network.head[self.network.order]
            self.outputs = None
            return self._outputs(), self._output_bias()
        if self.outputs is None:
            self.outputs = self._outputs()
        return self.outputs, self._output_bias()

    def scoring_layer(self) -> tuple[Tensor | Int8Weight, Tensor | None]:
        return (weight, self._output_bias()) if (weight := self._in_int8()) else self.output_layer()

    def _outputs(self) -> Tensor:
        network = self.network
        if (weight := self.head) is None:
            weight = network.head[network.order] if network.rank else network.head
        if self.taught is None:
            return weight
        return torch.cat([weight, self.taught[1] * (self.output_size * PACE)])

    def _output_bias(self) -> Tensor | None:
        bias = self.network.final_logits_bias
        return (
            bias if bias is None or self.taught is None else F.pad(bias, (0, len(self.taught[1])))
        )

    def _in_int8(self) -> Int8Weight | None:
        """If decoding is in int8, gives each projection its matrix, and returns the output layer."""
        if not (in_int8.get() and self.projections[0].decoding):
            return None
        if not self.int8_outputs:
            *merged, outputs = kept_int8(self._identity(), self._matrices)
            for projection, weight in zip(self.projections, merged, strict=True):
                projection.int8 = weight
            self.int8_outputs = outputs
        return self.int8_outputs

    def _matrices(self) -> Iterator[Int8Weight]:
        """A softmax ignores what all words have in common, so no bits are spent on that."""
        yield from (Int8Weight.of(projection.merge()) for projection in self.projections)
        outputs = self._outputs()
        yield Int8Weight.of(outputs - outputs.mean(0), self.decoder.last_norm.weight.detach())

    def _identity(self) -> object:
        """All that `_matrices` depends on."""
        trained = [xxh3_128_digest(p.detach().contiguous().numpy().data) for p in self.parameters()]
        source = code(__file__, *sorted(Path(bases.__file__).parent.glob("*.py")))
        base = self.network.checksum, self.network.config, self.network.order[:3].tolist()
        return base, trained, self.projections[0].strength, source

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
        self._forget_merged()
        self.head = None
        for projection in self.projections:
            projection.frozen = {}
        return super()._apply(fn, recurse)

    def _forget_merged(self, *_: object) -> None:
        self.outputs = self.int8_outputs = None
        for projection in self.projections:
            projection.merged, projection.int8 = {}, None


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
