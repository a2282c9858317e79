"""A base's weights, mapped from its files, under the names that transformers and peft give them.

Mapping reads nothing, so a matrix that decoding finds in the cache costs neither time nor memory.
"""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..config.schema import Model
from ..ops.residual import rms_norm
from ..support.errors import InputError
from .base_tokenizer import order_of
from .snapshot import checksum_of, config_of, folder_of, weight_files

ALPHA = 32  # LoRA's: with it fixed, one learning rate suits every rank
TABLES = ("shared", "encoder.embed_tokens", "decoder.embed_tokens")  # names for one table


class Layer(nn.Module):
    """An affine layer's weights, a norm's, or a table."""

    weight: Tensor
    bias: Tensor | None
    lora_A: Any
    lora_B: Any
    scaling = 0.0  # of its adapter, if it has one

    def adapt(self, rank: int) -> None:
        """It draws random numbers as peft does, so that a seed gives the same adapters."""
        outputs, inputs = self.weight.shape
        down, up = nn.Linear(inputs, rank, bias=False), nn.Linear(rank, outputs, bias=False)
        down.reset_parameters()
        nn.init.zeros_(up.weight)
        self.lora_A, self.lora_B = (nn.ModuleDict({"default": each}) for each in (down, up))
        self.scaling = ALPHA / rank


class Norm(Layer):
    """T5's has no bias, and leaves the mean in."""

    epsilon = 1e-5

    def forward(self, x: Tensor) -> Tensor:
        if self.bias is None:
            return rms_norm(x, self.weight, self.epsilon)
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.epsilon)


class Network(nn.Module):
    """It gains each layer as a stack asks for it.

    With adapters, the base's own weights are buffers outside the state, and so reach no optimiser,
    checkpoint or model folder.
    """

    order: Tensor  # the row of `words` and of `lm_head` for each of our ids
    final_logits_bias: Tensor | None

    def __init__(self, model: Model) -> None:
        super().__init__()
        folder = folder_of(model)
        self.name, self.rank, self.config = model.base, model.rank, config_of(folder)
        self.checksum, self.unused = checksum_of(folder), _read(model.base, folder)
        self.prefix = "" if self.config["model_type"] == "t5" else "model."
        shape = self.config["vocab_size"], self.config["d_model"]
        name = next((name for name in TABLES if f"{name}.weight" in self.unused), TABLES[0])
        words = self._take(f"{name}.weight", *shape)
        head = self._take("lm_head.weight", *shape) if "lm_head.weight" in self.unused else words
        order, bias = torch.tensor(order_of(folder)), None
        if self.config["model_type"] in ("marian", "mbart"):
            self.unused.setdefault("final_logits_bias", torch.zeros(1, shape[0]))
            bias = self._take("final_logits_bias", 1, shape[0])[0, order]
        if not self.rank:  # tables that are trained are stored in our order
            tied, words = torch.equal(words, head), nn.Parameter(words[order])
            head, order = words if tied else nn.Parameter(head[order]), torch.arange(shape[0])
        self.register_buffer("order", order, persistent=False)
        self.register_buffer("final_logits_bias", bias, persistent=False)
        self.tables = [self._add(Layer(), self.prefix + "shared", words)]
        self.unused["lm_head.weight"] = head

    @property
    def words(self) -> Tensor:
        return self.tables[0].weight

    @property
    def head(self) -> Tensor:
        return self.tables[1].weight

    def linear(self, name: str, outputs: int, inputs: int, bias: bool = True) -> Layer:
        shift = self._take(f"{name}.bias", outputs) if bias else None
        weight = self._take(f"{name}.weight", outputs, inputs)
        layer = self._add(Layer(), self.prefix + name, weight, shift)
        if self.rank:
            layer.adapt(self.rank)
        return layer

    def norm(self, name: str) -> Norm:
        width, norm = self.config["d_model"], Norm()
        norm.epsilon = norm.epsilon if self.prefix else self.config["layer_norm_epsilon"]
        bias = self._take(f"{name}.bias", width) if self.prefix else None
        return self._add(norm, self.prefix + name, self._take(f"{name}.weight", width), bias)

    def table(self, name: str, rows: int, width: int, otherwise: Tensor | None = None) -> Layer:
        if otherwise is not None:
            self.unused.setdefault(f"{name}.weight", otherwise)
        return self._add(Layer(), self.prefix + name, self._take(f"{name}.weight", rows, width))

    def finish(self) -> None:
        """Once the stacks are built."""
        self.tables.append(self._add(Layer(), "lm_head", self.unused["lm_head.weight"]))
        self.unused = {}

    def _take(self, name: str, *shape: int) -> Tensor:
        if name not in self.unused:
            raise InputError(f"the base {self.name} lacks the weights {name}")
        if (found := self.unused.pop(name)).shape != shape:
            raise InputError(
                f"the base {self.name} is damaged: {name} is {list(found.shape)}, "
                f"but by its config.json {list(shape)}"
            )
        return found.float()

    def _add(self, layer: Any, name: str, weight: Tensor, bias: Tensor | None = None) -> Any:
        for kind, value in (("weight", weight), ("bias", bias)):
            if self.rank or value is None:
                layer.register_buffer(kind, value, persistent=False)
            else:
                own = value if isinstance(value, nn.Parameter) else nn.Parameter(value.clone())
                layer.register_parameter(kind, own)
        parent: nn.Module = self
        *path, last = name.split(".")
        for part in path:
            if not hasattr(parent, part):
                parent.add_module(part, nn.Module())
            parent = getattr(parent, part)
        parent.add_module(last, layer)
        return layer


def _read(name: str, folder: Path) -> dict[str, Tensor]:
    found: dict[str, Tensor] = {}
    try:
        for path in weight_files(folder):
            if path.suffix == ".safetensors":
                found |= safetensors.torch.load_file(path)
            else:  # torch's older format, which is no archive, cannot be mapped
                found |= torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (
        OSError,
        RuntimeError,
        EOFError,
        pickle.UnpicklingError,
        safetensors.SafetensorError,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"the base {name} is damaged: {reason}") from None
    return {key.removeprefix("model."): value for key, value in found.items()}
