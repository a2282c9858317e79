"""What the first stage checks besides the settings' types, so that no run fails hours later."""

from importlib import import_module
from pathlib import Path

from . import fairseq
from .config.runs import plan
from .config.schema import Params
from .evaluation.metrics import Scorer
from .support.errors import InputError
from .text.tokenize import languages
from .vision.photos import WHERE_TO_GET, photo_files
from .vision.ready_made import ready_made_files


def preflight(params: Params) -> None:
    corpus = params.corpus
    folders = {
        "corpus.path": corpus.path,
        "corpus.images": corpus.images,
        "evaluate.resources": params.evaluate.resources,
    }
    for key, folder in folders.items():
        if not Path(folder).is_dir():
            raise InputError(f"{key}: {folder} is not a folder")
        if Path.cwd().is_relative_to(Path(folder).resolve()):
            raise InputError(
                f"{key}: {folder} holds the workspace itself; give the files a folder of their own"
            )
    for key, language in (("corpus.source", corpus.source), ("corpus.target", corpus.target)):
        if language not in languages():
            raise InputError(
                f"{key}: the tokeniser does not know {language}; choose from {', '.join(languages())}"
            )
    import_module(f".corpora.{corpus.name}", __package__).check(params)
    need_images = [run.system for run in plan(params).values() if run and run.images]
    images = Path(corpus.images)
    if (
        need_images
        and corpus.name != "sample"
        and not (any(photo_files(images)) or ready_made_files(images))
    ):
        raise InputError(f"{need_images[0]} needs images, and {images} has none. {WHERE_TO_GET}")
    resources = Path(params.evaluate.resources)
    Scorer(params.evaluate.metrics, corpus.target, resources, resources)  # finds Java and weights
    if params.backtranslates and params.backtranslate.engine == "fairseq":
        fairseq.program("train")
