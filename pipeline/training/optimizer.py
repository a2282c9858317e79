"""The optimiser, with gradient clipping."""

from typing import Any

import torch
from torch import Tensor, nn, optim

from ..config.schema import Run
from ..models.system import System
from .muon import Muon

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
