"""Invariants of decoding."""

from copy import deepcopy
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.data.pairs import Pairs
from pipeline.decoding.next_word import NextWord, Repeats, allowed_copies
from pipeline.decoding.search import beam_search, greedy_search, rescore, search
from pipeline.models.ensemble import Ensemble
from pipeline.models.systems import build
from pipeline.ops.precision import computing_in
from pipeline.planning.runs import describe_run
from pipeline.text.vocabulary import EOS, SPECIALS, UNK, Vocabulary
from pipeline.training.step import Step

from ..helpers import (
    BACKBONES,
    CPU,
    needs_int16,
    plain_torch,
    random_pairs,
    settings,
    small_run,
    small_system,
    whole,
)

PAIRS = random_pairs(24)
CASES = [
    ("nmt", "transformer"),
    ("vmmt_c", "transformer"),
    ("gated", "lstm"),
    ("vmmt_f", "lstm"),
    ("nmt", "gru"),
    ("mlm_mlm", None),
    ("ensemble", None),
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def system(request):
    return half_trained(*request.param)


@cache
def half_trained(name, backbone):
    """So that its translations differ in length."""
    if name == "ensemble":
        return Ensemble([half_trained("vmmt_c", "transformer"), half_trained("gated", "lstm")])
    run = (
        small_run(name, *BACKBONES[backbone])
        if backbone
        else describe_run(settings("describe.width=16"), name, 1, "gold")
    )
    system = small_system(run)
    step = Step(system, PAIRS, run)
    for update in range(1, 60):
        step(np.arange(len(PAIRS)), update, 0.02)
    return system.eval()


def ids(found):
    return [[hypothesis.ids for hypothesis in hypotheses] for hypotheses in found]


def most_copies(words):
    """Of one block in a row, the obvious way."""
    return max(
        copies
        for start, size in product(range(len(words)), range(1, len(words) + 1))
        for copies in range(1, (len(words) - start) // size + 1)
        if words[start : start + size] * copies == words[start : start + size * copies]
    )


@given(st.lists(st.integers(3, 4), min_size=1, max_size=14), st.integers(2, 3))
def test_exactly_the_words_that_would_make_a_loop_are_barred(words, copies):
    source = whole(Pairs([[*words, EOS], [UNK] * 15], None, CPU)).source
    assert allowed_copies(source).tolist() == [max(2, most_copies(words)), 2]
    repeats = Repeats(1, CPU)
    for length, word in enumerate(words, 1):
        barred = word in repeats.barred(torch.tensor([copies]))
        assert barred == (most_copies(words[:length]) > copies)
        if barred:
            break
        repeats.append(torch.tensor([word]))


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("beam", [1, 4])
@torch.no_grad()
def test_a_model_that_would_loop_or_say_nothing_does_neither(beam, members):
    system = small_system(small_run("nmt", *BACKBONES["lstm"])).eval()
    searched = system if members == 1 else Ensemble([system] * members)
    pairs = Pairs([[5, 6, EOS], [5, 5, 5, 5, EOS]], None, CPU)
    system.backbone.output.bias[7] = 9
    found = ids(search(searched, pairs, beam))
    assert [max(map(most_copies, hypotheses)) for hypotheses in found] == [2, 4]
    system.backbone.output.bias[EOS] = 20
    assert [hypotheses[0] for hypotheses in ids(search(searched, pairs, beam))] == [[7, EOS]] * 2


@pytest.mark.parametrize("beam", [1, 4])
def test_padding_batch_size_and_kernels_change_no_translation(system, beam):
    together = search(system, PAIRS, beam, batch_size=100)
    assert len({len(hypotheses[0].ids) for hypotheses in together}) > 1
    others = [search(system, PAIRS, beam, batch_size=size) for size in (1, 5)]
    with plain_torch():
        others.append(search(system, PAIRS, beam))
    for other in others:
        for ours, theirs in zip(together, other, strict=True):
            assert [h.score for h in theirs] == pytest.approx([h.score for h in ours], abs=1e-4)
            # A model that repeats a word can give two translations exactly the same probability.
            assert theirs[0].ids in [h.ids for h in ours if h.score > ours[0].score - 1e-6]


@torch.no_grad()
def test_beam_1_equals_greedy_also_on_a_padded_batch(system):
    padded = PAIRS.gather(torch.arange(len(PAIRS)), (16, 16), padded=True)
    greedy, beam = ((NextWord(system, b), system.length_limit(b)) for b in (whole(PAIRS), padded))
    assert ids(beam_search(*beam, 1)) == ids(greedy_search(*greedy))


@pytest.mark.parametrize(("beam", "penalty"), [(1, 0.0), (4, 0.0), (4, 1.0)])
def test_rescoring_gives_the_searchs_score(system, beam, penalty):
    found = search(system, PAIRS, beam, penalty)
    assert {len(hypotheses) for hypotheses in found} == {beam}
    for rank in (0, -1):
        chosen = [hypotheses[rank] for hypotheses in found]
        sources = [part.tolist() for part in PAIRS.source.ids.split(PAIRS.source.lengths.tolist())]
        pairs = Pairs(
            sources, [h.ids for h in chosen], CPU, PAIRS.features.numpy(), PAIRS.image_rows.numpy()
        )
        scores = [
            score / len(h.ids) ** penalty
            for score, h in zip(rescore(system, pairs), chosen, strict=True)
        ]
        assert scores == pytest.approx([h.score for h in chosen], abs=1e-3)


@torch.no_grad()
def test_an_ensemble_takes_the_mean_of_its_members_probabilities():
    ensemble, batch = half_trained("ensemble", None), whole(PAIRS)
    first, second = (member.word_log_probabilities(batch).exp() for member in ensemble.members)
    assert (first - second).abs().max() > 0.1
    torch.testing.assert_close(ensemble.word_log_probabilities(batch).exp(), (first + second) / 2)
    one = ensemble.members[0]
    assert ids(search(Ensemble([one, one]), PAIRS, 4)) == ids(search(one, PAIRS, 4))


@needs_int16
def test_int16_decoding_is_close_to_fp32_and_sees_new_weights(system):
    def scores(model):
        with computing_in("int16", CPU):
            return [best.score for (best,) in search(model, PAIRS)]

    exact = [best.score for (best,) in search(system, PAIRS)]
    changed = deepcopy(system)
    assert np.median(np.abs(np.subtract(scores(changed), exact))) < 2e-3
    for member in changed.members:
        member.backbone.output_layer()[0].detach().mul_(0.5)
    assert np.mean(scores(changed)) < np.mean(exact) - 0.05


@torch.no_grad()
def test_a_wide_beam_finds_every_sentence_up_to_the_limit():
    torch.manual_seed(0)
    system = build(small_run(), Vocabulary((*SPECIALS, "a", "b"), 5), 0).eval()
    sentences = (words for length in range(1, 4) for words in product((3, 4), repeat=length))
    everything = [[*words, EOS] for words in sentences if most_copies(words) < 3]
    pairs = Pairs([[3, EOS]] * len(everything), everything, CPU)
    (found,) = beam_search(NextWord(system, pairs.batch(np.array([0]))), torch.tensor([4]), 20)
    exact = dict(zip(map(tuple, everything), rescore(system, pairs), strict=True))
    assert {tuple(h.ids): h.score for h in found} == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
def test_beam_and_length_penalty_change_the_result(backbone):
    system = small_system(small_run("nmt", *BACKBONES[backbone])).eval()
    results = [ids(search(system, PAIRS, *options)) for options in ((1, 1.0), (20, 1.0), (20, 0.0))]
    assert len({str([hypotheses[0] for hypotheses in result]) for result in results}) == 3


def test_a_margin_saves_rows_and_keeps_scores_true(system, monkeypatch):
    rows, best = [], NextWord.best
    monkeypatch.setattr(NextWord, "best", lambda *a: rows.append(len(a[1])) or best(*a))

    def searched(margin, **options):
        rows.clear()
        return search(system, PAIRS, 4, 0.0, margin=margin, **options), sum(rows)

    (exact, all_rows), (near, fewer) = searched(np.inf), searched(1.0)
    assert fewer < all_rows
    assert ids(searched(1e6)[0]) == ids(exact)
    assert ids(searched(0.0)[0]) == ids(search(system, PAIRS, 1))
    assert ids(searched(1.0, batch_size=1)[0]) == ids(near)
    known = {(i, tuple(h.ids)): h.score for i, each in enumerate(exact) for h in each}
    both = [(known.get((i, tuple(h.ids))), h.score) for i, each in enumerate(near) for h in each]
    assert any(a for a, _ in both) and all(a == pytest.approx(b, abs=1e-4) for a, b in both if a)
