"""The GPU against the CPU.

Without one, the CPU stands in for it, with a GPU's padded batches and fixed shapes.
"""

from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from pipeline.bases.base_tokenizer import tokenizer_of
from pipeline.data.batching import fixed_shape
from pipeline.decoding.search import search
from pipeline.models.gaussian import Gaussian
from pipeline.models.system import System
from pipeline.models.systems import build
from pipeline.ops.precision import computing_in, open_device, usable_gpus
from pipeline.planning.runs import reads
from pipeline.training.step import GraphedStep, Step
from pipeline.training.trainer import Trainer
from pipeline.vision.extract import Extractor

from ..bases import make_base
from ..helpers import BACKBONES, CPU, LEARNERS, random_pairs, small_run, small_system, whole
from .test_vision import write_photos

needs_gpu = pytest.mark.skipif(not usable_gpus(), reason="needs a GPU")
DEVICE = "cuda" if usable_gpus() else "cpu"
BATCHES = np.split(np.arange(40), [7, 20, 31]) * 3  # each shape is run, recorded and replayed
# Two devices draw different numbers, so nothing may be drawn.
STEADY = [
    f"{s}.{key}=0"
    for s in ("attention", "shuffled", "guided", "vmmt_v")
    for key in ("dropout", "without_image")
]


class FixedStep(Step):
    """What GraphedStep computes, without its graphs."""

    def launch(self, rows):
        rows, longest = fixed_shape(self.pairs, rows)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.pairs, "gather", partial(self.pairs.gather, padded=True))
            return self.update(self.upload(rows), longest)


KINDS = [Step, GraphedStep] if usable_gpus() else [FixedStep]


def train(kind, device, run):
    patches = "patches" in reads(run.system)
    kind = Step if patches and kind is GraphedStep else kind  # as in `make_step`
    step = kind(small_system(run).to(device), random_pairs(40, device, patches=patches), run)
    results = [step(rows, update, 1e-3) for update, rows in enumerate(BATCHES, 1)]
    return step, torch.stack(results).cpu()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", LEARNERS)
def test_training_and_search_equal_the_cpus(name, backbone, kind, monkeypatch):
    monkeypatch.setattr(Gaussian, "sample", lambda self: self.location + self.scale)
    run = small_run(name, *BACKBONES[backbone], *STEADY, "guided.masked=0")
    (gpu, ours), (cpu, theirs) = train(kind, open_device(DEVICE), run), train(Step, CPU, run)
    torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=1e-3)
    assert getattr(gpu, "recordable", True)
    scores = [
        [best.score for best, *_ in search(step.system.eval(), step.pairs, 3)]
        for step in (gpu, cpu)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_a_base_trains_as_on_the_cpu(family, kind, tmp_path):
    run = small_run("nmt", "model.backbone=pretrained", f"model.base={make_base(family, tmp_path)}")
    vocabulary, results = tokenizer_of(run).vocabulary([], []), []
    for way, device in ((kind, open_device(DEVICE)), (Step, CPU)):
        torch.manual_seed(0)
        step = way(
            build(run, vocabulary, 0).to(device), random_pairs(40, device, patches=False), run
        )
        results.append(
            torch.stack([step(rows, i, 1e-3) for i, rows in enumerate(BATCHES, 1)]).cpu()
        )
    torch.testing.assert_close(*results, rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_muon_with_weight_decay_equals_the_cpus(kind):
    run = small_run("nmt", "training.optimizer=muon", "training.weight_decay=10")
    ours, theirs = train(kind, open_device(DEVICE), run)[1], train(Step, CPU, run)[1]
    torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=1e-3)


def pretend_to_capture(monkeypatch, reading):
    """`reading` raises inside a capture, which then cannot be ended, as on a GPU."""

    @contextmanager
    def graph(*_):
        reading.side_effect = RuntimeError("operation not permitted when stream is capturing")
        try:
            yield
        finally:
            reading.side_effect = None
            raise RuntimeError("operation failed due to a previous error during capture\nand more")

    idle = "CUDAGraph", "Stream", "current_stream", "set_stream", "graph_pool_handle"
    for name in (*idle, "get_sync_debug_mode", "set_sync_debug_mode"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "graph", graph)


def test_a_system_that_reads_a_value_trains_without_graphs_and_says_so_once(monkeypatch, capsys):
    forward, reading = System.forward, Mock(wraps=torch.Tensor.item)

    def curious(self, *arguments):
        terms = forward(self, *arguments)
        reading(terms["loss"])
        return terms

    monkeypatch.setattr(System, "forward", curious)
    if not usable_gpus():
        pretend_to_capture(monkeypatch, reading)
    run = small_run("nmt")
    ours, theirs = train(GraphedStep, open_device(DEVICE), run)[1], train(Step, CPU, run)[1]
    torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=1e-3)
    (note,) = capsys.readouterr().out.splitlines()
    assert note.startswith("note: nmt trains without CUDA graphs")


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@pytest.mark.parametrize("name", [name for name in LEARNERS if "patches" not in reads(name)])
def test_an_update_on_fake_tensors_reads_no_value_and_stays_on_its_device(
    name, backbone, monkeypatch
):
    """The device is `meta`, since autograd asks the driver about even a fake CUDA tensor."""
    adam = import_module("torch.optim.adam")
    monkeypatch.setattr("pipeline.training.step.computing_in", lambda *_: nullcontext())
    monkeypatch.setattr(adam, "_device_dtype_check_for_fused", lambda *_: None)
    monkeypatch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
    run, device = small_run(name, *BACKBONES[backbone]), torch.device("meta")
    system = small_system(run)
    with FakeTensorMode(allow_non_fake_inputs=True):
        step = Step(system.to(device), random_pairs(40, device, patches=False), run)
        rows, longest = fixed_shape(step.pairs, np.arange(20))
        result = step.update(torch.from_numpy(rows).to(device), longest)
    assert (result.device, result.shape) == (device, (len(step.names),))


