"""Tells a chat model from a base, and pins it, without transformers and without its weights."""

from pathlib import Path
from typing import NamedTuple

from ..support.cache import remembered, versions
from ..support.download import from_hub
from ..support.errors import InputError
from ..support.resume import digest
from .snapshot import FAMILIES, config_of

TEMPLATES = ("chat_template.jinja", "chat_template.json")
OLDER_PLACES = ("tokenizer_config.json", "processor_config.json")


class Pinned(NamedTuple):
    name: str  # on Hugging Face, or a folder
    revision: str  # the commit, or the checksum of the folder's files
    commit: str | None
    has_eyes: bool


def chat_model(name: str, revision: str = "") -> Pinned | None:
    """None if it has no chat template."""
    folder = Path(name)
    if not (local := folder.is_dir()):
        folder = from_hub("the model", name, revision or None, _is_told, "*.json", "*.jinja")
    if not _chats(folder):
        return None
    has_eyes = "vision_config" in config_of(folder)
    if not local:
        return Pinned(name, folder.name, folder.name, has_eyes)
    files = sorted(filter(Path.is_file, folder.iterdir()))
    checksum = remembered(("digest", versions(files)), lambda: digest(files))
    return Pinned(str(folder.resolve()), checksum, None, has_eyes)


def required_chat_model(name: str, revision: str) -> Pinned:
    if not (found := chat_model(name, revision)):
        raise InputError(f"{name} is no chat model: it has no chat template")
    return found


def _is_told(folder: Path) -> bool:
    config = config_of(folder)
    return bool(config) and (config.get("model_type") in FAMILIES or _chats(folder))


def _chats(folder: Path) -> bool:
    older = filter(Path.is_file, (folder / name for name in OLDER_PLACES))
    return config_of(folder).get("model_type") not in FAMILIES and (
        any((folder / name).is_file() for name in TEMPLATES)
        or any(b'"chat_template"' in path.read_bytes() for path in older)
    )
