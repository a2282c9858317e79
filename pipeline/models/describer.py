"""The multilingual description models of Elliott, Frank and Hasler (2015).

One recurrent language model, whose input is dropout(embedding), plus at step 0 only
dropout(affine(v)) and dropout(affine(s)). s is a frozen source-language model's last output.
"""

from typing import Self

import torch
from torch import Tensor, nn

from ..config.schema import Model, Run
from ..data.pairs import Batch, Sentences
from ..ops.linear import Affine
from ..ops.recurrent import Recurrent
from ..ops.residual import Dropout
from ..text.vocabulary import EOS, Vocabulary
from .backbone import Backbone, Context
from .system import System

LONGEST_DESCRIPTION = 50


class LanguageModel(Backbone):
    """Its context has one row for each sentence: what is added to the input at step 0."""

    def __init__(self, config: Model, tokens: int, outputs: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, config.width)
        self.recurrent = Recurrent(config.cell, config.width, config.width)
        self.output = Affine(config.width, outputs)
        self.dropout = Dropout(config.dropout)
        nn.init.normal_(self.embedding.weight, std=0.3)
        # All that the model knows arrives at step 0, so its forget gate (a GRU's update gate) starts open.
        nn.init.constant_(
            self.recurrent.rnn.get_parameter("bias_hh_l0")[config.width : 2 * config.width], 3.0
        )

    def encode(self, source: Sentences, added: Tensor | float = 0.0) -> Context:
        layout = source.layout
        return Context(
            self.embedding.weight.new_zeros(len(layout.lengths), self.embedding.embedding_dim),
            layout,
        )

    def embed_target(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(ids))

    def decode(self, context: Context, inputs: Sentences) -> Tensor:
        ids, layout = inputs
        at_step_0 = layout.spread(context.states) * (layout.positions == 0)[:, None]
        return self.recurrent(self.embed_target(ids) + at_step_0, layout)

    def start(self, context: Context) -> "LanguageModelDecoding":
        return LanguageModelDecoding(self, context.states)

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.output.weight, self.output.bias


class LanguageModelDecoding:
    def __init__(self, model: LanguageModel, at_step_0: Tensor) -> None:
        self.model = model
        self.extra: Tensor | float = at_step_0
        self.state = model.recurrent.initial(torch.zeros_like(at_step_0))

    def step(self, tokens: Tensor) -> Tensor:
        self.state = self.model.recurrent.step(
            self.model.embed_target(tokens) + self.extra, self.state
        )
        self.extra = 0.0
        return self.state[0]

    def select(self, rows: Tensor) -> None:
        self.state = self.state[:, rows]


class Describer(System):
    backbone: LanguageModel

    def __init__(self, run: Run, vocabulary: Vocabulary, feature_size: int) -> None:
        super().__init__(run, vocabulary, feature_size)
        source, _, own = run.system.rpartition("_")
        width = run.model.width
        self.needs_image_at_test = "mlm" in (source, own)
        self.dropout = Dropout(run.model.dropout)
        self.from_image = Affine(feature_size, width) if own == "mlm" else None
        self.source: Describer | None = None
        if source:
            reader = run.model_copy(update={"system": source})
            self.source = Describer(reader, vocabulary.all_outputs(), feature_size).requires_grad_(
                False
            )
            self.from_source = Affine(width, width)

    def make_backbone(self, run: Run, vocabulary: Vocabulary) -> Backbone:
        return LanguageModel(run.model, len(vocabulary.tokens), vocabulary.outputs)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.source:
            self.source.eval()
        return self

    def condition(self, batch: Batch, sample: bool = False) -> Context:
        encoded = self.backbone.encode(batch.source)
        extra, layout = encoded.states, encoded.layout
        if self.from_image:
            extra = extra + self.dropout(self.from_image(self.image(batch)))
        if self.source:
            extra = extra + self.dropout(self.from_source(self.source.read(batch)))
        return Context(extra, layout)

    def read(self, batch: Batch) -> Tensor:
        """s [B, H]: this model's output after the last word of the batch's source."""
        layout = batch.source.layout
        outputs = self.backbone.decode(self.condition(batch), batch.source.shifted())
        return outputs[layout.starts + layout.lengths - 1]

    def length_limit(self, batch: Batch) -> Tensor:
        return torch.full_like(batch.source.layout.lengths, LONGEST_DESCRIPTION)

    def embed(self, batch: Batch) -> Tensor:
        """The memory cell after step 0; a GRU's state."""
        decoding = self.backbone.start(self.condition(batch))
        decoding.step(torch.full_like(batch.image_row, EOS))
        return decoding.state[-1]
