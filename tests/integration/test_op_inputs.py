"""Every operation, on any shape, stride and dtype, does what plain torch does, or raises as it does.

Each case draws sound arguments, lays each out in memory in some way, and may spoil one of them.
"""

import random
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from torch.func import functional_call

from pipeline.ops import native
from pipeline.ops.attention import attention_step, cross_attention, self_attention
from pipeline.ops.layout import Layout
from pipeline.ops.linear import MLP, Affine, Int16Weight, linear
from pipeline.ops.precision import computing_in, has_int16
from pipeline.ops.recurrent import Recurrent
from pipeline.ops.residual import AddNorm, Dropout
from pipeline.ops.softmax import best_words, cross_entropy, sampled_cross_entropy

from ..helpers import CPU, needs_int16, needs_kernels, plain_torch

DRAWS = 150
REFUSALS = ValueError, RuntimeError, IndexError, TypeError, AssertionError


def strided(rng, x):
    """The same shape, and but for an expanded tensor the same values, elsewhere in memory."""
    if not x.numel() or not x.ndim:
        return x
    axis = rng.randrange(x.ndim)
    return rng.choice(
        [
            x,
            x.transpose(axis, -1).contiguous().transpose(axis, -1),
            torch.stack([x, -x], -1)[..., 0],
            torch.cat([-x, x], axis).narrow(axis, x.shape[axis], x.shape[axis]),
            x.narrow(axis, 0, 1).expand_as(x),
        ]
    )


def spoiled(rng, x):
    dtypes = torch.float64, torch.float16, torch.bfloat16, torch.int32, torch.int64
    choices = [x.to(rng.choice(dtypes)), x.to(rng.choice(dtypes)), x[None]]
    if x.numel() and x.ndim:
        axis = rng.randrange(x.ndim)
        choices += [x.narrow(axis, 0, n) for n in (0, 1, x.shape[axis] - 1)]
        choices += [torch.cat([x, x], axis), x.select(axis, 0)]
    if not x.is_floating_point():
        choices += [x + 10**6, x - 10**6, x - 1] * 2
    return rng.choice(choices)


def leading(rng):
    return [rng.choice([0, 1, 2, 3, 5, 9, 9]) for _ in range(rng.randrange(4))]


def lengths(rng):
    return torch.tensor([rng.choice([0, 1, 2, 5, 9]) for _ in range(2)] + [rng.randint(1, 9)])


def with_weights(module, count):
    """The module as a function of its `count` inputs and then of its weights."""
    names = [name for name, _ in module.named_parameters()]

    def function(*tensors):
        return functional_call(
            module, dict(zip(names, tensors[count:], strict=True)), tensors[:count]
        )

    return function, [0.5 * torch.randn(p.shape) for p in module.parameters()]


def draw_linear(rng):
    inputs, outputs = rng.choice([0, 1, 7, 20, 300]), rng.choice([0, 1, 9, 40, 2000])
    tensors = torch.randn([*leading(rng), inputs]), torch.randn(outputs, inputs)
    return linear, F.linear, [*tensors, torch.randn(outputs)][: rng.choice([2, 3, 3])]


def draw_affine(rng):
    ours, weights = with_weights(Affine(9, 17), 1)
    return ours, F.linear, [torch.randn([*leading(rng), 9]), *weights]


def draw_mlp(rng):
    def twin(x, *weights):
        return F.linear(F.linear(x, *weights[:2]).relu(), *weights[2:])

    # Whole numbers and a half keep every unit away from ReLU's kink, where rounding would decide.
    ours, (w, b, *outer) = with_weights(MLP(9, 17, 3), 1)
    return ours, twin, [torch.randn([*leading(rng), 9]).sign(), w.sign(), b.sign() / 2, *outer]


def draw_add_norm(rng):
    width, rate = rng.choice([1, 8, 21]), rng.choice([0, 0, 1])
    norm = AddNorm(width, rate)
    norm.eps = rng.choice([1e-5, 1e-5, 0.5])

    def twin(x, update, gain, bias):
        total = x + F.dropout(update, rate)
        return total, F.layer_norm(total, [width], gain, bias, norm.eps)

    ours, weights = with_weights(norm, 2)
    return ours, twin, [*torch.randn([2, *leading(rng), width]), *weights]


