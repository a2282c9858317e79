"""The systems' equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.distributions import Normal
from torch.distributions import kl_divergence as reference_kl

from pipeline.data.batching import NoiseGrid, apply_control, fixed_shape, wrong_images
from pipeline.decoding.search import search
from pipeline.models.gaussian import Gaussian, kl_divergence, unit_gaussian_nll
from pipeline.models.system import Objective
from pipeline.models.systems import build
from pipeline.models.systems.imagination import ranking_loss
from pipeline.ops.linear import MLP
from pipeline.planning.runs import describe_run

from ..helpers import (
    BACKBONES,
    LEARNERS,
    VOCABULARY,
    gradients,
    plain_torch,
    random_pairs,
    settings,
    small_run,
    small_system,
    terms,
    whole,
)


def test_kl_and_image_likelihood_equal_torch_distributions():
    torch.manual_seed(0)
    q, p = (Gaussian(torch.randn(5, 7), torch.rand(5, 7) + 0.05) for _ in range(2))
    torch.testing.assert_close(kl_divergence(q, p), reference_kl(Normal(*q), Normal(*p)).sum(1))
    torch.testing.assert_close(
        unit_gaussian_nll(q.location, p.location),
        -Normal(p.location, 1).log_prob(q.location).sum(1),
    )


def reached(system, loss):
    """The parts that get a gradient: the system's own layers, and the backbone's encoder and the rest."""
    names = gradients(system, loss)
    parts = {name.split(".")[0] for name in names} - {"backbone"}
    inner = {name.split(".")[1] for name in names if name.startswith("backbone.")}
    encoder = {"encoder", "encoder_norm", "embedding", "source_embedding"}
    return (
        parts
        | ({"encoder"} if inner & encoder else set())
        | ({"decoder"} if inner - encoder else set())
    )


NOISY = "attention", "shuffled", "guided", "vmmt_v"
POSTERIOR_F = {"read_source", "posterior_net"}
POSTERIOR_C = POSTERIOR_F | {"read_target", "read_image", "no_image"}
REACH = {
    ("vmmt_f", "translation"): POSTERIOR_F | {"encoder", "decoder"},
    ("vmmt_f", "image"): POSTERIOR_F | {"image_decoder"},
    ("vmmt_f", "kl"): POSTERIOR_F,
    ("vmmt_c", "translation"): POSTERIOR_C | {"encoder", "decoder"},
    ("vmmt_c", "image"): POSTERIOR_C - {"no_image"} | {"image_decoder"},
    ("vmmt_c", "kl"): POSTERIOR_C | {"prior_net", "encoder"},
    ("model_g", "loss"): POSTERIOR_C | {"prior_net", "encoder", "decoder"},
    ("imagination", "translation"): {"encoder", "decoder"},
    ("imagination", "ranking"): {"encoder", "to_image"},
    ("gated", "translation"): {"encoder", "decoder", "project", "gate"},
}


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@pytest.mark.parametrize(("name", "term"), REACH)
def test_which_parameters_each_term_reaches(name, term, backbone):
    system = small_system(small_run(name, *BACKBONES[backbone]))
    assert reached(system, terms(system, whole(random_pairs()))[term]) == REACH[name, term]


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@pytest.mark.parametrize("name", ["vmmt_f", "vmmt_c"])
def test_the_posterior_passes_nothing_to_the_backbone(name, backbone):
    system, batch = small_system(small_run(name, *BACKBONES[backbone])), whole(random_pairs())
    q = system.posterior(system.backbone.encode(batch.source), batch)
    assert reached(system, q.sample().sum()) == (POSTERIOR_F if name == "vmmt_f" else POSTERIOR_C)


@pytest.mark.parametrize("name", ["vmmt_f", "vmmt_c"])
def test_below_the_floor_the_kl_has_no_gradient_and_above_it_the_floor_does_nothing(name):
    batch = whole(random_pairs())
    mean_kl = terms(small_system(small_run(name)), batch)["kl"].item() / 9

    def gradient(*arguments):
        system = small_system(small_run(name, *arguments))
        found = terms(system, batch)
        return gradients(system, found["loss"]), found["floor_binds"].item() / 9

    torch.testing.assert_close(
        gradient(f"kl_free_bits={1.01 * mean_kl}"), (gradient("latent.kl_weight=0")[0], 1.0)
    )
    torch.testing.assert_close(gradient(f"kl_free_bits={0.99 * mean_kl}"), (gradient()[0], 0.0))
    assert not torch.equal(
        *(
            gradient(a)[0]["read_source.weight"]
            for a in ("latent.kl_weight=0", "latent.kl_weight=1")
        )
    )


@pytest.mark.parametrize("name", ["vmmt_c", "model_g"])
def test_widening_both_gaussians_lowers_the_kl_only_without_the_cap(name):
    def kl_when_widened(bias, *arguments):
        system = small_system(small_run(name, *arguments)).eval()
        for net in system.prior_net, system.posterior_net:
            net.scale.outer.bias.data.fill_(bias)
        return terms(system, whole(random_pairs()))["kl"].item()

    assert kl_when_widened(50) == kl_when_widened(5) > 0
    assert kl_when_widened(50, "latent.max_scale=0") < kl_when_widened(5, "latent.max_scale=0") / 50


def test_the_elbo_weighs_its_terms():
    run = small_run(
        "vmmt_c",
        "latent.image_weight=0.25",
        "latent.image_nats=0",
        "latent.kl_weight=3",
        "latent.kl_warmup=10",
    )
    found = terms(small_system(run), whole(random_pairs()), update=4.0)
    torch.testing.assert_close(
        found["loss"], found["translation"] + 0.25 * found["image"] + 3 * 0.4 * found["kl"]
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_a_missing_image_is_masked_out_and_only_some_systems_read_one_at_test(name):
    system, batch = small_system(small_run(name)).eval(), whole(random_pairs())
    junk = replace(
        batch,
        image=torch.where(batch.has_image[:, None], batch.image, 99),
        patch_row=torch.where(batch.has_image, batch.patch_row, 3),
    )
    assert terms(system, junk)["loss"] == terms(system, batch)["loss"]
    other = replace(batch, image=-batch.image, patches=-batch.patches)
    assert (terms(system, other)["loss"] != terms(system, batch)["loss"]) == (name != "nmt")
    blind = torch.equal(system.log_probability(other), system.log_probability(batch))
    assert blind == (name not in ("gated", "attention", "shuffled", "guided", "vmmt_v"))


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
def test_without_a_photo_attention_is_its_backbone_and_with_one_it_reads_the_patches(backbone):
    system, batch = (
        small_system(small_run("attention", *BACKBONES[backbone])),
        whole(random_pairs()),
    )
    plain, fused = system.eval().backbone.encode(batch.source), system.condition(batch)
    changed = batch.source.layout.mean((plain.states != fused.states).float()).any(1)
    assert torch.equal(changed, batch.has_image)
    other = system.condition(replace(batch, patches=-batch.patches))
    assert not torch.allclose(other.states, fused.states)
    assert system.look(batch).shape == (9, batch.source.layout.mask.shape[1], 4)


def test_each_sentence_gets_its_own_images_patches():
    pairs = random_pairs()
    batch = pairs.batch(rows := np.array([7, 0, 7, 4]))
    assert len(batch.patches) == 3
    assert np.array_equal(batch.patches[batch.patch_row], pairs.grid[rows])


@pytest.mark.parametrize(
    ("scale", "width", "share"), [(1, 4, 1), (30, 4, 1), (1, 64, 1), (1, 4, 0.25)]
)
@pytest.mark.parametrize("standardize", ["true", "false"])
def test_the_mean_image_costs_image_nats_whatever_the_features(scale, width, share, standardize):
    run = small_run("vmmt_f", "latent.image_nats=7", f"features.standardize={standardize}")
    system, features = build(run, VOCABULARY, width), 2 + scale * torch.randn(50, width)
    system.fit_images(features, share)
    v = system.scale_image(features)
    excess = (unit_gaussian_nll(v, v.mean(0)) - unit_gaussian_nll(v, v)).mean()
    assert share * system.image_weight * float(excess) == pytest.approx(7, rel=1e-4)


@pytest.mark.parametrize("name", ["vmmt_f", "vmmt_c"])
def test_the_two_passes_of_consistency_share_their_z(name):
    """Without dropout they are then the same, and their divergence costs nothing."""
    system, batch = small_system(small_run(name)), random_pairs().batch(np.tile(np.arange(9), 2))

    def loss(weight):
        torch.manual_seed(1)
        return system(batch, Objective(torch.tensor(1.0), consistency=weight))["translation"].item()

    assert loss(1000) == pytest.approx(loss(1), rel=1e-6)


def test_swapping_z_costs_only_where_the_decoder_reads_it():
    system, batches = small_system(small_run("vmmt_f")).eval(), [whole(random_pairs())]
    with torch.no_grad():
        system.backbone.from_z.weight.mul_(100)
        assert abs(system.swap_loss(batches)) > 0.01
        system.backbone.from_z.weight.zero_()
        assert system.swap_loss(batches) == 0


def test_a_collapsed_run_names_the_setting_to_change():
    system = small_system(small_run("vmmt_c"))
    assert "raise kl_free_bits" in system.advise({"kl": 0.01}, [])[0]
    assert not system.advise({"kl": 1.5}, [])
    assert "latent.activation" in system.advise({"kl": 0.8, "active_units": 0}, [])[0]
    assert not system.advise({"kl": 1.5, "active_units": 3}, [])


@pytest.mark.parametrize("name", ["vmmt_f", "vmmt_c"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_with_tanh_no_unit_around_z_can_die(name, activation):
    system = small_system(small_run(name, f"latent.activation={activation}"))
    around_z = [m for n, m in system.named_modules() if isinstance(m, MLP) and "backbone" not in n]
    with torch.no_grad():
        for mlp in around_z:
            mlp.inner.weight.mul_(0.01)
            mlp.inner.bias.fill_(-1)
    system(whole(random_pairs()), Objective(torch.ones(())))["loss"].backward()
    assert {bool(mlp.inner.bias.grad.any()) for mlp in around_z} == {activation == "tanh"}


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", LEARNERS)
def test_the_gpus_padded_batches_give_the_same_loss_and_gradient(name, backbone, monkeypatch):
    monkeypatch.setattr(Gaussian, "sample", lambda self: self.location + self.scale)
    system = small_system(small_run(name, "guided.masked=0", *BACKBONES[backbone]))
    pairs = random_pairs()
    system.train(name not in NOISY)  # they have dropout of their own
    packed = terms(system, whole(pairs), 0.1)
    rows, longest = fixed_shape(pairs, np.arange(9))
    assert len(rows) == 16
    with plain_torch():
        padded = terms(system, pairs.gather(torch.from_numpy(rows), longest, padded=True), 0.1)
    torch.testing.assert_close(padded, packed, rtol=1e-4, atol=1e-4)
    ours, theirs = (gradients(system, found["loss"]) for found in (padded, packed))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


def test_ranking_loss_equals_its_definition():
    torch.manual_seed(0)
    s, images = torch.rand(5, 5), [4, 4, 7, -1, 9]
    hinges = [
        max(0, 0.1 - s[i, i] + s[i, j]) + max(0, 0.1 - s[j, j] + s[i, j])
        for i in range(5)
        for j in range(5)
        if images[i] != images[j] and -1 not in (images[i], images[j])
    ]
    assert len(hinges) == 10
    torch.testing.assert_close(ranking_loss(s, torch.tensor(images), 0.1), sum(hinges) / 10)


@pytest.mark.parametrize("variant", ["mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm"])
def test_what_each_description_model_reads(variant):
    system = small_system(describe_run(settings("describe.width=16"), variant, 1, "gold")).eval()
    batch = whole(random_pairs())
    before = system.log_probability(batch)
    assert torch.equal(before, system.log_probability(replace(batch, image=-batch.image))) == (
        variant == "lm_lm"
    )
    reworded = replace(batch, source=batch.source._replace(ids=batch.source.ids.flip(0)))
    assert torch.equal(before, system.log_probability(reworded)) == (variant == "mlm")
    if system.source:
        assert not system.train().source.training
        assert not any(p.requires_grad for p in system.source.parameters())


def test_controls_keep_coverage_and_statistics():
    rng = np.random.default_rng(0)
    features, rows = (3 + 2 * rng.standard_normal((500, 4))).astype(np.float16), np.arange(-1, 500)
    same, shuffled = apply_control("shuffle", features, rows, rng)
    assert same is features
    assert shuffled[0] == -1
    assert sorted(shuffled) == list(rows)
    assert (shuffled == rows).mean() < 0.05
    noise = apply_control("noise", features, rows, rng)[0].astype(float)
    assert [noise.mean(), noise.std()] == pytest.approx([3, 2], abs=0.15)
    assert abs(np.corrcoef(noise.ravel(), features.ravel())[0, 1]) < 0.1
    assert list(wrong_images(rows, rng) == rows) == [True] + [False] * 500
    grid = NoiseGrid(features.astype(np.float32).reshape(-1, 5, 4), 200, 1)
    patches = grid[np.arange(200)]
    assert [patches.mean(), patches.std()] == pytest.approx([3, 2], abs=0.15)
    assert np.array_equal(grid[np.array([7])][0], patches[7])


def test_vmmt_vs_prior_reads_the_photo_and_without_one_the_source_alone():
    system, batch = small_system(small_run("vmmt_v")).eval(), whole(random_pairs())
    own, other = (system.condition(b).z for b in (batch, replace(batch, image=-batch.image)))
    assert torch.equal((own != other).any(1), batch.has_image)
    assert len(own[~batch.has_image].unique(dim=0)) == 3
    assert terms(system, batch)["kl"].item() == pytest.approx(0, abs=1e-5)  # q starts as p
    system.step.data.fill_(1)
    assert terms(system, batch)["kl"] > 0.1


@pytest.mark.parametrize("guidance", [0, 1, 2.5])
def test_guidance_mixes_the_logits_with_and_without_the_photo(guidance):
    system = small_system(small_run("guided", f"guided.guidance={guidance}")).eval()
    batch = whole(pairs := random_pairs())
    text, seen = (
        system.logits(system.backbone.decode(context, batch.target.shifted()))
        for context in (system.backbone.encode(batch.source), system.condition(batch))
    )
    wanted = (text + guidance * (seen - text)).log_softmax(1).gather(1, batch.target.ids[:, None])
    torch.testing.assert_close(system.word_log_probabilities(batch), wanted[:, 0])
    found = search(system, pairs, 2)
    pairs.image_rows.fill_(-1)
    blind = search(system, pairs, 2)
    same = [a[0].score == pytest.approx(b[0].score) for a, b in zip(found, blind, strict=True)]
    assert same == [guidance == 0 or not has for has in batch.has_image.tolist()]
