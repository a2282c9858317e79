"""Which of the machine's GPUs the installed torch can compute on."""

import os
import re
import sys

import torch

from ..support.errors import InputError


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
