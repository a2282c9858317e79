"""Loads a base's weights, and decides which of them are trained."""

from typing import Any

import peft
import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from ..config.schema import Model
from ..support.errors import InputError
from .files import folder_of
from .tokenizer import order_of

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
