"""Builds params.yaml from the defaults, named overlays and single overrides."""

import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from ..config.params import check, parse_yaml
from ..config.schema import NAME_OR_PATH, PATH_KEYS, Params
from ..support.errors import InputError, suggestion
from ..support.files import decode, flatten, parse_json, write_bytes, write_text
from .runs import own_settings

SIGNATURE = "# vmmt preset "


def compose(
    workspace: Path, arguments: Sequence[str], presets: Path | None = None, complete: bool = True
) -> str:
    """The text of params.yaml for arguments that are preset names or KEY=VALUE.

    To `complete` it, systems' own files are asked for their settings, which loads torch.
    """
    folder = presets or workspace / "presets"
    if not (folder / "defaults.yaml").exists():
        raise InputError(
            f"{workspace} has no presets/; run this in a checkout or after `vmmt init`"
        )
    values = _read(folder / "defaults.yaml")
    for name in (argument for argument in arguments if "=" not in argument):
        _apply(values, folder, name)
    for key, value in (argument.split("=", 1) for argument in arguments if "=" in argument):
        is_text = key in PATH_KEYS and (value[:1] != "[" or (workspace / value).exists())
        overlay: Any = value if is_text else parse_yaml(value, key)
        for part in reversed(key.split(".")):
            overlay = {part: overlay}
        _merge(values, overlay)
    params = check(parse_yaml(_dump(values), "settings"), "settings")
    for system in dict.fromkeys([*params.systems, *(params.model_extra or ())] * complete):
        if own := own_settings(params, system):  # `-S` can change only the keys that are there
            _merge(values, {system: own})
            with suppress(AttributeError):  # a section from the defaults is written as {}
                values[system].fa.set_block_style()
    for key in PATH_KEYS:
        section, name = key.split(".")
        if isinstance(path := values[section][name], list):
            path[:] = [_portable(each, workspace) for each in path]
        elif key not in NAME_OR_PATH or (workspace / Path(path).expanduser()).exists():
            values[section][name] = _portable(path, workspace)
    for name, row in params.chat.systems.items():
        if not row.endpoint and (workspace / Path(row.model).expanduser()).exists():
            rows, folder_name = values["chat"]["systems"], _portable(row.model, workspace)
            _merge(
                rows, {name: folder_name if isinstance(rows[name], str) else {"model": folder_name}}
            )
    return _dump(values)


def settings(presets: Path, *arguments: str) -> Params:
    """What `vmmt preset` would write here with these presets, without writing it."""
    return check(parse_yaml(compose(Path.cwd(), arguments, presets), "settings"), "settings")


def write_params(workspace: Path, arguments: Sequence[str]) -> list[str]:
    """Returns what to tell the user. A file that was edited since it was written is kept."""
    path, text, notes = workspace / "params.yaml", _signed(workspace, arguments), []
    if path.exists() and (old := path.read_bytes()) != (unedited := _unedited(path)).encode():
        copies = (workspace / f"params.before-{number}.yaml" for number in count(1))
        copy = next(name for name in copies if not name.exists())
        write_bytes(copy, old)
        notes = [f"params.yaml had been edited; it is kept as {copy.name}"]
        with suppress(InputError):  # a file that is not YAML has no values to name
            was, before, now = (_flat(t, copy) for t in (decode(old, copy), unedited, text))
            notes += [
                f"  dropped {key}={value}" + (f", now {now[key]}" if key in now else "")
                for key, value in was.items()
                if value not in (before.get(key), now.get(key))
            ]
    write_text(path, text)
    return [*notes, "wrote params.yaml"]


def first_params(workspace: Path) -> str:
    """What `write_params` would give for the defaults as shipped, which lack no setting."""
    return _signed(workspace, [], complete=False)


def _signed(workspace: Path, arguments: Sequence[str], complete: bool = True) -> str:
    return f"{SIGNATURE}{json.dumps(list(arguments))}\n{compose(workspace, arguments, complete=complete)}"


def _unedited(path: Path) -> str:
    """What the arguments in the file's first line give, or else the defaults."""
    with suppress(InputError):
        first = decode(path.read_bytes(), path).partition("\n")[0]
        if first.startswith(SIGNATURE):
            return _signed(path.parent, parse_json(first.removeprefix(SIGNATURE), path))
    return compose(path.parent, [])


def _flat(text: str, name: Path) -> dict[str, Any]:
    values = parse_yaml(text, name)
    return flatten(values) if isinstance(values, Mapping) else {}


def _apply(values: Any, folder: Path, name: str) -> None:
    """A preset may name another under `extends`, which is applied first."""
    available = sorted(path.stem for path in folder.glob("*.yaml"))
    if name not in available:
        raise InputError(f"unknown preset {name!r}; {suggestion(name, available)}")
    overlay = _read(folder / f"{name}.yaml")
    if "extends" in overlay:
        _apply(values, folder, overlay.pop("extends"))
    _merge(values, overlay)


def _read(path: Path) -> Any:
    return parse_yaml(decode(path.read_bytes(), path), path, comments=True) or {}


def _merge(values: Any, overlay: Mapping[str, Any]) -> None:
    for key, value in overlay.items():
        if isinstance(value, Mapping) and isinstance(values.get(key), Mapping):
            _merge(values[key], value)
        elif isinstance(value, list):
            values[key] = CommentedSeq(value)
            values[key].fa.set_flow_style()
        else:
            values[key] = value


def _portable(path: str, workspace: Path) -> str:
    """A path that leaves the workspace is made absolute, since `dvc exp run --temp` runs elsewhere."""
    full, root = (workspace / Path(path).expanduser()).resolve(), workspace.resolve()
    return (full.relative_to(root) if full.is_relative_to(root) else full).as_posix()


def _dump(values: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(values, text)
    return text.getvalue()
