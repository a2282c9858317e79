"""Talk between the processes that share a batch under torchrun."""

import atexit
import os
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from ..support.errors import InputError
from .precision import open_device, usable_gpus

T = TypeVar("T")


def require_gpus(device_name: str, processes: int) -> None:
    """Processes that train on GPUs need one each."""
    gpus = 0 if device_name == "cpu" else len(usable_gpus())
    if 0 < gpus < processes:
        raise InputError(
            f"training.processes is {processes}, but each process needs its own GPU and torch can "
            f"use {gpus}; lower it, or set training.device to cpu"
        )


def join(device_name: str) -> torch.device:
    """This process's device. If torchrun started the process, it also joins the others."""
    require_gpus(device_name, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    device = open_device(device_name)
    if dist.is_torchelastic_launched() and not dist.is_initialized():
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(dist.destroy_process_group)
    return device


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def processes() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def total(value: Tensor) -> Tensor:
    """The sum of `value` over all processes, with no gradient."""
    value = value.detach()
    if dist.is_initialized():
        dist.all_reduce(value := value.clone())
    return value


def from_first(value: T) -> T:
    """The first process's value, so that all take the same decision from it."""
    shared = [value]
    if dist.is_initialized():
        dist.broadcast_object_list(shared)
    return shared[0]
