"""The GPU against the CPU."""

import numpy as np
import pytest
import torch

from pipeline.config.registry import SYSTEMS
from pipeline.decoding.search import search
from pipeline.models.gaussian import Gaussian
from pipeline.ops.precision import open_device
from pipeline.training.step import GraphedStep, Step
from pipeline.vision.extract import Extractor

from .helpers import BACKBONES, CPU, random_pairs, small_run, small_system
from .test_vision import write_photos

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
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


def test_features_equal_the_cpus(tmp_path):
    photos = write_photos(tmp_path, 11)
    ours = Extractor("resnet50", "random", open_device("cuda"), batch_size=2)(photos)
    theirs = Extractor("resnet50", "random", CPU, "fp32")(photos)
    assert (
        torch.cosine_similarity(torch.tensor(ours).float(), torch.tensor(theirs).float()).min()
        > 0.995
    )