def draw_self_attention(rng):
    sizes, heads, causal = lengths(rng), rng.choice([1, 2, 2, 3]), rng.random() < 0.5
    qkv = torch.randn(int(sizes.sum()), 3 * rng.choice([16, 17, 32, 48]))

    def function(qkv, sizes):
        return self_attention(qkv, Layout(sizes, 9), heads, causal)

    return function, function, [qkv, sizes]


def draw_cross_attention(rng):
    target, source, padded = lengths(rng), lengths(rng), rng.random() < 0.2
    q, kv = torch.randn(int(target.sum()), 16), torch.randn(27 if padded else int(source.sum()), 32)

    def function(q, kv, target, source):
        return cross_attention(q, kv, Layout(target, 9), Layout(source, 9, padded), 2)

    return function, function, [q, kv, target, source]


def draw_attention_step(rng):
    def function(*tensors):
        return attention_step(*tensors, 2)

    tensors = torch.randn(3, 16), torch.randn(11, 32), torch.randint(11, (3, 9)), lengths(rng)
    return function, function, tensors


def draw_lstm(rng):
    layer, sizes = Recurrent("lstm", 5, 9), lengths(rng)

    def function(x, sizes, state):
        return layer(x, Layout(sizes, 9), state)

    return function, function, [torch.randn(int(sizes.sum()), 5), sizes, torch.randn(2, 3, 9)]


def draw_lstm_step(rng):
    step = Recurrent(rng.choice(["lstm", "lstm", "gru"]), 5, 9).step
    return step, step, [torch.randn(3, 5), torch.randn(2, 3, 9)]


def output_layer(rng):
    return torch.randn(rng.choice([0, 1, 6, 6]), 8), torch.randn(21, 8), torch.randn(21)


def draw_loss(rng):
    layer, consistency = output_layer(rng), rng.choice([0, 0.5])

    def function(*tensors):
        return cross_entropy(*tensors, 0.1, consistency)

    labels = torch.randint(21, (3,)).repeat(2)[: len(layer[0])]
    return function, function, [*layer, labels]


def draw_sampled_loss(rng):
    layer, chance = output_layer(rng), torch.full([21], 0.5)

    def function(*tensors):
        return sampled_cross_entropy(*tensors, 0.1, chance)

    return function, function, [*layer, torch.randint(21, (len(layer[0]),))]


def draw_best_words(rng):
    first, k = rng.choice([-1, 0, 2, 2, 2, 30]), rng.choice([0, 1, 3, 3, 3, 20])

    def function(*tensors):
        return best_words(*tensors, first, k)[0]  # the words of equal scores come in any order

    return function, function, output_layer(rng)


# Each case, and the kernels that it must reach.
CASES = {
    draw_linear: {"matmul"},
    draw_affine: {"matmul"},
    draw_mlp: {"matmul"},
    draw_add_norm: {"add_norm", "add_norm_backward"},
    draw_self_attention: {"attention", "attention_backward"},
    draw_cross_attention: {"attention", "attention_backward"},
    draw_attention_step: {"attention_step"},
    draw_lstm: {"lstm_cell", "lstm_cell_backward"},
    draw_lstm_step: {"lstm_cell"},
    draw_loss: {"cross_entropy", "twin_cross_entropy"},
    draw_sampled_loss: {"cross_entropy"},
    draw_best_words: {"best_words"},
}


def outcome(function, tensors, learning):
    """The outputs and the inputs' gradients, or None for a refusal."""
    tensors = [x.detach().requires_grad_(learning and x.is_floating_point()) for x in tensors]
    torch.manual_seed(0)
    try:
        with nullcontext() if learning else torch.inference_mode():
            outputs = function(*tensors)
    except REFUSALS:
        return None
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    if not outputs[0].requires_grad:
        return outputs
    upstream = [strided(random.Random(y.numel()), torch.randn(y.shape).to(y)) for y in outputs]
    leaves = [x for x in tensors if x.requires_grad]
    return [*outputs, *torch.autograd.grad(outputs, leaves, upstream, materialize_grads=True)]


