"""Brings all the singular values of a matrix near 1, by Newton-Schulz iteration."""

import torch
from torch import Tensor

from . import native
from .precision import in_int16

# Jordan et al. (2024). A step maps each singular value s to a s + b s^3 + c s^5.
A, B, C = 3.4445, -4.775, 2.0315
STEPS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """[N, rows, columns], with products in the current precision."""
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
