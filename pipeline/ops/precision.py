"""Which device to compute on, and in which number format its matrix products run."""

import ctypes
import gc
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..support.errors import InputError
from ..support.threads import give_way
from . import int8, native

in_int16 = ContextVar("in_int16", default=False)
in_int8 = ContextVar("in_int8", default=False)  # for what is frozen; the rest is then in int16
# Weights laid out for the kernels, kept while one `computing_in` block decodes with them.
converted_weights: ContextVar[dict[object, Any]] = ContextVar("converted_weights")
# All but cuDNN's, which plans anew for each shape: nearly every batch and decoding step has its own.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
MADV_HUGEPAGE = 14  # Linux's number for it; some builds of Python lack the name in mmap


def choose_device(name: str = "auto") -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"unknown device {name!r}; choose from auto, cpu, cuda")
    gpu = None if name == "cpu" else choose_gpu(required=name == "cuda")
    return torch.device("cpu") if gpu is None else torch.device("cuda", gpu)


def open_device(name: str = "auto") -> torch.device:
    """Choose the device, and set the whole process up for many short steps on it."""
    _tune_allocator()
    gc.freeze()  # the collector need not walk torch's own objects again and again
    torch.set_flush_denormal(True)
    if torch.get_num_threads() > 1:
        give_way(_form_team)
    device = choose_device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.allow_tf32 = False  # outside `cudnn_in` too, fp32 means fp32
    return device


def decoding_device(name: str) -> torch.device:
    """What was trained on a GPU is decoded on the CPU where there is none."""
    return open_device("auto" if name == "cuda" else name)


def has_int16(device: torch.device) -> bool:
    return device.type == "cpu" and hasattr(native.library(), "matmul")


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and int8.is_sound()


def has_bf16() -> bool:
    """Whether the CPU has instructions for it."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fastest(device: torch.device) -> str:
    """For matrices that never change."""
    return "int8" if has_int8(device) else "auto"


def resolve(precision: str, device: torch.device) -> str:
    """Turn `auto` into the fastest format that the device has instructions for."""
    if (has := {"int16": has_int16, "int8": has_int8}.get(precision)) and not has(device):
        raise InputError(
            f"precision {precision} needs a CPU with AVX2 and a C++ compiler; use auto"
        )
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    if torch.cpu.get_capabilities().get("amx_bf16"):
        return "bf16"
    if native.instruction_set() in ("AVX2", "VNNI") and has_int16(device):
        return "int16"
    return "bf16" if has_bf16() else "fp32"


@contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[None]:
    """Run the matrix products inside in this format. Weights and sums stay in fp32."""
    precision = resolve(precision, device)
    mode, kept = in_int16.set(precision in ("int16", "int8")), converted_weights.set({})
    narrow = in_int8.set(precision == "int8")
    try:
        # CUDA graphs cannot hold autocast's cached casts.
        with (
            torch.autocast(
                device.type, torch.bfloat16, precision == "bf16", cache_enabled=device.type == "cpu"
            ),
            sdpa_kernel(GPU_ATTENTION) if device.type == "cuda" else nullcontext(),
            cudnn_in(precision, device),
        ):
            yield
    finally:
        in_int16.reset(mode)
        in_int8.reset(narrow)
        converted_weights.reset(kept)


@contextmanager
def cudnn_in(precision: str, device: torch.device) -> Iterator[None]:
    """Under bf16, what cuDNN gets in fp32 may be multiplied in TF32. A backward pass needs this too."""
    if device.type != "cuda":
        yield
        return
    cudnn = torch.backends.cudnn
    before, cudnn.allow_tf32 = cudnn.allow_tf32, precision == "bf16"
    try:
        yield
    finally:
        cudnn.allow_tf32 = before


def _form_team(threads: int) -> None:
    """An OpenMP team for the calling thread, in the runtime that torch has loaded."""
    if start := getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None):
        start(ctypes.CDLL(None).getpid, None, threads, 0)


@cache
def _tune_allocator() -> None:
    """Make glibc keep freed blocks, rather than fault them in again each step, and on huge pages."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_max, heap = -1, -4, 2**30
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)
    libc.valloc.restype = ctypes.c_void_p
    block = ctypes.c_void_p(libc.valloc(ctypes.c_size_t(heap)))  # costs no memory until it is used
    libc.madvise(block, ctypes.c_size_t(heap), MADV_HUGEPAGE)
    libc.free(block)


def usable_gpus() -> list[int]:
    """torch lists every card that the driver knows, even one that it holds no code for."""
    if not torch.cuda.is_available():
        return []
    targets, cards = torch.cuda.get_arch_list(), range(torch.cuda.device_count())
    if not (torch.version.cuda and targets):  # ROCm names its targets in another way
        return list(cards)
    capabilities = {card: torch.cuda.get_device_capability(card) for card in cards}
    return [card for card in cards if any(_runs_on(t, capabilities[card]) for t in targets)]


def choose_gpu(required: bool) -> int | None:
    """This process's card: its own under torchrun, else the current one or the first usable."""
    if usable := usable_gpus():
        if "LOCAL_RANK" in os.environ:
            return usable[int(os.environ["LOCAL_RANK"])]
        return current if (current := torch.cuda.current_device()) in usable else usable[0]
    if not torch.cuda.is_available():
        if required:
            raise InputError("the device is set to cuda, but torch finds no GPU")
        return None
    major, minor = torch.cuda.get_device_capability(0)
    problem = (
        f"torch {torch.__version__} is built for {', '.join(torch.cuda.get_arch_list())}, not for "
        f"the {torch.cuda.get_device_name(0)} (sm_{major}{minor})"
    )
    if required:
        raise InputError(f"the device is set to cuda, but {problem}; install a build that is")
    print(f"note: {problem}; using the CPU", file=sys.stderr)
    return None


def _runs_on(target: str, capability: tuple[int, int]) -> bool:
    """sm_86 runs on 8.6 and any later 8.x, compute_86 on anything later, sm_90a on 9.0 alone."""
    if not (parts := re.fullmatch(r"(sm|compute)_(\d+)([a-z]?)", target)):
        return False
    built = divmod(int(parts[2]), 10)
    if parts[3] == "a":
        return capability == built
    portable = parts[1] == "compute" and not parts[3]
    return capability >= built and (portable or capability[0] == built[0])
