"""Reading and checking params.yaml."""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from ..support.errors import InputError
from ..support.files import decode
from .schema import Params
from .types import Section

PACKAGE = Path(__file__).parents[1]
# A wheel carries these under template/ (see pyproject.toml); a checkout has them beside the package.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
T = TypeVar("T", bound=Section)


def parse_yaml(text: str, name: object, comments: bool = False) -> Any:
    try:
        return YAML(typ="rt" if comments else "safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{name}{where}: {getattr(error, 'problem', error)}") from None
    except RecursionError:
        raise InputError(f"{name}: nested too deeply") from None


def validated(kind: type[T], values: Any, name: object, section: str = "") -> T:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = (f"{name}: {_explain(e, section)}" for e in error.errors())
        raise InputError("\n".join(problems)) from None


def check(values: Any, name: object) -> Params:
    """What `values` leave out takes its default."""
    return validated(Params, _completed(values, defaults()), name)


@cache
def defaults() -> dict[str, Any]:
    path = TEMPLATE / "presets" / "defaults.yaml"
    return parse_yaml(decode(path.read_bytes(), path), path)


def _completed(values: Any, usual: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(usual, dict)):
        return values
    return usual | {key: _completed(value, usual.get(key)) for key, value in values.items()}


def load_params(path: Path = Path("params.yaml")) -> Params:
    return check(parse_yaml(decode(path.read_bytes(), path), path), path)


def _explain(error: Any, section: str) -> str:
    key = ".".join(part for part in (section, *error["loc"]) if part and isinstance(part, str))
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg'].replace('Input ', '')}, not {error['input']!r}"
    return f"{key}: {problem}" if key else problem
