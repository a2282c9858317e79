"""Reading and checking params.yaml."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from ..support.errors import InputError
from ..support.files import decode
from .schema import Params


def parse_yaml(text: str, name: object, comments: bool = False) -> Any:
    try:
        return YAML(typ="rt" if comments else "safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{name}{where}: {getattr(error, 'problem', error)}") from None


def check(values: Any, name: object) -> Params:
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(f"{name}: {_explain(e)}" for e in error.errors())) from None


def load_params(path: Path = Path("params.yaml")) -> Params:
    return check(parse_yaml(decode(path.read_bytes(), path), path), path)


def _explain(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "missing":
        return f"{key} is missing; presets/defaults.yaml has its default"
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input ', '')}, not {error['input']!r}"
    return f"{key}: {problem}" if key else problem
