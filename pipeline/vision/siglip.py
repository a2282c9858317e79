"""SigLIP's two towers and its tokeniser, straight from the files that transformers wrote."""

import string
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from ..ops.attention import attention_step, self_attention
from ..ops.int8 import Int8Weight, kept_int8
from ..ops.layout import Layout
from ..ops.linear import linear
from ..support.cache import code, versions
from ..support.files import read_json

DEFAULTS = {  # transformers' own, for what a config.json leaves out
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "image_size": 224,
}
ACTIVATIONS = {"gelu_pytorch_tanh": "tanh", "gelu": "none"}
PRODUCTS = {  # of a layer, each with the matrices that it joins
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.out_proj",),
    "fc1": ("mlp.fc1",),
    "fc2": ("mlp.fc2",),
}


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors"))


def mapped(folder: Path) -> dict[str, Tensor]:
    """Only what is used is read."""
    files = map(safetensors.torch.load_file, weight_files(folder))
    return {name: value for each in files for name, value in each.items()}


class Tower:
    """Layers with a norm before each half, over rows [sequences * positions, D]."""

    side: str

    def __init__(self, folder: Path, device: torch.device, int8: bool) -> None:
        self.config = DEFAULTS | read_json(folder / "config.json").get(f"{self.side}_config", {})
        self.heads, self.depth = (
            self.config[f"num_{n}"] for n in ("attention_heads", "hidden_layers")
        )
        self.device, self.gelu = device, ACTIVATIONS[self.config["hidden_act"]]
        self.stored = {
            name.removeprefix(f"{self.side}_model."): value
            for name, value in mapped(folder).items()
        }
        self.ready: dict[str, Tensor] = {}
        self.places = self.tensor("embeddings.position_embedding.weight")
        names = [(i, part) for i in range(self.depth) for part in PRODUCTS]
        self.biases = {name: self._joined(*name, "bias") for name in names}
        matrices: Any = (self._joined(*name, "weight") for name in names)
        if int8:
            key = versions(weight_files(folder)), self.side, self.depth, code(__file__)
            matrices = kept_int8(key, partial(map, Int8Weight.of, matrices))
        self.matrices = dict(zip(names, matrices, strict=True))

    def tensor(self, name: str) -> Tensor:
        if name not in self.ready:
            self.ready[name] = self.stored[name].to(self.device, torch.float32, copy=True)
        return self.ready[name]

    def norm(self, name: str, x: Tensor) -> Tensor:
        gain, shift = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return F.layer_norm(x, gain.shape, gain, shift, self.config["layer_norm_eps"])

    def affine(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self.tensor(f"{name}.weight").flatten(1), self.tensor(f"{name}.bias"))

    def layer(
        self, i: int, x: Tensor, attend: Callable[[Tensor], Tensor], rows: Any = ...
    ) -> Tensor:
        """`attend` may answer for some `rows` only, and then the layer does. It may overwrite x."""
        name = f"encoder.layers.{i}.layer_norm"
        mixed = attend(self._product(i, "qkv", self.norm(f"{name}1", x)))
        x = self._product(i, "out", mixed, onto=x[rows])
        return self._product(i, "fc2", self._product(i, "fc1", self.norm(f"{name}2", x)), onto=x)

    def attention(self, count: int, length: int) -> Callable[..., Tensor]:
        layout = Layout(torch.full([count], length, device=self.device), length)
        return partial(self_attention, layout=layout, heads=self.heads, causal=False)

    def pooled(self, q: Tensor, kv: Tensor) -> Tensor:
        """One query [B, D] for each sequence of kv [B * positions, 2D]."""
        index = torch.arange(len(kv), device=self.device).view(len(q), -1)
        lengths = torch.full_like(index[:, 0], index.shape[1])
        return attention_step(q, kv, index, lengths, self.heads)

    def _product(self, i: int, part: str, x: Tensor, onto: Tensor | None = None) -> Tensor:
        weight, bias, gelu = self.matrices[i, part], self.biases[i, part], part == "fc1"
        if isinstance(weight, Int8Weight) and (self.gelu == "tanh" or not gelu):
            return weight(x, bias, onto, "gelu_tanh" * gelu, overwrite=True)
        y = linear(x, weight, bias)
        return F.gelu(y, approximate=self.gelu) if gelu else y if onto is None else onto + y

    def _joined(self, i: int, part: str, kind: str) -> Tensor:
        parts = [self.stored[f"encoder.layers.{i}.{name}.{kind}"] for name in PRODUCTS[part]]
        return torch.cat(parts).to(self.device, torch.float32)


