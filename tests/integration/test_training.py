"""Batches, schedules, selection and resuming."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from pipeline.config.registry import SYSTEMS
from pipeline.corpora.split import Split
from pipeline.data.batching import epoch_batches, fixed_shape
from pipeline.data.pairs import Pairs
from pipeline.planning.runs import pretrain_run, reads
from pipeline.support.errors import InputError
from pipeline.text.vocabulary import EOS
from pipeline.training.dataset import Dataset
from pipeline.training.job import fit
from pipeline.training.optimizer import Optimizer, learning_rate
from pipeline.training.step import Step
from pipeline.training.trainer import Trainer, high_bleu, low_perplexity

from ..helpers import (
    BACKBONES,
    CPU,
    LEARNERS,
    ROOT,
    VOCABULARY,
    random_pairs,
    settings,
    shell,
    small_run,
    small_system,
)

PAIRS = random_pairs(120)


def trainer(tmp_path, run, validate=lambda system: {"bleu": 0.0, "perplexity": 1.0}, pairs=PAIRS):
    return Trainer(
        small_system(run), run, pairs, [np.arange(len(pairs))], validate, tmp_path / "checkpoint.pt"
    )


def fitted(system, run, validate):
    dataset = SimpleNamespace(pairs=PAIRS, groups=[np.arange(len(PAIRS))], validation=validate)
    return fit(system, run, dataset, None, lambda row: None, [high_bleu])


class NoWaiting(TorchDispatchMode):
    """Refuses the operations whose result, or its shape, a GPU would have to be waited for."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        indices = arguments[1] if function is torch.ops.aten.index.Tensor else None
        if indices is None:
            waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {
                *function.tags
            }
        else:
            waits = any(index is not None and index.dtype == torch.bool for index in indices)
        assert not waits, f"{function} waits for the device"
        return function(*arguments, **options or {})


def weights(system):
    return torch.cat([p.detach().flatten() for p in system.parameters()])


@given(st.integers(1, 60), st.integers(2, 200), st.sampled_from(["tokens", "sentences"]))
def test_batches_are_half_gold_and_half_synthetic(gold, size, unit):
    batches = epoch_batches(
        PAIRS, np.split(np.arange(120), [gold]), size, unit, np.random.default_rng(0)
    )
    assert all(2 * (batch < gold).sum() == len(batch) for batch in batches)
    seen = np.bincount(np.concatenate(batches))
    assert (seen[gold:] == 1).all()
    assert np.ptp(seen[:gold]) <= 1


@pytest.mark.parametrize(("tag", "mark"), [("true", [EOS]), ("false", [])])
def test_only_synthetic_sources_are_tagged(tag, mark):
    run = pretrain_run(settings(f"backtranslate.tag={tag}"), "nmt", 1)
    split, ids = Split(["w1 w2"], ["w3"], [""]), VOCABULARY.encode("w1 w2")
    dataset = Dataset.build(run, VOCABULARY, [split, split, split], split, None, CPU)
    assert dataset.pairs.source.ids.tolist() == [*ids, *mark, *ids, *ids]  # teachers read real ones
    assert dataset.validation.pairs.source.ids.tolist() == ids


def test_batches_are_sorted_by_length_and_full():
    batches = epoch_batches(PAIRS, [np.arange(120)], 10, "sentences", np.random.default_rng(0))
    assert [len(batch) for batch in batches] == [10] * 12
    assert max(np.ptp(PAIRS.source.lengths[batch]) for batch in batches) <= 2


def test_fixed_shapes_are_few():
    assert len({len(fixed_shape(PAIRS, np.zeros(count, int))[0]) for count in range(64, 513)}) == 13
    pairs = Pairs([[EOS] * length for length in range(1, 257)], None, CPU)
    padded = np.array([fixed_shape(pairs, np.array([row]))[1][0] for row in range(256)])
    assert len(set(padded)) == 40
    assert np.all(padded >= pairs.source.lengths)
    assert np.all(padded <= 1.125 * pairs.source.lengths + 1)


