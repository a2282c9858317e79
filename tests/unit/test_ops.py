"""Each fast operation against its plain version."""

from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Categorical, kl_divergence

from pipeline.ops.attention import attention_step, cross_attention, self_attention
from pipeline.ops.layout import Layout
from pipeline.ops.linear import Fp32Weight, Int16Weight, linear
from pipeline.ops.precision import computing_in, converted_weights
from pipeline.ops.recurrent import Bidirectional, Recurrent, Repeated, embedded
from pipeline.ops.residual import AddNorm, Dropout
from pipeline.ops.softmax import best_words, cross_entropy, sampled_cross_entropy
from pipeline.training.step import word_chance
from pipeline.vision.resnet import Winograd

from ..helpers import (
    BACKBONES,
    CPU,
    gradients,
    needs_int16,
    needs_kernels,
    plain_torch,
    random_pairs,
    small_run,
    small_system,
    terms,
    whole,
)

LENGTHS = st.lists(st.integers(1, 20), min_size=1, max_size=6)


def layout_of(lengths, padded=False):
    return Layout(torch.tensor(lengths), max(lengths), padded)


def leaf(*shape):
    return torch.randn(*shape, requires_grad=True)


def with_gradients(function, inputs):
    torch.manual_seed(5)
    out = function()
    torch.manual_seed(6)
    return [out, *torch.autograd.grad((out * torch.randn(out.shape)).sum(), inputs)]


def assert_same_as_plain(function, *inputs):
    fast = with_gradients(function, inputs)
    with plain_torch():
        torch.testing.assert_close(fast, with_gradients(function, inputs), rtol=1e-3, atol=1e-4)


def assert_near(ours, exact, tolerance):
    for a, b in zip(ours, exact, strict=True):
        assert (a - b).norm() <= tolerance * b.norm() + 1e-6


@needs_kernels
@given(LENGTHS, st.sampled_from([8, 16, 32, 64]), st.booleans())
def test_self_attention(lengths, head, causal):
    qkv = leaf(sum(lengths), 6 * head)
    assert_same_as_plain(lambda: self_attention(qkv, layout_of(lengths), 2, causal), qkv)


@needs_kernels
@given(LENGTHS)
def test_cross_attention_and_its_single_step(lengths):
    target, source = layout_of(lengths), layout_of(lengths[::-1])
    q, kv = leaf(sum(lengths), 32), leaf(sum(lengths), 64)
    assert_same_as_plain(lambda: cross_attention(q, kv, target, source, 2), q, kv)
    with torch.no_grad():  # as in decoding: the step's kernel has no backward pass
        index = source.unpack(torch.arange(len(kv)))
        step = attention_step(q[target.starts], kv, index, source.lengths, 2)
    torch.testing.assert_close(step, cross_attention(q, kv, target, source, 2)[target.starts])


@needs_kernels
@given(st.integers(1, 70), st.integers(6, 50))
def test_add_norm(rows, width):
    torch.manual_seed(0)
    norm, x, update = AddNorm(width, 0), leaf(rows, width), leaf(rows, width)
    torch.nn.init.normal_(norm.weight)
    assert_same_as_plain(lambda: torch.cat(norm(x, update)), x, update, norm.weight, norm.bias)


@pytest.mark.parametrize(
    "drop", [Dropout(0.3), lambda x: AddNorm(500, 0.3)(torch.zeros_like(x), x)[0]]
)
def test_dropout_is_unbiased_independent_and_has_its_mask_as_gradient(drop):
    torch.manual_seed(0)
    x = torch.ones(400, 500, requires_grad=True)
    y, other = drop(x), drop(x)
    assert y.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert y.mean().item() == pytest.approx(1, abs=0.005)
    neighbours = torch.stack([y, other, y.roll(1, 0), y.roll(1, 1)]).flatten(1)
    assert (neighbours.corrcoef() - torch.eye(4)).abs().max() < 0.01
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


