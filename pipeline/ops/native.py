"""Compiles the CPU kernels on first use, and calls them."""

import ctypes
import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

from ..support.files import staged

SOURCES = Path(__file__).with_name("kernels")
FLAGS = [
    "-std=c++17",
    "-O3",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fopenmp",
    "-shared",
    "-fPIC",
]
# Named instruction sets, not -march=native: a cache folder may be shared between machines.
INSTRUCTIONS = {
    "AVX2": ["-mavx2", "-mfma"],
    "AVX512": ["-mavx512f", "-mavx512vl", "-mfma"],
    "VNNI": ["-mavx512f", "-mavx512vl", "-mfma", "-mavx512vnni"],
}


@cache
def instruction_set() -> str:
    """torch's name for the widest that it uses, with AVX-512 VNNI told apart."""
    name = torch.backends.cpu.get_cpu_capability()
    return "VNNI" if name == "AVX512" and torch.cpu.get_capabilities().get("avx512_vnni") else name


def recipe() -> tuple[list[str], Path]:
    """The compiler's command, and the cached file for it and for these sources."""
    capability = instruction_set()
    command = [os.environ.get("CXX", "c++"), *FLAGS, *INSTRUCTIONS.get(capability, [])]
    key = repr((command, capability, [source.read_bytes() for source in sorted(SOURCES.iterdir())]))
    return command, user_cache_path(
        "vmmt"
    ) / f"kernels-{hashlib.sha256(key.encode()).hexdigest()[:16]}.so"


@cache
def library() -> ctypes.CDLL | None:
    """The compiled kernels, or None where they cannot be built or VMMT_KERNELS=0."""
    if os.environ.get("VMMT_KERNELS") == "0":
        return None
    command, built = recipe()
    try:
        if not built.exists():
            with staged(built) as draft:
                units = sorted(SOURCES.glob("*.cpp"))
                subprocess.run([*command, *units, "-o", draft], check=True, capture_output=True)
        return ctypes.CDLL(str(built))
    except (OSError, subprocess.CalledProcessError):
        print(
            f"note: could not build the CPU kernels with {command[0]}, which needs C++17 and "
            "OpenMP; using plain torch, which is slower",
            file=sys.stderr,
        )
        return None


def handles(tensor: Tensor) -> bool:
    return tensor.is_cpu and library() is not None


def call(name: str, *arguments: Tensor | float | None) -> int:
    """Run a kernel. Tensors are passed by address, ints as longs and floats as doubles."""
    kernel = getattr(library(), name)
    kernel.restype = ctypes.c_long
    return kernel(*map(_c_value, arguments))


def floats(tensor: Tensor) -> Tensor:
    """The tensor as the kernels expect it."""
    return tensor.float().contiguous()


def _c_value(value: Tensor | float | None) -> object:
    if isinstance(value, Tensor):
        return ctypes.c_void_p(value.data_ptr())
    if isinstance(value, float):
        return ctypes.c_double(value)
    return ctypes.c_long(value or 0)