@pytest.mark.parametrize(
    ("schedule", "update", "epoch", "perplexities", "share"),
    [
        ("linear", 5, 1, [], 0.5),
        ("linear", 61, 1, [], 0.5),
        ("linear", 110, 1, [], 0.01),
        ("inverse_sqrt", 40, 1, [], 0.5),
        ("constant", 99, 20, [], 1),
        ("halving", 99, 8, [9, 8, 7], 1),
        ("halving", 99, 10, [9, 8, 7], 0.25),
        ("halving", 99, 4, [9, 8, 8.5], 0.5),
        ("halving", 99, 5, [9, 8, 8.5, 7], 0.25),
    ],
)
def test_learning_rates(schedule, update, epoch, perplexities, share):
    phase = small_run(
        "nmt", f"finetune.schedule={schedule}", "finetune.lr=2", "finetune.warmup=10"
    ).phase
    history = [{"epoch": i, "perplexity": value} for i, value in enumerate(perplexities, 1)]
    assert learning_rate(phase, update, 110, epoch, history) == pytest.approx(2 * share)


def test_clipping_inside_adam_equals_torchs():
    run = small_run("nmt", "training.clip=0.5")
    ours, theirs = small_system(run), small_system(run)
    optimizer, reference = (
        Optimizer(ours, run, CPU),
        torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.98)),
    )
    optimizer.set_rate(0.01)
    for scale in (10, 1e-3, 1):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = scale * torch.randn_like(a)
            b.grad = a.grad.clone()
        optimizer.step()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    torch.testing.assert_close(weights(ours), weights(theirs))


@pytest.mark.parametrize("dropout", [0, 0.3])
def test_consistency_costs_only_where_dropout_makes_the_passes_differ(dropout):
    def first_loss(weight):
        run = small_run("nmt", f"model.dropout={dropout}", f"finetune.consistency={weight}")
        return Step(small_system(run).train(), PAIRS, run)(np.arange(30), 1, 0.01)[0].item()

    if dropout:
        one, two, three = map(first_loss, (1, 2, 3))
        assert three - two == pytest.approx(two - one, rel=1e-3)
        assert two > one + 0.1
    else:
        assert first_loss(3) == pytest.approx(first_loss(0), rel=1e-5)


def test_the_best_validation_is_kept_and_patience_stops(tmp_path):
    scores, seen = iter([1, 5, 3, 5, 2, 9]), []

    def validate(system):
        seen.append(weights(system))
        return {"bleu": next(scores)}

    training = trainer(
        tmp_path, small_run("nmt", "finetune.epochs=9", "finetune.patience=3"), validate
    )
    assert training.train()["selected"]["epoch"] == 2
    assert len(seen) == 5
    assert torch.equal(weights(training.system), seen[1])


@pytest.mark.parametrize("start", ["stored", "pretrained", "base"])
def test_a_start_that_fine_tuning_only_worsens_is_kept_and_that_is_said(start, capsys):
    """The scores rise throughout, so the better start must not use up the patience."""
    run, scores = small_run("nmt", "finetune.epochs=3", "finetune.patience=1"), iter([9, 2, 3, 4])
    system = small_system(run)
    before, base = weights(system), run.model.model_copy(update={"backbone": "pretrained"})
    run = run.model_copy(update={"model": base} if start == "base" else {"start": start})
    summary = fitted(system, run, lambda _: {"bleu": next(scores)})
    assert [row["epoch"] for row in summary["history"]] == [0, 1, 2, 3]
    assert torch.equal(weights(system), before)
    assert "so its weights are kept" in capsys.readouterr().out


def test_patience_lasts_while_a_second_merit_improves(tmp_path):
    rows = zip([5, 1, 1, 2, 1, 1, 9], [9, 8, 7, 6, 6, 7, 1], strict=True)
    training = trainer(
        tmp_path,
        small_run("nmt", "finetune.epochs=9", "finetune.patience=2"),
        lambda system: dict(zip(("bleu", "perplexity"), next(rows), strict=True)),
    )
    training.merits = high_bleu, low_perplexity
    summary = training.train()
    assert (summary["selected"]["epoch"], len(summary["history"])) == (1, 6)


@pytest.mark.parametrize(("of_the_mean", "wins"), [(6, True), (4, False)])
def test_the_mean_of_the_last_weights_is_kept_if_it_validates_better(tmp_path, of_the_mean, wins):
    scores, seen = iter([1, 5, 3, 2, of_the_mean]), []

    def validate(system):
        seen.append(weights(system))
        return {"bleu": next(scores)}

    run = small_run("nmt", "finetune.epochs=4", "finetune.average=3")
    training = trainer(tmp_path, run, validate)
    selected = training.train()["selected"]
    torch.testing.assert_close(seen[4], sum(seen[1:4]) / 3)
    assert (selected["bleu"], selected.get("averaged")) == ((6, 3) if wins else (5, None))
    assert torch.equal(weights(training.system), seen[4 if wins else 1])


