"""What the first stage checks besides the settings' types, so that no run fails hours later."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from . import fairseq
from .config.params import parse_yaml
from .config.presets import PATH_KEYS
from .config.runs import plan
from .config.schema import Params
from .corpora import preflight as corpora
from .evaluation import preflight as evaluation
from .support.errors import InputError, suggestion
from .support.files import decode, flatten
from .text.masks import NAMES


def preflight(params: Params, outputs: Iterable[Path] = ()) -> None:
    """`outputs` are the folders that the graph overwrites."""
    corpus, runs = params.corpus, [run for run in plan(params).values() if run]
    _check_start(params, outputs)
    if corpus.mask not in NAMES and not Path(corpus.mask).is_file():
        raise InputError(
            f"corpus.mask: {corpus.mask} is no file of words; {suggestion(corpus.mask, NAMES)}"
        )
    if corpus.mask in NAMES[1:] and corpus.source != "en":
        raise InputError(
            f"corpus.mask: the {corpus.mask} are English; name a file of words instead"
        )
    corpora.check(params)
    attending = [run.system for run in runs if run.images and run.images.patches]
    if attending and not params.features.grid:
        raise InputError(f"{attending[0]} attends to patches: set features.grid to 7, or so")
    evaluation.check(params)
    if params.backtranslates and params.backtranslate.engine == "fairseq":
        fairseq.program("train")


def _check_start(params: Params, outputs: Iterable[Path]) -> None:
    start = Path(params.finetune.start)
    if params.continues and any(start.resolve().is_relative_to(f.resolve()) for f in outputs):
        raise InputError(
            f"finetune.start: the graph would overwrite {start}; copy it elsewhere first"
        )


def require_tracked(params_file: Path, origin: Path) -> None:
    """A temporary or queued experiment has only the files of `origin` that git or DVC tracks."""
    if origin.resolve() == Path.cwd().resolve():
        return
    values = flatten(parse_yaml(decode(params_file.read_bytes(), params_file), params_file) or {})
    named = {".".join(key): values.get(".".join(key)) for key in PATH_KEYS}
    systems = values.get("systems")
    for name in systems if isinstance(systems, list) else ():
        named[f"the system {name}"] = f"pipeline/models/systems/{name}.py"
    for key, value in named.items():
        if not isinstance(value, str) or Path(value).is_absolute():
            continue
        there = origin / value
        files = (p for p in (there, *sorted(there.rglob("*"))) if p.is_file())
        wanted = (Path(value, p.relative_to(there)) for p in files if not p.name.startswith("."))
        if lacking := next((path for path in wanted if not path.exists()), None):
            inside = there.resolve().is_relative_to(origin.resolve())
            cure = (
                f"run `git add --force {shlex.quote(value)}`"
                if inside
                else f"set it to {there.resolve()}"
            )
            raise InputError(
                f"{key}: {lacking} is not tracked, so this experiment lacks it; {cure}"
            )
