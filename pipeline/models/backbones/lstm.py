"""The recurrent encoder-decoder of Calixto et al. (2019), without input feeding."""

import torch
from torch import Tensor, nn

from ...config.schema import Model
from ...data.pairs import Sentences
from ...ops.linear import Affine
from ...ops.recurrent import Bidirectional, Recurrent, Repeated, embedded, in_full
from ...ops.residual import Dropout
from ...text.vocabulary import Vocabulary
from ..backbone import Backbone, Context, unchanged


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """queries [B, T, D], keys and values [B, S, D], mask [B, S] -> [B, T, D]"""
    scores = (queries @ keys.mT).masked_fill(~mask[:, None], -torch.inf)
    return scores.softmax(-1) @ values


def _uniform(module: nn.Module) -> None:
    for name, parameter in module.named_parameters():
        if "bias" in name:
            nn.init.zeros_(parameter)
        else:
            nn.init.uniform_(parameter, -0.1, 0.1)


class LSTM(Backbone):
    def __init__(self, config: Model, vocabulary: Vocabulary, latent: int) -> None:
        super().__init__()
        width, cell = config.width, config.cell
        self.source_embedding = nn.Embedding(len(vocabulary.tokens), width)
        self.target_embedding = nn.Embedding(vocabulary.outputs, width)
        self.encoder = nn.ModuleList(
            Bidirectional(cell, width, width) for _ in range(config.encoder_layers)
        )
        self.bridge = Affine(width, config.decoder_layers * width)
        self.layers = [
            Recurrent(cell, width + (0 if i else latent), width)
            for i in range(config.decoder_layers)
        ]
        self.decoder = nn.ModuleList(self.layers)
        self.bilinear = Affine(width, width, bias=False)
        self.combine = Affine(2 * width, width, bias=False)
        self.output = Affine(width, vocabulary.outputs)
        self.dropout = Dropout(config.dropout)
        _uniform(self)

    def hidden_layers(self) -> list[nn.Module]:
        return [self.encoder, self.decoder]

    def initialise(self, module: nn.Module) -> None:
        for part in module.modules():
            if isinstance(part, Affine | Recurrent):
                _uniform(part)

    def embed_target(self, ids: Tensor) -> Tensor:
        return self.target_embedding(ids)

    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        ids, layout = source
        if isinstance(added, Tensor):
            words = in_full(self.source_embedding(ids) + added)
        else:
            words = embedded(lambda distinct: self.source_embedding(distinct) + added, ids)
        first, *others = self.encoder
        h = first([words], layout)
        for layer in others:
            h = layer(self.dropout(h), layout)
        return Context(h, layout)

    def initial_states(self, context: Context) -> list[Tensor]:
        starts = self.bridge(context.mean()).tanh().chunk(len(self.layers), 1)
        return [layer.initial(h) for layer, h in zip(self.layers, starts, strict=True)]

    def memory(self, context: Context) -> tuple[Tensor, Tensor, Tensor]:
        """Keys, values and mask for `attend`."""
        states, layout = context.states, context.layout
        return layout.unpack(self.bilinear(states)), layout.unpack(states), layout.mask

    def read_out(self, s: Tensor, c: Tensor) -> Tensor:
        """dropout(tanh(W[s; c]))"""
        return self.dropout(self.combine(torch.cat([s, c], 1)).tanh())

    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        layout = inputs.layout
        if context.target is unchanged:
            words = embedded(self.embed_target, inputs.ids)
        else:
            words = in_full(self.decoder_embeddings(context, inputs))
        z = [] if context.z is None else [Repeated(context.z, layout.sentences)]
        (first, state), *others = zip(self.layers, self.initial_states(context), strict=True)
        s = first([words, *z], layout, state)
        for layer, state in others:
            s = layer(self.dropout(s), layout, state)
        return self.read_out(s, layout.pack(attend(layout.unpack(s), *self.memory(context))))

    def start(self, context: Context) -> "LSTMDecoding":
        return LSTMDecoding(self, context)

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.output.weight, self.output.bias


class LSTMDecoding:
    def __init__(self, model: LSTM, context: Context) -> None:
        self.model, self.z, self.adapt = model, context.z, context.target
        self.states = model.initial_states(context)
        self.memory = list(model.memory(context))
        self.sentences = torch.arange(len(context.layout.lengths), device=context.states.device)

    def step(self, tokens: Tensor) -> Tensor:
        s = self.adapt(self.model.embed_target(tokens), self.sentences)
        if self.z is not None:
            s = torch.cat([s, self.z], 1)
        for i, layer in enumerate(self.model.layers):
            self.states[i] = layer.step(s, self.states[i])
            s = self.states[i][0]
        return self.model.read_out(s, attend(s[:, None], *self.memory).squeeze(1))

    def select(self, rows: Tensor) -> None:
        self.states = [state[:, rows] for state in self.states]
        if not torch.equal(
            self.sentences[rows], self.sentences
        ):  # else only the beams changed places
            self.sentences = self.sentences[rows]
            self.memory = [part[rows] for part in self.memory]
            self.z = None if self.z is None else self.z[rows]