@pytest.fixture
def reached(monkeypatch):
    """The names of the kernels that ran, none of which was given a tensor of a foreign dtype."""
    names, call = set(), native.call

    def watched(name, *arguments):
        if {x.dtype for x in arguments if torch.is_tensor(x)} - {torch.float32, torch.int64}:
            pytest.fail(f"{name} was given a dtype that it cannot read")
        names.add(name)
        return call(name, *arguments)

    monkeypatch.setattr(native, "call", watched)
    return names


@needs_int16
@pytest.mark.parametrize("draw", CASES)
def test_any_input_gives_torchs_result_or_torchs_refusal(draw, reached):
    refusals = 0
    for seed in range(DRAWS):
        rng = random.Random(seed)
        torch.manual_seed(seed)
        ours, twin, tensors = draw(rng)
        tensors = [strided(rng, x) for x in tensors]
        if rng.random() < 0.5:
            which = rng.randrange(len(tensors))
            tensors[which] = spoiled(rng, tensors[which])
        learning, precision = rng.random() < 0.6, rng.choice(["fp32", "int16", "int16"])
        with computing_in(precision, CPU):
            found = outcome(ours, tensors, learning)
        with plain_torch():
            expected = outcome(twin, tensors, learning)
        case = seed, precision, [(x.dtype, x.shape, x.stride()) for x in tensors]
        assert (found is None) == (expected is None), case
        refusals += found is None
        for a, b in zip(found or [], expected or [], strict=True):
            assert (a.shape, a.dtype) == (b.shape, b.dtype), case
            rounding = 0.01 * b.double().norm() + 0.005 * b.numel() ** 0.5  # of int16
            assert (a - b).double().norm() <= rounding, case
    assert 0 < refusals < 0.8 * DRAWS
    assert reached >= CASES[draw]


@needs_kernels
def test_dropout_takes_any_input_and_has_its_mask_as_gradient(reached):
    for seed in range(DRAWS):
        rng = random.Random(seed)
        torch.manual_seed(seed)
        dtype = rng.choice([torch.float32, torch.float32, torch.float64, torch.bfloat16])
        x = strided(rng, torch.rand(leading(rng), dtype=dtype) + 1).detach().requires_grad_()
        rate = rng.choice([0, 0.5, 0.5, 1])
        y = Dropout(rate)(x)
        mask = (y != 0).to(dtype) * (2 if rate else 1)
        torch.testing.assert_close(y, x * mask)
        torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], mask)
        if x.numel() > 200:
            assert (y == 0).float().mean().item() == pytest.approx(rate, abs=0.15)
    assert reached == {"dropout"}


@needs_int16
@pytest.mark.parametrize(
    "arguments",
    [
        [torch.ones(2, 5)],
        [torch.ones(1, 2, 4)],
        [torch.ones(2, 4).half()],
        [torch.ones(2, 4), torch.ones(2)],
        [torch.ones(2, 4), torch.ones(3).double()],
        [torch.ones(2, 4), None, torch.ones(1, 3)],
        [torch.ones(2, 4, device="meta")],
    ],
)
def test_a_packed_weight_refuses_what_does_not_fit(arguments):
    with pytest.raises(ValueError):
        Int16Weight(torch.ones(3, 4))(*arguments)


@needs_kernels
def test_torchs_default_dtype_does_not_reach_a_kernel(reached):
    norm, x = AddNorm(48, 0), torch.randn(4, 48, requires_grad=True)
    layout, labels = Layout(torch.tensor([1, 3]), 3), torch.arange(4)

    def gradient():
        with computing_in("int16" if has_int16(CPU) else "fp32", CPU):
            h = self_attention(norm(x, x)[1], layout, 2, True)
            return torch.autograd.grad(cross_entropy(h, h, None, labels, 0.25), x)[0]

    expected = gradient()
    torch.set_default_dtype(torch.float16)
    try:
        assert torch.equal(gradient(), expected)
    finally:
        torch.set_default_dtype(torch.float32)
    assert reached >= {"add_norm", "attention", "cross_entropy"}


@needs_kernels
def test_a_second_derivative_is_refused_rather_than_wrong():
    x = torch.randn(3, 8, requires_grad=True)
    with pytest.raises(RuntimeError, match="no second derivatives"):
        torch.autograd.grad(AddNorm(8, 0)(x, x)[1].sum(), x, create_graph=True)