class VisionTower(Tower):
    side = "vision"

    def __call__(self, pixels: Tensor) -> Tensor:
        """Normalised [B, H, W, 3] -> [B, D]"""
        count, size = len(pixels), self.stored["embeddings.patch_embedding.weight"].shape[-1]
        patches = pixels.unfold(1, size, size).unfold(2, size, size).flatten(3).flatten(1, 2)
        x = (self.affine("embeddings.patch_embedding", patches) + self.places).flatten(0, 1)
        attend = self.attention(count, len(self.places))
        for i in range(self.depth):
            x = self.layer(i, x, attend)
        x, width = self.norm("post_layernorm", x), x.shape[1]
        weight, bias = (
            self.tensor(f"head.attention.in_proj_{kind}") for kind in ("weight", "bias")
        )
        q = linear(self.tensor("head.probe")[0], weight[:width], bias[:width]).repeat(count, 1)
        x = self.pooled(q, linear(x, weight[width:], bias[width:]))
        x = self.affine("head.attention.out_proj", x)
        inner = self.affine("head.mlp.fc1", self.norm("head.layernorm", x))
        return x + self.affine("head.mlp.fc2", F.gelu(inner, approximate=self.gelu))


class TextTower(Tower):
    """SigLIP pads every text to one length, reads the padding, and answers from its last position."""

    side = "text"

    def __call__(self, ids: Tensor) -> Tensor:
        """[B, positions] -> [B, D]"""
        words, (count, length) = self.stored["embeddings.token_embedding.weight"], ids.shape
        x = (F.embedding(ids, words).to(self.device, torch.float32) + self.places).flatten(0, 1)
        attend, last = self.attention(count, length), slice(length - 1, None, length)
        width = x.shape[1]
        for i in range(self.depth - 1):
            x = self.layer(i, x, attend)

        def from_last(qkv: Tensor) -> Tensor:
            return self.pooled(qkv[last, :width], qkv[:, width:])

        x = self.layer(self.depth - 1, x, from_last, last)
        return self.affine("head", self.norm("final_layer_norm", x))


class Speller:
    """Text -> ids, without the end. SentencePiece's file loads ten times as fast as tokenizer.json."""

    def __init__(self, folder: Path) -> None:
        config = read_json(folder / "tokenizer_config.json")
        self.bare = config.get("tokenizer_class") == "SiglipTokenizer"  # the first SigLIP's
        self.encode: Callable[[str], list[int]]
        number: Callable[[str], Any]
        if model := next(folder.glob("*.model"), None):
            from sentencepiece import SentencePieceProcessor

            pieces = SentencePieceProcessor(model_file=str(model))
            self.encode, number = pieces.encode, pieces.piece_to_id
        else:
            from tokenizers import Tokenizer

            rules = Tokenizer.from_file(str(folder / "tokenizer.json"))
            rules.encode_special_tokens = True  # text that spells one stays text
            rules.no_padding()
            self.encode = lambda text: rules.encode(text, add_special_tokens=False).ids
            number = rules.token_to_id
        signs = (config[f"{name}_token"] for name in ("eos", "pad"))
        self.end, self.padding = (number(s if isinstance(s, str) else s["content"]) for s in signs)

    def __call__(self, text: str) -> list[int]:
        """SigLIP was trained on lower case, and the first one without punctuation."""
        if self.bare:
            text = " ".join(text.translate(str.maketrans("", "", string.punctuation)).split())
        return self.encode(text.lower())
