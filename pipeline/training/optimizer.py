"""The optimisers and their learning rate: Adam, its kin, and Muon (Jordan et al. 2024)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn, optim

from ..config.schema import Phase, Run
from ..models.system import System
from ..ops import native
from ..ops.precision import in_int16

OTHERS = {
    "rmsprop": optim.RMSprop,
    "adagrad": optim.Adagrad,
    "adadelta": optim.Adadelta,
    "sgd": optim.SGD,
}


class Optimizer:
    """Muon takes the matrices in the encoder's and decoder's layers, and leaves the rest to Adam."""

    def __init__(self, model: System, run: Run, device: torch.device) -> None:
        named = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.parameters = list(named.values())
        self.clip, self.fused = run.training.clip, run.optimizer not in OTHERS
        self.rate = torch.zeros((), device=device)  # a CUDA graph reads the rate from here
        inside = {p for layer in model.backbone.hidden_layers() for p in layer.parameters()}
        hidden = [name for name, p in named.items() if p in inside and p.ndim == 2]
        decay = run.training.weight_decay
        self.muon = Muon([named.pop(name) for name in hidden if run.optimizer == "muon"], decay)
        self.inner: optim.Optimizer
        if self.fused:
            groups = [
                {"params": [p for p in named.values() if p.ndim > 1], "weight_decay": decay},
                {"params": [p for p in named.values() if p.ndim <= 1], "weight_decay": 0},
            ]
            betas = 0.9, run.training.adam_beta2
            self.inner = optim.AdamW(
                groups, betas=betas, fused=True, capturable=device.type == "cuda"
            )
        else:
            self.inner = OTHERS[run.optimizer](self.parameters)

    def set_rate(self, rate: float) -> None:
        self.rate.fill_(rate)
        for group in self.inner.param_groups:
            group["lr"] = self.rate if self.fused else rate

    def state(self) -> dict[str, Any]:
        return self.inner.state_dict() | {"momenta": self.muon.momenta}

    def restore(self, saved: dict[str, Any]) -> None:
        """Take the moments, but keep this device's own options, such as `capturable`."""
        self.inner.load_state_dict(self.inner.state_dict() | {"state": saved["state"]})
        for momentum, value in zip(self.muon.momenta, saved["momenta"], strict=True):
            momentum.copy_(value)

    def step(self) -> Tensor:
        """Apply the gradients, and return their norm before clipping."""
        norm = _total_norm([p.grad for p in self.parameters if p.grad is not None])
        excess = (norm / self.clip).clamp(min=1) if self.clip else 1.0
        if self.clip and self.fused:  # fused Adam divides the gradients by this as it reads them
            self.inner.grad_scale = excess  # type: ignore[attr-defined]
        elif self.clip:
            nn.utils.clip_grads_with_norm_(self.parameters, self.clip, norm)
        self.inner.step()
        self.muon.step(self.rate, excess)
        return norm


def _total_norm(gradients: list[Tensor]) -> Tensor:
    """On a CPU, torch finds a norm on one thread, but shares a dot product among all."""
    if not (gradients and gradients[0].is_cpu):
        return nn.utils.get_total_norm(gradients)
    return torch.stack([flat.dot(flat) for flat in map(torch.flatten, gradients)]).sum().sqrt()


FIRST_HALVED_EPOCH = 9


def learning_rate(
    phase: Phase, update: int, updates: int, epoch: int, history: Sequence[dict[str, float]]
) -> float:
    """The rate of an update, out of `updates`. Updates and epochs count from 1."""
    if update <= phase.warmup:
        return phase.lr * update / phase.warmup
    if phase.schedule == "linear":
        return phase.lr * (updates - update + 1) / (updates - phase.warmup)
    if phase.schedule == "inverse_sqrt":
        return phase.lr * (max(phase.warmup, 1) / update) ** 0.5
    if phase.schedule == "halving":  # each epoch, from the ninth or after perplexity first rises
        rises = [b["epoch"] + 1 for a, b in pairwise(history) if b["perplexity"] > a["perplexity"]]
        return phase.lr * 0.5 ** max(0, epoch + 1 - math.ceil(min([FIRST_HALVED_EPOCH, *rises])))
    return phase.lr


MOMENTUM = 0.95
SIZE = 0.2  # the root mean square of an update, which is about Adam's, so that they share a rate


class Muon:
    """Momentum, with each matrix's update made orthogonal. Those of one shape go together."""

    def __init__(self, matrices: Sequence[Tensor], decay: float) -> None:
        self.decay = decay
        self.groups: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self.groups[_block(matrix)].append(matrix)
        self.momenta = [
            torch.zeros_like(_stacked(group, shape)) for shape, group in self.groups.items()
        ]

    @torch.no_grad()
    def step(self, rate: Tensor, excess: Tensor | float) -> None:
        """The gradients count as divided by `excess`."""
        for (shape, group), momentum in zip(self.groups.items(), self.momenta, strict=True):
            gradients = [torch.zeros_like(m) if m.grad is None else m.grad for m in group]
            gradient = _stacked(gradients, shape).div_(excess)
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalise(gradient.lerp_(momentum, MOMENTUM))  # Nesterov's
            update *= rate * SIZE * max(shape) ** 0.5
            torch._foreach_mul_(group, 1 - rate * self.decay)
            torch._foreach_sub_(group, update.flatten(0, 1).split([len(m) for m in group]))


def _block(matrix: Tensor) -> tuple[int, int]:
    """Square matrices that are stored as one, such as those of Q, K and V, are taken apart."""
    rows, columns = matrix.shape
    stacked = rows % columns == 0 and rows <= 8 * columns  # an adapter is far taller
    return columns if stacked else rows, columns


def _stacked(matrices: Sequence[Tensor], shape: tuple[int, int]) -> Tensor:
    return torch.cat(list(matrices)).view(-1, *shape)


# Jordan et al. (2024). A step maps each singular value s to a s + b s^3 + c s^5.
A, B, C = 3.4445, -4.775, 2.0315
STEPS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """Brings the singular values of [N, rows, columns] near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:  # wide ones are the cheapest
        return orthogonalise(matrices.mT).mT.contiguous()
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    if in_int16.get() and x.numel() and native.handles(x):
        x = native.floats(x)
        native.call("newton_schulz", x, *x.shape, STEPS, A, B, C)
        return x
    for _ in range(STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=B, alpha=C), x, beta=A)
    return x.float()
