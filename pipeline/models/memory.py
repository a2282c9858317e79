"""What a Transformer's decoder attends to while it writes."""

import torch
from torch import Tensor

from ..ops.attention import attention_step
from ..ops.layout import Layout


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
