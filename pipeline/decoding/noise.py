"""Draws z without torch's global generator, which all threads share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode


class OwnNoise(TorchFunctionMode):
    """Within it, and in this thread only, `randn_like` gives each sentence noise of its own.

    That depends on the seed and the sentence's line alone, and so not on how lines are batched.
    """

    def __init__(self, seed: int, lines: Iterable[int]) -> None:
        super().__init__()
        self.generators = [np.random.default_rng([seed % 2**64, line]) for line in lines]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.randn_like:
            return func(*args, **(kwargs or {}))
        like = args[0]
        rows = [generator.standard_normal(like[0].numel()) for generator in self.generators]
        return torch.from_numpy(np.stack(rows)).view(like.shape).to(like)