@needs_gpu
@pytest.mark.parametrize("backbone", BACKBONES)
def test_bf16_steps_are_close_and_never_wait_for_the_gpu(backbone):
    step, low = train(
        GraphedStep,
        open_device(DEVICE),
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


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize(
    ("name", "dropout", "noisy"), [("nmt", 0, False), ("nmt", 0.3, True), ("vmmt_c", 0, True)]
)
def test_dropout_and_z_are_drawn_anew_from_each_updates_number(
    name, dropout, noisy, backbone, kind
):
    """At a rate of 0 the weights stay, so only noise moves the gradient. A graph must not freeze it."""
    run = small_run(name, *BACKBONES[backbone], f"model.dropout={dropout}", "latent.image_weight=1")
    device = open_device(DEVICE)
    step = kind(small_system(run).train().to(device), random_pairs(40, device, patches=False), run)
    norms = [step(np.arange(40), update, 0.0)[-1].item() for update in (1, 2, 3, 4, 5, 3)]
    assert norms[5] == pytest.approx(norms[2], rel=1e-5)
    assert (np.ptp(norms[2:5]) > 1e-4 * norms[2]) == noisy


@pytest.mark.parametrize("devices", sorted({("cpu", DEVICE), (DEVICE, "cpu"), (DEVICE, DEVICE)}))
def test_a_checkpoint_resumes_on_either_device(devices, tmp_path, capsys):
    """A run of 30 updates leaves its checkpoint of update 20 behind, for the second to go on from."""
    run = small_run(
        "nmt", "training.batch_unit=sentences", "training.batch_size=4", "finetune.epochs=1",
        "training.checkpoint_seconds=0",
    )  # fmt: skip
    scores = []
    for device in map(open_device, devices):
        system, pairs = small_system(run).to(device), random_pairs(120, device, patches=False)
        checkpoint = tmp_path / "checkpoint.pt"
        Trainer(system, run, pairs, [np.arange(120)], lambda _: {"bleu": 0.0}, checkpoint).train()
        scores.append(system.log_probability(whole(pairs)).detach().cpu())
    assert "resuming after update 20" in capsys.readouterr().out
    torch.testing.assert_close(*scores, rtol=5e-3, atol=1e-3)


@needs_gpu
def test_fp32_is_exact_in_cudnn_too():
    torch.manual_seed(0)
    lstm, x = torch.nn.LSTM(512, 512), torch.randn(8, 64, 512)
    expected = lstm(x)[0]
    with computing_in("fp32", torch.device(DEVICE)):
        found = lstm.to(DEVICE)(x.to(DEVICE))[0]
    torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=2e-5)


def test_features_equal_the_cpus(tmp_path):
    photos = write_photos(tmp_path, 11)
    ours = Extractor("resnet50", "random", open_device(DEVICE), batch_size=2)(photos)
    theirs = Extractor("resnet50", "random", CPU, "fp32")(photos)
    assert (
        torch.cosine_similarity(torch.tensor(ours).float(), torch.tensor(theirs).float()).min()
        > 0.995
    )