@pytest.mark.parametrize(("rows", "words"), [(1, 5), (33, 71), (700, 7001)])
def test_cross_entropy_equals_torchs(rows, words):
    torch.manual_seed(0)
    hidden, weight, bias = inputs = leaf(rows, 8), leaf(words, 8), leaf(words)
    labels = torch.randint(words, (rows,))
    labels[1::5] = 0
    reference = with_gradients(
        lambda: F.cross_entropy(
            hidden @ weight.T + bias, labels, ignore_index=0, reduction="sum", label_smoothing=0.1
        ),
        inputs,
    )
    assert_near(
        with_gradients(lambda: cross_entropy(*inputs, labels, 0.1), inputs), reference, 1e-4
    )


@pytest.mark.parametrize(("positions", "words"), [(2, 5), (33, 71), (350, 7001)])
def test_consistency_adds_both_divergences_between_the_passes(positions, words):
    torch.manual_seed(0)
    hidden, weight, bias = inputs = leaf(2 * positions, 8), leaf(words, 8), leaf(words)
    labels = torch.randint(1, words, (positions,))
    labels[1::5] = 0

    def reference():
        p, q = (
            Categorical(logits=half[labels != 0]) for half in (hidden @ weight.T + bias).chunk(2)
        )
        divergence = (kl_divergence(p, q) + kl_divergence(q, p)).sum()
        return cross_entropy(*inputs, labels.repeat(2), 0.1) + 0.7 * divergence

    def ours():
        return cross_entropy(*inputs, labels.repeat(2), 0.1, 0.7)

    expected = with_gradients(reference, inputs)
    assert_near(with_gradients(ours, inputs), expected, 1e-4)
    with plain_torch():
        assert_near(with_gradients(ours, inputs), expected, 1e-4)


def sampling_case():
    """Labels lie all over the vocabulary, and the words that are seldom drawn score highest."""
    torch.manual_seed(0)
    chance = torch.linspace(0.6, 0.05, 300)
    bias = torch.linspace(-2, 2, 300).requires_grad_()
    labels = torch.randint(1, 300, (40,))
    labels[::5] = 0
    return (leaf(40, 8), (0.3 * torch.randn(300, 8)).requires_grad_(), bias), labels, chance


@pytest.mark.parametrize("mode", [nullcontext, plain_torch])
def test_sampled_loss_counts_each_drawn_word_by_its_chance(mode):
    inputs, labels, chance = sampling_case()
    with mode():
        ours = with_gradients(lambda: sampled_cross_entropy(*inputs, labels, 0.1, chance), inputs)
    drawn = ours[-1] != 0  # the words whose bias has a gradient
    assert drawn[labels].all() and not drawn.all()
    counts = drawn / chance.index_fill(0, labels, 1)

    def reference():
        logits = F.linear(*inputs)
        target = 0.9 * F.one_hot(labels, 300) + 0.1 * counts / counts.sum()
        return ((logits.exp() @ counts).log() - (target * logits).sum(1))[labels != 0].sum()

    assert_near(ours, with_gradients(reference, inputs), 1e-4)


def test_sampled_loss_draws_words_by_their_chance_and_is_close_on_average():
    inputs, labels, chance = sampling_case()
    losses = [sampled_cross_entropy(*inputs, labels, 0.1, chance) for _ in range(1000)]
    drawn = torch.stack([torch.autograd.grad(loss, inputs[2])[0] != 0 for loss in losses])
    torch.testing.assert_close(
        drawn.float().mean(0), chance.index_fill(0, labels, 1), rtol=0, atol=0.1
    )
    exact = cross_entropy(*inputs, labels, 0.1)
    assert torch.stack(losses).mean().item() == pytest.approx(exact.item(), rel=0.01)
    torch.testing.assert_close(sampled_cross_entropy(*inputs, labels, 0.1, torch.ones(300)), exact)


