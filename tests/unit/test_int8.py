"""The int8 kernel against torch, and its VNNI form against its AVX2 form."""

import ctypes
import os
import re
import shutil
import subprocess

import pytest
import torch
import torch.nn.functional as F

from pipeline.ops import int8, native
from pipeline.ops.int8 import Int8Weight
from pipeline.ops.precision import computing_in
from pipeline.ops.residual import rms_norm

from ..helpers import CPU, needs_int16

pytestmark = needs_int16  # the same CPUs have both
SHAPES = [(1, 1, 1), (5, 70, 37), (6, 128, 64), (13, 300, 130), (260, 1100, 70)]


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def error(found, expected):
    return (found - expected).norm() / expected.norm()


@pytest.mark.parametrize("activation", int8.ACTIVATIONS)
@pytest.mark.parametrize(("rows", "inputs", "outputs"), SHAPES)
def test_a_product_is_near_torchs_and_finishes_exactly(rows, inputs, outputs, activation):
    x, weight = random(rows, inputs + 3)[:, :inputs], random(outputs, inputs) / inputs**0.5
    product, bias, base = Int8Weight.of(weight), random(outputs), random(rows, outputs)
    assert error(product(x), x @ weight.T) < 0.025
    y = product(x) + bias + base
    expected = {"": y, "relu": y.relu(), "gelu_tanh": F.gelu(y, approximate="tanh")}[activation]
    torch.testing.assert_close(product(x, bias, base, activation), expected)
    assert torch.equal(base, random(rows, outputs))
    torch.testing.assert_close(product(x, bias, base, activation, overwrite=True), expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_no_sum_overflows_or_saturates(sign):
    """Equal rows make the largest sums, and two large neighbours the largest pairs."""
    rows = (torch.arange(256) < torch.arange(1, 257)[:, None]).float()
    x = torch.cat([rows, rows.flip(1), random(64, 256), random(64, 256).sign()])
    weight = Int8Weight.of(sign * x, sizes=x.square().mean(0).sqrt())  # which balances nothing
    lengths = x.norm(dim=1)
    assert ((weight(x) - sign * x @ x.T) / lengths / lengths[:, None]).abs().max() < 0.05


def test_a_row_depends_neither_on_its_neighbours_nor_on_the_threads():
    x, product = (
        random(200, 300) * torch.logspace(-4, 4, 200)[:, None],
        Int8Weight.of(random(90, 300)),
    )
    x[3], x[4, 7], x[5, 299] = 0, torch.nan, torch.inf
    alone = torch.cat([product(row[None]) for row in x])
    assert not alone[3].any() and alone[4:6].isnan().all() and alone[6:].isfinite().all()
    try:
        for threads in (3, 1):
            torch.set_num_threads(threads)
            for rows in (200, 20, 0):
                torch.testing.assert_close(
                    product(x[:rows]), alone[:rows], atol=0, rtol=0, equal_nan=True
                )
    finally:
        torch.set_num_threads(1)


def test_known_outliers_cost_little():
    sizes = torch.ones(256).index_fill(0, torch.tensor([5, 200]), 50)
    x, weight = random(30, 256) * sizes, random(40, 256) / sizes
    assert error(Int8Weight.of(weight, sizes)(x), x @ weight.T) < 0.025


@pytest.mark.parametrize(("size", "stride"), [(1, 2), (3, 1), (3, 2)])
def test_a_convolution_is_near_torchs(size, stride):
    x, weight, bias = random(2, 7, 6, 256), random(20, size, size, 256), random(20)
    found = Int8Weight.of(weight.flatten(1)).convolve(x, size, stride, bias, relu=True)
    expected = F.conv2d(x.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2), bias, stride, size // 2)
    assert error(found, expected.relu().permute(0, 2, 3, 1)) < 0.025


def test_what_does_not_fit_is_refused():
    product, x = Int8Weight.of(random(4, 8)), random(2, 8)
    for arguments in ([random(2, 9)], [x.double()], [x, random(5)], [x, None, random(3, 4)]):
        with pytest.raises(ValueError, match="expected"):
            product(*arguments)
    with pytest.raises(ValueError, match="is no 1 x 1 filter"):
        product.convolve(random(1, 2, 2, 8), 1, 1, None, False)


def test_the_norm_equals_torchs():
    x, gain = random(5, 37), random(37)
    with computing_in("int8", CPU):
        torch.testing.assert_close(rms_norm(x, gain, 1e-6), F.rms_norm(x, [37], gain, 1e-6))


def test_a_kernel_that_is_wrong_is_not_used(monkeypatch, capsys):
    assert int8.is_sound.__wrapped__()
    monkeypatch.setattr(Int8Weight, "__call__", lambda self, x: x.new_zeros(len(x), len(self)))
    assert not int8.is_sound.__wrapped__()
    assert "fails its check" in capsys.readouterr().err


VPDPBUSD = """
template <class V> void vpdpbusd(V& sums, V a, V b) {
  for (int i = 0; i < 64; i++) sums[i / 4] += ((unsigned char*)&a)[i] * ((signed char*)&b)[i];
}
"""


def test_the_vnni_form_compiles_and_with_its_instruction_emulated_agrees(tmp_path, monkeypatch):
    source = shutil.copytree(native.SOURCES, tmp_path / "kernels") / "matmul_int8.cpp"
    compiler = [os.environ.get("CXX", "c++"), *native.FLAGS, "-w", source, "-o", tmp_path / "k.so"]
    subprocess.run([*compiler, "-O1", *native.INSTRUCTIONS["VNNI"]], check=True)
    instruction = r'asm\("vpdpbusd %2, %1, %0" : "\+v"\((\w+)\) : "v"\((\w+)\), "v"\((\S+)\)\)'
    text, count = re.subn(instruction, r"vpdpbusd(\1, \2, \3)", source.read_text())
    assert count == 2
    source.write_text(VPDPBUSD + text)
    for file in (source, source.with_name("lanes.h")):
        file.write_text(file.read_text().replace("#ifdef __AVX512VNNI__", "#if 1"))
    subprocess.run([*compiler, "-O1", *native.INSTRUCTIONS["AVX2"]], check=True)

    def products():
        return [Int8Weight.of(random(n, k))(random(m, k), random(n)) for m, k, n in SHAPES]

    expected = products()
    monkeypatch.setattr(native, "library", lambda: ctypes.CDLL(str(tmp_path / "k.so")))
    torch.testing.assert_close(products(), expected, atol=1e-4, rtol=1e-5)
