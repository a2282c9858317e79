"""Loads a base's weights, adds the adapters, and runs both as fast products."""

from typing import Any

import peft
import torch
import transformers
from peft.tuners.lora import LoraLayer
from safetensors import SafetensorError
from torch import Tensor, nn

from ..config.schema import Model
from ..ops import native
from ..ops.linear import Int16Weight, linear
from ..ops.precision import in_int16
from ..support.errors import InputError
from .base_tokenizer import order_of
from .snapshot import folder_of

ALPHA = 32  # LoRA's: with it fixed, one learning rate suits every rank


def load_network(config: Model) -> Any:
    """transformers' model, with its words in our order. What is frozen is never stored."""
    folder = folder_of(config)
    transformers.logging.disable_progress_bar()
    try:
        network, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"the base {config.base} is damaged: {error}") from None
    finally:
        transformers.logging.enable_progress_bar()
    if missing := sorted(loading["missing_keys"]):
        raise InputError(f"the base {config.base} lacks the weights {missing[0]}")
    order = torch.tensor(order_of(folder))
    for table in {network.base_model.shared.weight, network.lm_head.weight}:
        table.data = table.data[order]
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = network.final_logits_bias[:, order]
    if config.rank:
        layers = [n for n, m in network.named_modules() if isinstance(m, nn.Linear)]
        layers.remove("lm_head")
        adapters = peft.LoraConfig(r=config.rank, lora_alpha=ALPHA, target_modules=layers)
        peft.inject_adapter_in_model(adapters, network)
    for stack in (network.get_encoder(), network.get_decoder()):
        del stack.embed_tokens  # other names for the same table
    for module in network.modules():
        _set_aside_frozen(module)
    return network.train()


def _set_aside_frozen(module: nn.Module) -> None:
    """As buffers outside the state, they reach no optimiser, checkpoint or model folder."""
    own = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
    for name, value in own:
        if not value.requires_grad:
            delattr(module, name)
            module.register_buffer(name, value.data, persistent=False)


class Projection:
    """Layers that read the same input, as one product. The first one's output is times `gain`.

    Training multiplies by the frozen matrix, laid out once, and adds the adapters' term. Decoding
    merges the two, with the adapters scaled by `strength`.
    """

    def __init__(self, *layers: Any, gain: float = 1.0) -> None:
        self.layers, self.gains = layers, [gain] + [1.0] * (len(layers) - 1)
        self.adapted = isinstance(layers[0], LoraLayer)
        self.strength, self.untuned = 1.0, False
        self.frozen: dict[bool, Any] = {}  # by whether it is in int16
        self.merged: dict[bool, Any] = {}

    def __call__(self, x: Tensor, relu: bool = False) -> Tensor:
        int16, bias = in_int16.get(), self._joined("bias")
        if not (torch.is_grad_enabled() or self.layers[0].training or self.untuned):
            if int16 not in self.merged:
                self.merged[int16] = Int16Weight(self._merge()) if int16 else self._merge()
            weight = self.merged[int16]
            return weight(x, bias, relu=relu) if int16 else linear(x, weight, bias, relu)
        if not self.adapted:
            return linear(x, self._weight(), bias, relu)
        if int16 not in self.frozen:
            weight = self._weight()
            self.frozen[int16] = (Int16Weight(weight), Int16Weight(weight.T)) if int16 else weight
        strength = 1.0 if self.layers[0].training else self.strength
        down, up = self._adapters(0.0 if self.untuned else strength)
        if int16:
            return _Int16Adapted.apply(x, down, up, bias, *self.frozen[True], relu)
        y = linear(x, self.frozen[False], bias) + x @ down.T @ up
        return y.relu() if relu else y

    def _weight(self) -> Tensor:
        weight = self._joined("weight")
        assert weight is not None
        return weight

    def _joined(self, name: str) -> Tensor | None:
        parts = [getattr(layer, name) for layer in self.layers]
        if parts[0] is None or self.gains == [1.0]:
            return parts[0]
        return torch.cat([part * gain for part, gain in zip(parts, self.gains, strict=True)])

    def _adapters(self, strength: float) -> tuple[Tensor, Tensor]:
        """[ranks, inputs] and [ranks, outputs]"""
        ups = [
            layer.lora_B.default.weight.T * (layer.scaling["default"] * gain * strength)
            for layer, gain in zip(self.layers, self.gains, strict=True)
        ]
        downs = [layer.lora_A.default.weight for layer in self.layers]
        return torch.cat(downs), torch.block_diag(*ups)

    def _merge(self) -> Tensor:
        if not self.adapted:
            return self._weight()
        down, up = self._adapters(self.strength)
        with torch.autocast(up.device.type, enabled=False):
            return torch.addmm(self._weight(), up.T, down)


class _Int16Adapted(torch.autograd.Function):
    """x (W^T + down^T up) + bias, with no gradient for W or the bias.

    Every thin matrix has its ranks as rows, which makes MKL's products with it three times as fast.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        down: Tensor,
        up: Tensor,
        bias: Tensor | None,
        weight: Int16Weight,
        transposed: Int16Weight,
        relu: bool,
    ) -> Tensor:
        low = down @ x.T
        y = weight(x, bias, base=low.T @ up, relu=relu)
        ctx.transposed = transposed
        ctx.save_for_backward(x, down, up, low, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        native.refuse_second_derivatives()
        x, down, up, low, y = ctx.saved_tensors
        if y is not None:
            dy = torch.ops.aten.threshold_backward(dy, y, 0)
        dlow = up @ dy.T
        dx = ctx.transposed(dy, base=dlow.T @ down) if ctx.needs_input_grad[0] else None
        return dx, dlow @ x, low @ dy, None, None, None, None
