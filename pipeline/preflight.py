"""What the first stage checks besides the settings' types, so that no run fails hours later."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from . import fairseq
from .config.params import defaults, parse_yaml
from .config.schema import PATH_KEYS, Params, listed
from .config.types import NO_PATH
from .corpora import reader_of
from .corpora.additions import check_sources, extra_tests, without_extras
from .corpora.split import require_sides
from .evaluation.formulas import require_mecab
from .evaluation.metrics import scorer_for
from .evaluation.outputs import outside_systems
from .planning.runs import needing_images, plan
from .support.errors import InputError, suggestion
from .support.files import decode, flatten, read_lines
from .text.characters import require_short
from .text.masks import NAMES
from .text.moses import languages
from .vision.finding import photo_files
from .vision.ready_made import ready_made_files
from .vision.store import WHERE_TO_GET


def preflight(params: Params, outputs: Sequence[Path] = ()) -> None:
    """`outputs` are the folders that the graph overwrites."""
    corpus, runs = params.corpus, [run for run in plan(params).values() if run]
    _check_stored(params, outputs)
    if corpus.mask not in NAMES and not Path(corpus.mask).is_file():
        raise InputError(
            f"corpus.mask: {corpus.mask} is no file of words; {suggestion(corpus.mask, NAMES)}"
        )
    if corpus.mask in NAMES[1:] and corpus.source != "en":
        raise InputError(
            f"corpus.mask: the {corpus.mask} are English; name a file of words instead"
        )
    _check_corpus(params)
    attending = [run.system for run in runs if run.images and run.images.patches]
    if attending and not params.features.grid:
        raise InputError(f"{attending[0]} attends to patches: set features.grid to 7, or so")
    _check_scoring(params)
    if params.backtranslates and params.backtranslate.engine == "fairseq":
        fairseq.program("train")


def _check_stored(params: Params, outputs: Sequence[Path]) -> None:
    given = {"finetune.start": params.finetune.start, "decode.judge": params.decode.judge}
    for key, path in given.items():
        if any(Path(path).resolve().is_relative_to(folder.resolve()) for folder in outputs):
            raise InputError(f"{key}: the graph would overwrite {path}; copy it elsewhere first")
    if params.decode.judge != NO_PATH:
        from .models.stored import TrainedModel
        from .translator import require_judge

        judge = TrainedModel.load(Path(params.decode.judge))
        require_judge(judge, params.corpus.languages, "decode.judge")


def require_tracked(params_file: Path, origin: Path) -> None:
    """A temporary or queued experiment has only the files of `origin` that git or DVC tracks."""
    if origin.resolve() == Path.cwd().resolve():
        return
    values = flatten(parse_yaml(decode(params_file.read_bytes(), params_file), params_file) or {})
    named = [(key, path) for key in PATH_KEYS for path in listed(values.get(key))]
    for name in listed(values.get("systems")):
        named.append((f"the system {name}", f"pipeline/models/systems/{name}.py"))
    for key, value in named:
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


def _check_corpus(params: Params) -> None:
    corpus = params.corpus
    if not (corpus.name == "table" and Path(corpus.path).is_file()):
        _require_folder("corpus.path", corpus.path, corpus.name == "table")
    for folder in corpus.image_folders:
        _require_folder("corpus.images", str(folder))
    _require_folder("corpus.extra_tests", corpus.extra_tests)
    if corpus.mono != NO_PATH and not Path(corpus.mono).is_file():
        raise InputError(f"corpus.mono: {corpus.mono} is not a file")
    for key, language in zip(("corpus.source", "corpus.target"), corpus.languages, strict=True):
        if corpus.tokenizer == "moses" and language not in languages():
            raise InputError(
                f"{key}: the tokeniser does not know {language}; set corpus.tokenizer to "
                f"sentencepiece, which takes any language, or choose from {', '.join(languages())}"
            )
    _check_files(params)
    check_sources(params)
    systems, images = needing_images(params), corpus.image_folders
    # The sample draws its pictures, and a table may hold them.
    looked_for = systems and corpus.name not in ("sample", "table")
    if looked_for and not any(any(photo_files(f)) or ready_made_files(f) for f in images):
        raise InputError(f"{systems[0]} needs images, and {images[0]} has none. {WHERE_TO_GET}")


def _check_files(params: Params) -> None:
    corpus, extra = params.corpus, extra_tests(params.corpus)
    for name in extra:
        require_sides("corpus.extra_tests", Path(corpus.extra_tests), name, corpus)
    try:
        reader_of(corpus).check(without_extras(params))
    except InputError as error:
        if corpus.extra_tests == NO_PATH or extra:
            raise
        raise InputError(
            f"{error}\nNor does corpus.extra_tests supply a test set: {corpus.extra_tests} has no "
            f"NAME.{corpus.source} for a NAME in corpus.tests"
        ) from None


def _require_folder(key: str, path: str, or_file: bool = False) -> None:
    if not Path(path).is_dir():
        hint = "; for a table, use the table preset" if key == "corpus.path" else ""
        raise InputError(
            f"{key}: {path} is not a {'file or ' if or_file else ''}folder"
            + (hint if Path(path).is_file() else "")
        )
    if Path.cwd().is_relative_to(Path(path).resolve()):
        raise InputError(
            f"{key}: {path} holds the workspace itself; give the files a folder of their own"
        )


def _check_scoring(params: Params) -> None:
    settings, target, splits = params.evaluate, params.corpus.target, ("val", *params.corpus.tests)
    if not Path(settings.resources).is_dir():
        raise InputError(f"evaluate.resources: {settings.resources} is not a folder")
    outside = outside_systems(params)
    names = [*params.translators, *params.describe.variants, *outside]
    if settings.baseline not in (*names, defaults()["evaluate"]["baseline"]):
        raise InputError(
            f"evaluate.baseline: {settings.baseline} is not among the systems; "
            + suggestion(settings.baseline, names)
        )
    for folder in (folder for folders in outside.values() for folder in folders):
        for path in filter(Path.exists, (folder / f"{split}.txt" for split in splits)):
            require_short(lines := read_lines(path), path, slack=4)
            if not any(lines):
                raise InputError(f"evaluate.outside: {path} has no sentences")
    if "sacrebleu" in settings.metrics:
        require_mecab(target)
    scorer = scorer_for(params)
    for split in splits:
        scorer.key_files(split)
