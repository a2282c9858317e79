"""Compiles the CPU kernels on first use, and calls them."""

import ctypes
import hashlib
import os
import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

from ..support.files import staged, write_text
from ..support.resume import is_intact, sealed

SOURCES = Path(__file__).with_name("kernels")
FLAGS = [
    "-std=c++17",
    "-O3",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-shared",
    "-fPIC",
]
# Named instruction sets, not -march=native: a cache folder may be shared between machines.
INSTRUCTIONS = {
    "AVX2": ["-mavx2", "-mfma"],
    "AVX512": ["-mavx512f", "-mavx512vl", "-mfma"],
    "VNNI": ["-mavx512f", "-mavx512vl", "-mfma", "-mavx512bw", "-mavx512vnni"],
}
THREADING = "-fopenmp", "-fopenmp-simd"  # the second for a compiler without OpenMP, as on a Mac
ERROR_LINES = 20


@cache
def instruction_set() -> str:
    """torch's name for the widest that it uses, with AVX-512 VNNI told apart."""
    name = torch.backends.cpu.get_cpu_capability()
    return "VNNI" if name == "AVX512" and torch.cpu.get_capabilities().get("avx512_vnni") else name


def recipe() -> tuple[list[str], Path]:
    """The compiler's command, and the cached file for these sources, this compiler and this libc."""
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, *FLAGS, *INSTRUCTIONS.get(instruction_set(), [])]
    system = _version(compiler), platform.machine(), platform.libc_ver()
    key = repr((command, system, [source.read_bytes() for source in sorted(SOURCES.iterdir())]))
    name = f"kernels-{hashlib.sha256(key.encode()).hexdigest()[:16]}.so"
    return command, user_cache_path("vmmt") / name


@cache
def library() -> ctypes.CDLL | None:
    """The compiled kernels, or None where they cannot be built or VMMT_KERNELS=0."""
    if os.environ.get("VMMT_KERNELS") == "0":
        return None
    command, built = recipe()
    if (failed := built.with_suffix(".failed")).exists():
        print(f"note: using plain torch; see {failed}, and delete it to try again", file=sys.stderr)
        return None
    try:
        if not built.exists():
            _build(command, built)
        elif not is_intact(built.read_bytes()):  # loading it could kill the process
            print(f"note: {built} does not match its checksum; building it again", file=sys.stderr)
            _build(command, built)
        return ctypes.CDLL(str(built))
    except subprocess.CalledProcessError as error:
        reason = "\n".join(error.stderr.splitlines()[:ERROR_LINES]) or str(error)
        if error.returncode > 0:  # and not killed
            with suppress(OSError):
                write_text(failed, error.stderr)
    except OSError as error:
        reason = str(error)
    print(
        f"note: could not build the CPU kernels with {command[0]}, which needs C++17; "
        f"using plain torch, which is slower. The error was:\n{reason}",
        file=sys.stderr,
    )
    return None


def _version(compiler: str) -> bytes:
    try:
        return subprocess.run([compiler, "--version"], capture_output=True).stdout
    except OSError:
        return b""  # the build says what is wrong


def _build(command: list[str], built: Path) -> None:
    with staged(built) as draft:
        files = [*map(str, sorted(SOURCES.glob("*.cpp"))), "-o", str(draft)]
        for flag in THREADING:
            done = subprocess.run([*command, flag, *files], capture_output=True, errors="replace")
            if done.returncode <= 0:
                break
        done.check_returncode()
        draft.write_bytes(sealed(draft.read_bytes()))


def handles(*tensors: Tensor | None) -> bool:
    """Whether the kernels may have these: on the CPU, in fp32 or in what autocast made of it."""
    for tensor in tensors:
        if tensor is None:
            continue
        lowered = tensor.dtype is torch.bfloat16 and torch.is_autocast_enabled("cpu")
        if not (tensor.is_cpu and (tensor.dtype is torch.float32 or lowered)):
            return False
    return library() is not None


def is_fp32(tensor: Tensor) -> bool:
    return tensor.dtype is torch.float32 and tensor.is_cpu


def describe(tensor: Tensor) -> str:
    return f"{tensor.dtype} {list(tensor.shape)} on {tensor.device}"


def dense(tensor: Tensor, *shape: int) -> Tensor:
    """The tensor, contiguous, if it is fp32 of this shape on the CPU."""
    if tensor.shape != shape or not is_fp32(tensor):
        raise ValueError(f"expected fp32 {list(shape)} on the CPU, not {describe(tensor)}")
    return tensor.contiguous()


def floats(tensor: Tensor) -> Tensor:
    """The tensor as the kernels expect it."""
    ready = tensor.dtype is torch.float32 and tensor.is_contiguous()
    return tensor if ready else tensor.float().contiguous()


def tracked(*tensors: Tensor | None) -> bool:
    """Whether autograd follows any of these, which rules out a kernel with no backward pass."""
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def refuse_second_derivatives() -> None:
    """Called by backward passes, in which gradients are on only under `create_graph`."""
    if torch.is_grad_enabled():
        raise RuntimeError("the CPU kernels have no second derivatives; set VMMT_KERNELS=0")


def call(name: str, *arguments: Tensor | float | None) -> int:
    """Run a kernel. It sees bare addresses, so the caller answers for shapes, strides and dtypes."""
    kernel = getattr(library(), name)
    if kernel.argtypes is None:  # an address is as wide as an integer
        kernel.restype = ctypes.c_int64
        kernel.argtypes = [
            ctypes.c_double if isinstance(a, float) else ctypes.c_int64 for a in arguments
        ]
    return kernel(
        *[
            a if type(a) is int else a.data_ptr() if isinstance(a, Tensor) else a or 0
            for a in arguments
        ]
    )