@pytest.mark.parametrize(("patience", "updates"), [(9, [15, 30, 45, 60, 72]), (1, [15, 30])])
def test_validations_can_fall_inside_an_epoch(tmp_path, patience, updates):
    """An epoch has 60 updates. Validating leaves dropout on for the updates after it."""
    recipe = "training.batch_unit=sentences", "training.batch_size=2", "model.dropout=0.2"
    more = "finetune.epochs=1.2", f"finetune.patience={patience}"
    often, seldom = (
        trainer(tmp_path, small_run("nmt", *recipe, *more, f"finetune.validate_every={every}"))
        for every in (0.25, 0.5)
    )
    history = often.train()["history"]
    assert [(row["update"], row["epoch"]) for row in history] == [
        (update, pytest.approx(update / 60, abs=0.02)) for update in updates
    ]
    both = np.mean([row["train_loss"] for row in history[:2]])
    assert both == pytest.approx(seldom.train()["history"][0]["train_loss"])


@pytest.mark.parametrize("epochs", [0, 0.5])
def test_ending_before_the_first_validation_still_selects_a_model(tmp_path, epochs):
    run = small_run("nmt", f"finetune.epochs={epochs}", "finetune.validate_every=5")
    assert trainer(tmp_path, run).train()["selected"]["epoch"] == epochs


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
@pytest.mark.parametrize("killed_at", [25, 61, 70])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch, killed_at, optimizer):
    """An epoch has 60 updates."""
    run = small_run(
        "vmmt_c", "model.dropout=0.2", "training.batch_unit=sentences", "training.batch_size=2",
        "finetune.epochs=1.5", "training.checkpoint_seconds=0", "finetune.sampled_words=9",
        "finetune.average=2", f"training.optimizer={optimizer}",
    )  # fmt: skip

    def validate(system):
        return {"bleu": float(weights(system).norm())}

    straight = trainer(tmp_path / "straight", run, validate)
    summary, call, updates = straight.train(), Step.__call__, []

    def mortal(self, rows, update, rate):
        updates.append(update)
        if len(updates) == killed_at:
            raise KeyboardInterrupt
        return call(self, rows, update, rate)

    monkeypatch.setattr(Step, "__call__", mortal)
    with pytest.raises(KeyboardInterrupt):
        trainer(tmp_path, run, validate).train()
    resumed = trainer(tmp_path, run, validate)
    assert resumed.train() == summary
    assert updates[killed_at] == killed_at // 20 * 20 + 1
    assert torch.equal(weights(resumed.system), weights(straight.system))


def test_a_nan_stops_training_with_the_update_and_the_term(tmp_path):
    training = trainer(tmp_path, small_run("vmmt_f"))
    training.system.image_decoder.outer.bias.data[0] = torch.nan
    with pytest.raises(InputError, match="the image term is not finite at update 1;"):
        training.train()


CHANGES = [
    *("kl_free_bits=50", "latent.image_weight=1", "latent.kl_weight=0.1", "latent.kl_warmup=50"),
    *("latent.image_nats=1", "imagination.nats=1", "attention.heads=1", "attention.dropout=0"),
    *("attention.without_image=0.5", "vmmt_v.without_image=0.9", "vmmt_v.dropout=0"),
    *("guided.masked=0", "guided.kl_weight=9", "guided.dropout=0", "guided.without_image=0.9"),
    *("imagination.weight=0.9", "imagination.margin=0.5", "features.standardize=false"),
    *("model.dropout=0.1", "model.heads=1", "training.label_smoothing=0", "training.clip=0"),
    *("training.adam_beta2=0.5", "training.batch_size=100", "training.batch_unit=sentences"),
    *("training.precision=bf16", "finetune.lr=0.01", "finetune.warmup=0", "finetune.epochs=2"),
    *("finetune.schedule=constant", "finetune.sampled_words=3"),
]