def test_word_chances_add_up_to_the_words_asked_for_and_favour_frequent_ones():
    chance = word_chance(torch.tensor([5] * 999 + [6] * 3), 1000, 200)
    assert chance.sum().item() == pytest.approx(200, rel=0.01)
    assert chance[5].item() == pytest.approx(1, abs=1e-4)
    assert chance[6].item() == pytest.approx(2 * chance[7].item())


@given(st.integers(8, 300) | st.just(7065), st.integers(1, 6))
@torch.inference_mode()
def test_best_words_equal_a_sorted_log_softmax(words, k):
    torch.manual_seed(words)
    hidden, weight, bias = torch.randn(7, 8), torch.randn(words, 8), torch.randn(words)
    scores, best = (hidden @ weight.T + bias).log_softmax(1)[:, 2:].topk(k)
    torch.testing.assert_close(best_words(hidden, weight, bias, 2, k), (scores, best + 2))


@needs_int16
@given(st.integers(1, 60), st.integers(2, 600), st.integers(2, 600))
def test_int16_linear_at_any_size(rows, inputs, outputs):
    torch.manual_seed(0)
    tensors = leaf(rows, inputs), leaf(outputs, inputs), leaf(outputs)
    with computing_in("int16", CPU):
        fast = with_gradients(lambda: linear(*tensors), tensors)
    assert_near(fast, with_gradients(lambda: F.linear(*tensors), tensors), 2e-3)


@needs_int16
@pytest.mark.parametrize("turned", [False, True])
def test_int16_adds_each_rows_sum_once(turned):
    x = torch.randn(301, 29).T if turned else torch.randn(29, 301)
    sums = torch.ones(29)
    Int16Weight(torch.randn(1100, 301))(x, sums=sums)
    torch.testing.assert_close(sums, 1 + x.sum(1), rtol=0, atol=1e-4)


@needs_int16
@given(st.integers(1, 60), st.integers(1, 600), st.integers(1, 600), st.booleans(), st.booleans())
@torch.inference_mode()
def test_decodings_fp32_product_at_any_size(rows, inputs, outputs, turned, finished):
    torch.manual_seed(0)
    x = torch.randn(inputs, rows).T if turned else torch.randn(rows, inputs + 3)[:, 3:]
    weight, bias = torch.randn(outputs, inputs), torch.randn(2 * outputs)[::2] if finished else None
    x[-1, -1] = torch.nan
    exact = F.linear(x, weight, bias)
    with computing_in("fp32", CPU):
        ours = linear(x, weight, bias, relu=finished)
        assert converted_weights.get()
    expected = exact.relu() if finished else exact
    torch.testing.assert_close(ours, expected, rtol=0, atol=2e-4, equal_nan=True)


@needs_int16
@pytest.mark.parametrize("rows", [5, 40, 128, 1001])
@torch.inference_mode()
def test_products_are_the_same_on_any_number_of_threads(rows):
    x, weight, found = torch.randn(300, rows).T, torch.randn(700, 300), []
    for threads in (7, 3, 2, 1):  # the last is the tests' own
        torch.set_num_threads(threads)
        sums = torch.zeros(rows)
        found.append([Int16Weight(weight)(x, sums=sums), sums, Fp32Weight(weight)(x, None, False)])
    torch.testing.assert_close(found, found[-1:] * 4, rtol=0, atol=0)


@needs_int16
def test_int16_cannot_overflow_mix_rows_or_hide_a_nan():
    weight, x = Int16Weight(torch.ones(20, 1000)), torch.ones(4, 1000)
    x[1], x[2], x[3, 7] = -1e20, 1e-12, torch.nan
    torch.testing.assert_close(
        weight(x)[:3, 0], torch.tensor([1e3, -1e23, 1e-9]), rtol=1e-5, atol=0
    )
    assert weight(x, relu=True)[3].isnan().all()
    assert not weight(x, relu=True)[1].any()


