"""From the name in MODEL's place to a stored model, a base or a chat model."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..bases.chat_models import chat_model, required_chat_model
from ..config.params import defaults, validated
from ..config.schema import Chat
from ..models.ensemble import load_models
from ..models.stored import TrainedModel
from ..shipped import located
from ..support.errors import InputError
from .chat import ChatEngine

USUAL = "en", "de"


def load(
    names: Sequence[str],
    languages: tuple[str, str] | None,
    device: torch.device,
    precision: str | None,
    chat: Mapping[str, Any],
) -> TrainedModel | ChatEngine:
    """`chat` changes settings of params.yaml's section `chat`."""
    usual = {key: defaults()["chat"][key] for key in Chat.model_fields}
    settings, pair = validated(Chat, usual | dict(chat), "settings", "chat"), languages or USUAL
    for name in names:
        if settings.endpoint or (
            _is_foreign(located(Path(name))) and chat_model(name, settings.revision)
        ):
            if len(names) > 1:
                raise InputError(f"{name} is a chat model, and cannot be part of an ensemble")
            return chat_engine(name, pair, settings, device, precision)
    model = load_models(list(map(Path, names)), partial(_stored_or_base, languages=pair))
    if idle := sorted(chat.keys() - {"cache"}):
        raise InputError(f"{names[0]} is no chat model, and so takes no {idle[0]}")
    if languages and tuple(languages) != model.run.languages:
        own, asked = map(" to ".join, (model.run.languages, languages))
        raise InputError(f"{names[0]} translates {own}, not {asked}")
    return model


def chat_engine(
    name: str,
    languages: tuple[str, str],
    settings: Chat,
    device: torch.device,
    precision: str | None,
) -> ChatEngine:
    source, target = languages
    if source == target:
        raise InputError("the source and the target are the same language")
    if settings.endpoint:
        from .remote import RemoteEngine

        return RemoteEngine(name, (source, target), settings)
    found = required_chat_model(name, settings.revision)
    from .local import LocalEngine

    return LocalEngine(found, (source, target), settings, device, precision)


def _is_foreign(path: Path) -> bool:
    """A folder that transformers wrote, or OWNER/NAME where there is no such owner."""
    written = (path / "config.json").is_file() and not (path / "model.json").exists()
    return written or (len(path.parts) == 2 and not Path(path.parts[0]).exists())


def _stored_or_base(path: Path, languages: tuple[str, str]) -> TrainedModel:
    if not _is_foreign(path := located(path)):
        return TrainedModel.load(path)
    from ..planning.untrained import untrained

    return untrained(str(path), languages)
