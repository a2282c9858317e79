"""The GPU against the CPU. These tests have never run on a GPU."""

import numpy as np
import pytest
import torch

from pipeline.config.registry import SYSTEMS
from pipeline.decoding.search import search
from pipeline.models.gaussian import Gaussian
from pipeline.ops.gpus import usable_gpus
from pipeline.ops.precision import open_device
from pipeline.training.step import GraphedStep, Step
from pipeline.training.trainer import Trainer
from pipeline.vision.extract import Extractor

from .helpers import BACKBONES, CPU, random_pairs, small_run, small_system, whole
from .test_vision import write_photos

pytestmark = pytest.mark.skipif(not usable_gpus(), reason="needs a GPU")
BATCHES = np.split(np.arange(40), [7, 20, 31]) * 3  # each shape is run, recorded and replayed


def train(kind, device, run):
    step = kind(small_system(run).to(device), random_pairs(40, device), run)
    return step, torch.stack(
        [step(rows, update, 1e-3) for update, rows in enumerate(BATCHES, 1)]
    ).cpu()


@pytest.mark.parametrize("kind", [Step, GraphedStep])
@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", SYSTEMS)
def test_training_and_search_equal_the_cpus(name, backbone, kind, monkeypatch):
    monkeypatch.setattr(Gaussian, "sample", lambda self: self.location + self.scale)
    run = small_run(name, *BACKBONES[backbone])
    (gpu, ours), (cpu, theirs) = train(kind, open_device("cuda"), run), train(Step, CPU, run)
    torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=1e-3)
    scores = [
        [best.score for best, *_ in search(step.system.eval(), step.pairs, 3)]
        for step in (gpu, cpu)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize("kind", [Step, GraphedStep])
def test_muon_with_weight_decay_equals_the_cpus(kind):
    run = small_run("nmt", "training.optimizer=muon", "training.weight_decay=10")
    ours, theirs = train(kind, open_device("cuda"), run)[1], train(Step, CPU, run)[1]
    torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_bf16_steps_are_close_and_never_wait_for_the_gpu(backbone):
    step, low = train(
        GraphedStep,
        open_device("cuda"),
        small_run("nmt", *BACKBONES[backbone], "training.precision=bf16"),
    )
    torch.testing.assert_close(
        low[:, 0],
        train(Step, CPU, small_run("nmt", *BACKBONES[backbone]))[1][:, 0],
        rtol=0.03,
        atol=0,
    )
    torch.cuda.set_sync_debug_mode("error")
    try:
        step(BATCHES[0], 13, 1e-3)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("kind", [Step, GraphedStep])
@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize(
    ("name", "dropout", "noisy"), [("nmt", 0, False), ("nmt", 0.3, True), ("vmmt_c", 0, True)]
)
def test_dropout_and_z_are_drawn_anew_from_each_updates_number(
    name, dropout, noisy, backbone, kind
):
    """At a rate of 0 the weights stay, so only noise moves the gradient. A graph must not freeze it."""
    run = small_run(name, *BACKBONES[backbone], f"model.dropout={dropout}", "latent.image_weight=1")
    device = open_device("cuda")
    step = kind(small_system(run).train().to(device), random_pairs(40, device), run)
    norms = [step(np.arange(40), update, 0.0)[-1].item() for update in (1, 2, 3, 4, 5, 3)]
    assert norms[5] == pytest.approx(norms[2], rel=1e-5)
    assert (np.ptp(norms[2:5]) > 1e-4 * norms[2]) == noisy


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_checkpoint_resumes_on_either_device(devices, tmp_path, capsys):
    """A run of 30 updates leaves its checkpoint of update 20 behind, for the second to go on from."""
    run = small_run(
        "nmt", "training.batch_unit=sentences", "training.batch_size=4", "finetune.epochs=1",
        "training.checkpoint_seconds=0",
    )  # fmt: skip
    scores = []
    for device in map(open_device, devices):
        system, pairs = small_system(run).to(device), random_pairs(120, device)
        checkpoint = tmp_path / "checkpoint.pt"
        Trainer(system, run, pairs, [np.arange(120)], lambda _: {"bleu": 0.0}, checkpoint).train()
        scores.append(system.log_probability(whole(pairs)).detach().cpu())
    assert "resuming after update 20" in capsys.readouterr().out
    torch.testing.assert_close(*scores, rtol=5e-3, atol=1e-3)


def test_features_equal_the_cpus(tmp_path):
    photos = write_photos(tmp_path, 11)
    ours = Extractor("resnet50", "random", open_device("cuda"), batch_size=2)(photos)
    theirs = Extractor("resnet50", "random", CPU, "fp32")(photos)
    assert (
        torch.cosine_similarity(torch.tensor(ours).float(), torch.tensor(theirs).float()).min()
        > 0.995
    )
