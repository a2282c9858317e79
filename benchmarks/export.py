"""Our Transformer's weights in the peers' formats, so that every side decodes the same model."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pipeline import fairseq
from pipeline.models.backbones.transformer import sinusoids
from pipeline.models.stored import TrainedModel
from pipeline.support.files import write_lines
from pipeline.text.vocabulary import EOS, PAD, SPECIALS, UNK

POSITIONS = 1024
REPLACE_WEIGHTS = """
import sys, numpy, torch
checkpoint = torch.load(sys.argv[1], weights_only=False)
for name, value in numpy.load(sys.argv[2]).items():
    checkpoint["model"][name].copy_(torch.from_numpy(value))
torch.save(checkpoint, sys.argv[1])
"""


def _parts(model: TrainedModel) -> tuple[dict[str, np.ndarray], np.ndarray]:
    weights = {
        name: value.cpu().numpy().copy()
        for name, value in model.system.backbone.state_dict().items()
    }
    return weights, sinusoids(POSITIONS, model.run.model.width, torch.device("cpu")).numpy()


def to_fairseq(model: TrainedModel, sources: list[str], folder: Path) -> list[object]:
    """fairseq-generate's arguments for translating `sources`."""
    write_lines(
        folder / "dict.txt", (f"{token} 1" for token in model.vocabulary.tokens[len(SPECIALS) :])
    )
    for side in ("x", "y"):
        write_lines(folder / f"text.{side}", sources)
    text, data = folder / "text", folder / "data"
    splits = fairseq.flags(
        trainpref=text, validpref=text, testpref=text, srcdict=folder / "dict.txt", destdir=data
    )
    fairseq.call(
        "preprocess",
        *splits,
        *fairseq.flags(source_lang="x", target_lang="y", joined_dictionary=True),
    )
    once = fairseq.flags(
        encoder_learned_pos=True, decoder_learned_pos=True, disable_validation=True, save_dir=folder
    )
    fairseq.call(
        "train", data, *fairseq.model_flags(model.run), *fairseq.training_flags(model.run, 1), *once
    )

    ours, positions = _parts(model)
    # fairseq's first four tokens are <s>, <pad>, </s> and <unk>, and its positions start at 2.
    embedding = ours["embedding.weight"][
        [PAD, PAD, EOS, UNK, *range(len(SPECIALS), len(model.vocabulary.tokens))]
    ]
    theirs = {"decoder.output_projection.weight": embedding}
    for side in ("encoder", "decoder"):
        theirs[f"{side}.embed_tokens.weight"] = embedding
        theirs[f"{side}.embed_positions.weight"] = np.pad(positions, ((2, 0), (0, 0)))
    layer_names = {
        "attention.norm": ["self_attn_layer_norm"],
        "attention.project": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "attention.output": ["self_attn.out_proj"],
        "cross_attention.norm": ["encoder_attn_layer_norm"],
        "cross_attention.project": ["encoder_attn.q_proj"],
        "memory": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
        "cross_attention.output": ["encoder_attn.out_proj"],
        "feedforward.norm": ["final_layer_norm"],
        "feedforward.mlp.inner": ["fc1"],
        "feedforward.mlp.outer": ["fc2"],
    }
    for name, value in ours.items():
        side, *path, kind = name.split(".")
        if side.endswith("_norm"):
            theirs[f"{side.removesuffix('_norm')}.layer_norm.{kind}"] = value
        elif path:
            names = layer_names[".".join(path[1:])]
            for new, part in zip(names, np.split(value, len(names)), strict=True):
                theirs[f"{side}.layers.{path[0]}.{new}.{kind}"] = part
    np.savez(folder / "weights.npz", allow_pickle=False, **theirs)
    checkpoint, python = folder / "checkpoint_last.pt", fairseq.program("train").with_name("python")
    subprocess.run(
        [python, "-c", REPLACE_WEIGHTS, checkpoint, folder / "weights.npz"],
        check=True,
        capture_output=True,
    )
    return [data, "--path", checkpoint]


def to_ctranslate2(model: TrainedModel, folder: Path) -> None:
    """An int8 model."""
    from ctranslate2.specs import TransformerSpec

    config, (ours, positions) = model.run.model, _parts(model)
    spec = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers), config.heads, pre_norm=True
    )

    def fill(name: str, part: Any) -> None:
        for kind, theirs in zip(
            ("weight", "bias"),
            ("gamma", "beta") if "norm" in name else ("weight", "bias"),
            strict=True,
        ):
            setattr(part, theirs, ours[f"{name}.{kind}"])

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = positions
        fill(f"{side}_norm", stack.layer_norm)
        for i, layer in enumerate(stack.layer):
            parts = {
                "attention.norm": layer.self_attention.layer_norm,
                "attention.project": layer.self_attention.linear[0],
                "attention.output": layer.self_attention.linear[1],
                "feedforward.norm": layer.ffn.layer_norm,
                "feedforward.mlp.inner": layer.ffn.linear_0,
                "feedforward.mlp.outer": layer.ffn.linear_1,
            }
            if side == "decoder":
                names = (
                    "cross_attention.norm",
                    "cross_attention.project",
                    "memory",
                    "cross_attention.output",
                )
                parts |= zip(
                    names, (layer.attention.layer_norm, *layer.attention.linear), strict=True
                )
            for name, part in parts.items():
                fill(f"{side}.{i}.{name}", part)
    for part in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        part.weight = ours["embedding.weight"]
    spec.register_source_vocabulary(list(model.vocabulary.tokens))
    spec.register_target_vocabulary(list(model.vocabulary.tokens))
    spec.config.add_source_eos, spec.config.decoder_start_token = True, SPECIALS[EOS]
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir()
    spec.save(str(folder))
