"""Recurrent layers over sentences of different lengths."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from . import native
from .layout import Layout
from .linear import Int16Weight, linear
from .precision import in_int16


class Repeated(NamedTuple):
    """The matrix `rows[picks]`. In int16, each of `rows` is multiplied once, however often picked."""

    rows: Tensor
    picks: Tensor


Inputs = Tensor | list[Repeated]  # [N, inputs], or its columns in parts


def embedded(embed: Callable[[Tensor], Tensor], ids: Tensor) -> Repeated:
    """Only a CPU looks for the distinct words, since a GPU would have to be waited for."""
    distinct, picks = ids.unique(return_inverse=True) if ids.is_cpu else (ids, _each(ids))
    return Repeated(embed(distinct), picks)


def in_full(x: Tensor) -> Repeated:
    return Repeated(x, _each(x))


def _each(x: Tensor) -> Tensor:
    return torch.arange(len(x), device=x.device)


def _joined(x: Inputs) -> Tensor:
    if isinstance(x, Tensor):
        return x
    return torch.cat([rows.index_select(0, picks) for rows, picks in x], 1)


def _projected(x: Inputs, wanted: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """x[wanted] W^T + bias"""
    if isinstance(x, Tensor):
        return linear(x.index_select(0, wanted), weight, bias)
    weights = weight.split([rows.shape[1] for rows, _ in x], 1)
    first, *others = (
        linear(rows, weights[i], None if i else bias).index_select(0, picks[wanted])
        for i, (rows, picks) in enumerate(x)
    )
    return sum(others, first)


class Recurrent(nn.Module):
    """One LSTM or GRU layer. Its state is [parts, B, H]: h, and for an LSTM also c."""

    def __init__(self, cell: str, inputs: int, width: int) -> None:
        super().__init__()
        self.rnn = (nn.LSTM if cell == "lstm" else nn.GRU)(inputs, width, batch_first=True)
        self.parts = 2 if cell == "lstm" else 1

    def initial(self, h: Tensor) -> Tensor:
        """The state whose every part is h [B, H]."""
        return h.float().expand(self.parts, -1, -1)

    def forward(self, x: Inputs, layout: Layout, state: Tensor | None = None) -> Tensor:
        """[N, inputs] -> [N, H]. Padding comes last, so it cannot reach a real position."""
        given, x = x, _joined(x)
        if state is None:
            state = self.initial(x.new_zeros(len(layout.lengths), self.rnn.hidden_size))
        packed = in_int16.get() and layout.is_packed(x, self.rnn.input_size)
        if not (packed and self._is_native(x, state, len(layout.lengths))):
            return layout.pack(self._run(layout.unpack(x), state)[0])
        w_input, w_hidden, b_input, b_hidden = self._weights()
        # Rows by time step, longest sentence first: each step's rows are then a prefix of the last.
        order = layout.lengths.argsort(descending=True, stable=True)
        present = layout.mask[order].T
        rows = (layout.starts[order] + torch.arange(len(present))[:, None])[present]
        gates = _projected(given, rows, w_input, b_input + b_hidden)
        h = _Int16LSTM.apply(
            gates, w_hidden, state[:, order], [n for n in present.sum(1).tolist() if n]
        )
        return h.index_select(0, rows.argsort())

    def step(self, x: Tensor, state: Tensor) -> Tensor:
        """The state after one more input x [B, inputs]."""
        usual = x.ndim == 2 and self._is_native(x, state, x.shape[0])
        w_input, w_hidden, b_input, b_hidden = self._weights()
        if not usual or native.tracked(x, state, w_input, w_hidden, b_input, b_hidden):
            return self._run(x[:, None], state)[1]
        gates = native.floats(linear(x, w_input, b_input) + linear(state[0], w_hidden, b_hidden))
        new = gates.new_empty(state.shape)
        native.call("lstm_cell", gates, native.floats(state[1]), *state.shape[1:], new[1], new[0])
        return new

    def _weights(self) -> tuple[Tensor, ...]:
        rnn: Any = self.rnn
        return rnn.weight_ih_l0, rnn.weight_hh_l0, rnn.bias_ih_l0, rnn.bias_hh_l0

    def _is_native(self, x: Tensor, state: Tensor, sentences: int) -> bool:
        width, weight = self.rnn.hidden_size, self._weights()[1]
        fits = state.shape == (2, sentences, width) and weight.shape == (4 * width, width)
        return fits and native.handles(x, state, weight)

    def _run(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """bf16 serves only oneDNN's LSTM. Autocast may give cuDNN fp16, whose gradients underflow."""
        low = self.parts == 2 and x.is_cpu and torch.is_autocast_enabled("cpu")
        dtype = torch.bfloat16 if low else torch.float32
        x, state = x.to(dtype), state.to(dtype).contiguous()
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=low):
            out, last = self.rnn(x, state if self.parts == 1 else (state[:1], state[1:]))
        return out.float(), (last if self.parts == 1 else torch.cat(last)).float()


class Bidirectional(nn.Module):
    """[N, inputs] -> [N, width], half of it from each direction."""

    def __init__(self, cell: str, inputs: int, width: int) -> None:
        super().__init__()
        self.forwards = Recurrent(cell, inputs, width // 2)
        self.backwards = Recurrent(cell, inputs, width // 2)

    def forward(self, x: Inputs, layout: Layout) -> Tensor:
        mirrored: Inputs
        if isinstance(x, Tensor):
            mirrored = layout.reverse(x)
        else:
            mirrored = [Repeated(rows, layout.reverse(picks)) for rows, picks in x]
        backwards = layout.reverse(self.backwards(mirrored, layout))
        return torch.cat([self.forwards(x, layout), backwards], 1)


class _Int16LSTM(torch.autograd.Function):
    """The recurrence alone. `inputs` is x W^T + b by time step, with sizes[t] rows at step t."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, state: Tensor, sizes: list[int]
    ) -> Tensor:
        width, recur = weight.shape[1], Int16Weight(weight)
        gates = inputs.clone()
        h, c = (inputs.new_empty(len(inputs), width) for _ in range(2))
        hs, cs = [state[0].contiguous(), *h.split(sizes)], [state[1].contiguous(), *c.split(sizes)]
        for t, step in enumerate(gates.split(sizes)):
            recur(hs[t][: sizes[t]], base=step)
            native.call("lstm_cell", step, cs[t], sizes[t], width, cs[t + 1], hs[t + 1])
        ctx.save_for_backward(
            weight, gates, torch.cat([hs[t][:n] for t, n in enumerate(sizes)]), *cs
        )
        ctx.sizes = sizes
        return h

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        weight, gates, h_before, *cs = ctx.saved_tensors
        sizes, width, recur_back = ctx.sizes, weight.shape[1], Int16Weight(weight.T)
        dgates, dstate = torch.empty_like(gates), gates.new_zeros(2, *cs[0].shape)
        steps = zip(sizes, gates.split(sizes), dgates.split(sizes), dout.split(sizes), strict=True)
        for t, (n, step, dstep, dh) in reversed(list(enumerate(steps))):
            dh = (dstate[0, :n] + dh).contiguous()
            native.call(
                "lstm_cell_backward", step, cs[t], cs[t + 1], n, width, dh, dstate[1], dstep
            )
            dstate[0, :n] = recur_back(dstep)
        return dgates, Int16Weight(h_before.T)(dgates.T), dstate, None
