"""What was run: the code, the settings and the systems."""

import json
import subprocess
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from ..config.schema import Params
from ..evaluation.outputs import System
from ..support.files import flatten


def code() -> dict[str, str]:
    try:
        release = version("vmmt")
    except PackageNotFoundError:
        release = "not installed"
    commit = _git("rev-parse", "--short=12", "HEAD") or "none"
    parts = {"the code": ("pipeline", "stages"), "params.yaml": ("params.yaml",)}
    if changed := [name for name, paths in parts.items() if _git("status", "-s", "--", *paths)]:
        commit += f", with uncommitted changes to {' and '.join(changed)}"
    return {"vmmt": release, "the workspace's commit": commit}


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()


def settings(params: Params, defaults: dict[str, Any]) -> list[tuple[str, str, str | None]]:
    """Each key, its value, and its default if that is another."""
    usual = flatten(defaults)
    return [
        (key, _written(value), _written(usual[key]) if usual.get(key, value) != value else None)
        for key, value in flatten(params.model_dump()).items()
    ]


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def description(system: System, params: Params) -> str:
    if system.kind == "outside":
        folders = ", ".join(folder.name for folder in system.folders)
        return f"Translations from outside, in {params.evaluate.outside}: {folders}."
    if system.name not in (*params.systems, *params.describe.variants):
        return f"Every seed of {', '.join(params.ensemble)}, translating together."
    if system.kind == "describer":
        *source, target = (
            f"{'an' if m == 'lm' else 'a multimodal'} LM" for m in system.name.split("_")
        )
        return f"Describes the image with {target}" + (
            f", from the state of {source[0]} of the source." if source else "."
        )
    return system.figures[0]["system"]["description"]
