"""Muon, and weight decay."""

import pytest
import torch

from pipeline.ops.precision import computing_in
from pipeline.training.optimizer import STEPS, A, B, C, Muon, Optimizer, orthogonalise

from ..helpers import BACKBONES, CPU, needs_int16, small_run, small_system

PRECISIONS = [("fp32", 1e-4), ("bf16", 0.06), pytest.param("int16", 0.02, marks=needs_int16)]


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (16, 16), (37, 300), (270, 290), (30, 7)])
def test_the_iteration_is_its_polynomial_of_the_singular_values(shape, precision, tolerance):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    matrices *= torch.tensor([1e-6, 1, 1e4])[:, None, None]
    u, s, v = torch.linalg.svd(matrices.double(), full_matrices=False)
    s = s / s.norm(dim=1, keepdim=True)
    for _ in range(STEPS):
        s = A * s + B * s**3 + C * s**5
    expected = u * s[:, None] @ v
    with computing_in(precision, CPU):
        found = orthogonalise(matrices)
        assert not orthogonalise(torch.zeros(1, *shape)).any()
    assert (found - expected).norm() < tolerance * expected.norm()


def test_it_takes_the_steps_of_torchs_muon_with_stacked_matrices_apart():
    torch.manual_seed(0)
    ours = [torch.randn(48, 16), torch.randn(16, 40), torch.randn(16, 16)]
    before = torch.cat([matrix.flatten() for matrix in ours])
    theirs = [part.clone() for matrix in ours for part in matrix.split(16)]
    muon = Muon(ours, decay=0.1)
    reference = torch.optim.Muon(theirs, 0.05, 0.1, adjust_lr_fn="match_rms_adamw")
    for excess in (1, 30, 1, 2):
        for matrix in ours:
            matrix.grad = excess * torch.randn_like(matrix)
        parts = (part for matrix in ours for part in matrix.grad.split(16))
        for matrix, part in zip(theirs, parts, strict=True):
            matrix.grad = part / excess
        muon.step(torch.tensor(0.05), excess)
        reference.step()
    found, expected = (torch.cat([m.flatten() for m in side]) - before for side in (ours, theirs))
    assert (found - expected).norm() < 0.05 * expected.norm()  # torch's is in bf16


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", ["adam", "muon"])
def test_weight_decay_shrinks_each_matrix_once_and_no_vector(name, backbone):
    keys = f"training.optimizer={name}", "training.weight_decay=0.5", *BACKBONES[backbone]
    run = small_run("vmmt_c", *keys)
    system, start = small_system(run), small_system(run)
    optimizer = Optimizer(system, run, CPU)
    assert bool(optimizer.muon.groups) == (name == "muon")
    for parameter in optimizer.parameters:
        parameter.grad = torch.zeros_like(parameter)
    optimizer.set_rate(0.2)
    optimizer.step()
    for after, before in zip(system.parameters(), start.parameters(), strict=True):
        share = 0.9 if before.ndim > 1 and before.requires_grad else 1
        torch.testing.assert_close(after, share * before)