@pytest.mark.parametrize("change", CHANGES)
def test_each_setting_changes_the_result(tmp_path, change):
    def result(*changes):
        name = section if (section := change.split(".")[0]) in SYSTEMS else "vmmt_c"
        base = (
            "finetune.epochs=1",
            "finetune.warmup=1",
            "finetune.validate_every=9",
            "training.batch_size=40",
            "training.clip=0.1",
        )
        training = trainer(tmp_path, small_run(name, *base, *changes), pairs=random_pairs(30))
        training.system.fit_images(training.pairs.features.float())
        training.train()
        return weights(training.system)

    assert torch.equal(result(), result())
    assert not torch.equal(result(), result(change))


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "adagrad", "adadelta", "sgd"])
def test_every_optimiser_takes_the_steps_of_torchs_own(optimizer):
    run = small_run("nmt", "training.clip=0").model_copy(update={"optimizer": optimizer})
    ours, theirs = small_system(run), small_system(run)
    kind = {kind.lower(): kind for kind in dir(torch.optim) if kind[0].isupper()}[optimizer]
    options = {"betas": (0.9, 0.98)} if optimizer == "adam" else {}
    own = Optimizer(ours, run, CPU)
    reference = getattr(torch.optim, kind)(theirs.parameters(), lr=0.03, **options)
    own.set_rate(0.03)
    for _ in range(3):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        own.step()
        reference.step()
    torch.testing.assert_close(weights(ours), weights(theirs))


def test_a_restored_optimiser_keeps_its_own_devices_options():
    run = small_run()
    step = Step(small_system(run), PAIRS, run)
    step(np.arange(20), 1, 0.01)
    saved = step.optimizer.state()
    saved["param_groups"][0]["capturable"] = True  # as a GPU writes it
    fresh = Optimizer(small_system(run), run, CPU)
    fresh.restore(saved)
    assert not fresh.inner.param_groups[0]["capturable"]
    torch.testing.assert_close(fresh.inner.state_dict()["state"], saved["state"])


def test_a_damaged_checkpoint_is_noticed_and_the_run_starts_clean(tmp_path, capsys):
    run = small_run(
        "nmt", "training.batch_size=20", "finetune.epochs=2", "training.checkpoint_seconds=0"
    )
    first = trainer(tmp_path, run)
    first.train()
    data = bytearray((tmp_path / "checkpoint.pt").read_bytes())
    data[len(data) // 2] ^= 0x40
    (tmp_path / "checkpoint.pt").write_bytes(data)
    second = trainer(tmp_path, run)
    second.train()
    out = capsys.readouterr().out
    assert "checkpoint.pt is damaged" in out
    assert "resuming" not in out
    assert torch.equal(weights(first.system), weights(second.system))


def test_while_bleu_is_near_zero_chrf_selects_and_that_is_said(capsys):
    rows = iter([{"bleu": 0.4, "chrf3": 20}, {"bleu": 0, "chrf3": 90}, {"bleu": 0, "chrf3": 80}])
    run = small_run("nmt", "finetune.epochs=3")
    assert fitted(small_system(run), run, lambda _: next(rows))["selected"]["epoch"] == 2
    assert "chrF3 selected" in capsys.readouterr().out


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@pytest.mark.parametrize("name", [name for name in LEARNERS if "patches" not in reads(name)])
def test_a_step_never_reads_a_value_back_from_the_device(name, backbone, monkeypatch):
    """The whole update on a GPU's padded batches: gathering, the loss, clipping, Adam and Muon."""
    keys = "model.dropout=0.1", "kl_free_bits=1", "training.optimizer=muon"
    run = small_run(name, *keys, *BACKBONES[backbone])
    step = Step(small_system(run).train(), random_pairs(patches=False), run)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # so that each op takes its path for a GPU
    with NoWaiting():
        step(np.arange(9), 1, 0.01)
        with pytest.raises(AssertionError, match="waits"):
            step.optimizer.rate.item()
    assert all(parameter.grad is not None for parameter in step.system.parameters())


def test_two_processes_equal_one_on_the_same_batches(tmp_path):
    shell(ROOT, sys.executable, "-m", "tests.two_processes", tmp_path / "one")
    torchrun = "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"
    shell(ROOT, sys.executable, *torchrun, "-m", "tests.two_processes", tmp_path / "two")
    one, two = (torch.load(tmp_path / name) for name in ("one", "two"))
    assert (one["processes"], two["processes"]) == (1, 2)
    assert 0 < one["floor_binds"].mean() < 1
    torch.testing.assert_close(two["results"], one["results"], rtol=1e-3, atol=1e-4)
