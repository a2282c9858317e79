"""The optimiser, with gradient clipping."""

from typing import Any

import torch
from torch import Tensor, nn, optim

from ..config.schema import Run

OTHERS = {
    "rmsprop": optim.RMSprop,
    "adagrad": optim.Adagrad,
    "adadelta": optim.Adadelta,
    "sgd": optim.SGD,
}


class Optimizer:
    def __init__(self, model: nn.Module, run: Run, device: torch.device) -> None:
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.clip, self.fused = run.training.clip, run.optimizer == "adam"
        self.rate = torch.zeros((), device=device)  # a CUDA graph reads the rate from here
        self.inner: optim.Optimizer
        if self.fused:
            betas = 0.9, run.training.adam_beta2
            self.inner = optim.Adam(
                self.parameters, betas=betas, fused=True, capturable=device.type == "cuda"
            )
        else:
            self.inner = OTHERS[run.optimizer](self.parameters)

    def set_rate(self, rate: float) -> None:
        self.inner.param_groups[0]["lr"] = self.rate.fill_(rate) if self.fused else rate

    def restore(self, saved: dict[str, Any]) -> None:
        """Take the moments, but keep this device's own options, such as `capturable`."""
        self.inner.load_state_dict(self.inner.state_dict() | {"state": saved["state"]})

    def step(self) -> Tensor:
        """Apply the gradients, and return their norm before clipping."""
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None])
        if self.clip and self.fused:  # fused Adam divides the gradients by this as it reads them
            self.inner.grad_scale = (norm / self.clip).clamp(min=1)  # type: ignore[attr-defined]
        elif self.clip:
            nn.utils.clip_grads_with_norm_(self.parameters, self.clip, norm)
        self.inner.step()
        return norm
