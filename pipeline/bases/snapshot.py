"""Finds a base on disk or downloads it, and makes sure that it is the one meant."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from ..config.schema import Model
from ..support.cache import remembered, versions
from ..support.download import from_hub
from ..support.errors import InputError
from ..support.files import read_json

FAMILIES = {"t5": "T5", "marian": "Marian", "m2m_100": "NLLB", "mbart": "mBART"}
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind that a base has is used
PIECES = ("tokenizer.json", "*.model", "*.spm")
DEFAULTS = {  # transformers' own, for what a config.json may leave out
    "t5": {
        "relative_attention_num_buckets": 32,
        "relative_attention_max_distance": 128,
        "layer_norm_epsilon": 1e-6,
        "feed_forward_proj": "relu",
    },
    "marian": {"activation_function": "gelu", "scale_embedding": False},
    "m2m_100": {"activation_function": "relu", "scale_embedding": True},
    "mbart": {"activation_function": "gelu", "scale_embedding": False},
}
SHARD = re.compile(r"(.+)-\d+-of-(\d+)(\.\w+)")


def pinned(model: Model) -> Model:
    """The settings with all that identifies the base, and its width."""
    folder, local = folder_of(model), Path(model.base).is_dir()
    return model.model_copy(
        update={
            "base": str(folder.resolve()) if local else model.base,
            "revision": "" if local else folder.name,
            "checksum": checksum_of(folder),
            "width": config_of(folder)["d_model"],
        }
    )


def described(model: Model) -> Path:
    """The base's folder, with its settings and its tokeniser, but perhaps not yet its weights."""
    name = model.base
    folder = Path(name) if Path(name).is_dir() else _described(name, model.revision)
    _require_supported(name, folder)
    if not _has_pieces(folder):
        raise InputError(f"the base {name} lacks its tokeniser")
    return folder


def folder_of(model: Model) -> Path:
    """Weights come last, once they are known to be of use. A download that was cut off goes on."""
    name, folder = model.base, described(model)
    for kind in () if Path(name).is_dir() else WEIGHTS:
        if _lacking(folder):
            _fetch(name, folder.name, kind)  # the same commit
    if lacking := _lacking(folder):
        raise InputError(f"the base {name} lacks {lacking}")
    if model.checksum not in ("", found := checksum_of(folder)):
        raise InputError(
            f"{name} is not the base that is needed: the checksum of its weights is {found}, "
            f"not {model.checksum}"
        )
    return folder


def config_of(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    config = config if isinstance(config, dict) else {}
    return DEFAULTS.get(str(config.get("model_type")), {}) | config


def _require_supported(name: str, folder: Path) -> None:
    config = config_of(folder)
    if (kind := config.get("model_type")) not in FAMILIES:
        what = f"is of the type {kind}" if kind else "has no config.json with a model_type"
        raise InputError(f"the base {name} {what}; vmmt takes {', '.join(FAMILIES.values())}")
    if not config.get("share_encoder_decoder_embeddings", True):
        raise InputError(f"the base {name} has a vocabulary for each language; vmmt needs one")


@cache
def _described(name: str, revision: str) -> Path:
    return _fetch(name, revision or None, "*.json", *PIECES)


def _fetch(name: str, revision: str | None, *patterns: str) -> Path:
    def whole(folder: Path) -> bool:
        return _has_pieces(folder) and not _lacking(folder)

    return from_hub("the base", name, revision, whole, *patterns)


def _has_pieces(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in PIECES)


def _lacking(folder: Path) -> str:
    """What of its weights the folder has not, if anything."""
    names = [path.name for path in weight_files(folder)]
    if not names:
        return "its weights"
    if not (shard := SHARD.fullmatch(names[-1])):  # a single file sorts after any shards
        return ""
    stem, count, suffix = shard.groups()
    needed = [f"{stem}-{n:0{len(count)}}-of-{count}{suffix}" for n in range(1, int(count) + 1)]
    needed.append(f"{stem}{suffix}.index.json")
    return next((name for name in needed if not (folder / name).exists()), "")


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(kind)) for kind in WEIGHTS)), [])


def checksum_of(folder: Path) -> str:
    """Of the weights, which are read again only if their files have changed."""

    def sha256() -> str:
        digest = hashlib.sha256()
        for path in weight_files(folder):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    return remembered(("sha256", versions(weight_files(folder))), sha256)