@needs_int16
@given(
    st.integers(1, 3),
    st.integers(1, 15),
    st.integers(1, 15),
    st.integers(2, 70),
    st.integers(8, 70),
)
def test_winograd_at_any_size(images, height, width, inputs, outputs):
    torch.manual_seed(0)
    x = torch.randn(images, height, width, inputs)
    weight, bias = torch.randn(outputs, inputs, 3, 3), torch.randn(outputs)
    exact = F.conv2d(x.permute(0, 3, 1, 2), weight, bias, padding=1).permute(0, 2, 3, 1)
    assert (Winograd(weight, bias)(x) - exact.relu()).norm() <= 5e-3 * exact.norm()
    with pytest.raises(ValueError, match=f"expected {inputs} channels"):
        Winograd(weight, bias)(x[..., 1:])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@torch.no_grad()
def test_onednn_gives_the_same_output_layer(monkeypatch):
    monkeypatch.setattr("pipeline.ops.linear._onednn_beats_mkl", lambda: True)
    x, weight, bias = torch.randn(7, 16), torch.randn(2100, 16), torch.randn(2000)
    torch.testing.assert_close(linear(x, weight[:2000], bias), x @ weight[:2000].T + bias)


@needs_int16
@given(LENGTHS)
def test_int16_lstm(lengths):
    torch.manual_seed(0)
    layer, x, state = Recurrent("lstm", 10, 12), leaf(sum(lengths), 10), leaf(2, len(lengths), 12)
    inputs = x, state, *layer.parameters()
    with computing_in("int16", CPU):
        fast = with_gradients(lambda: layer(x, layout_of(lengths), state), inputs)
    assert_near(fast, with_gradients(lambda: layer(x, layout_of(lengths), state), inputs), 3e-3)


@pytest.mark.parametrize("precision", ["fp32", pytest.param("int16", marks=needs_int16)])
@given(LENGTHS)
def test_repeated_rows_give_the_results_and_gradients_of_their_copies(precision, lengths):
    torch.manual_seed(0)
    layer, layout, table = Bidirectional("lstm", 10, 12), layout_of(lengths), leaf(9, 6)
    ids, z = torch.randint(2, 7, [sum(lengths)]), leaf(len(lengths), 4)
    inputs = table, z, *layer.parameters()

    def parts():
        return [embedded(table.__getitem__, ids), Repeated(z, layout.sentences)]

    def copies():
        return torch.cat([table[ids], layout.spread(z)], 1)

    with computing_in(precision, CPU):
        found = with_gradients(lambda: layer(parts(), layout), inputs)
    assert_near(found, with_gradients(lambda: layer(copies(), layout), inputs), 3e-3)


@pytest.mark.parametrize("padded", [False, True])
def test_bidirectional_layer_equals_torchs_on_each_sentence_alone(padded):
    layer, reference = Bidirectional("lstm", 5, 8), torch.nn.LSTM(5, 4, bidirectional=True)
    for theirs, ours in zip(reference.parameters(), layer.parameters(), strict=True):
        theirs.data = ours.data
    layout, x = layout_of([3, 7, 1], padded), torch.randn(3, 7, 5)
    out = layout.unpack(layer(layout.pack(x), layout))
    for i, length in enumerate(layout.lengths):
        torch.testing.assert_close(out[i, :length], reference(x[i, :length])[0])


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@pytest.mark.parametrize("precision", ["bf16", pytest.param("int16", marks=needs_int16)])
def test_low_precision_gives_nearly_the_same_gradient(backbone, precision):
    system, batch = small_system(small_run("vmmt_c", *BACKBONES[backbone])), whole(random_pairs(30))

    def gradient(precision):
        with computing_in(precision, CPU):
            loss = terms(system, batch, 0.1)["loss"]
        return torch.cat([g.flatten() for g in gradients(system, loss).values()])

    low, exact = gradient(precision), gradient("fp32")
    assert not torch.equal(low, exact)
    assert torch.cosine_similarity(low, exact, 0) > (0.99 if precision == "bf16" else 0.9995)
