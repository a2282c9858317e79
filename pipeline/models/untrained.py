"""A base as a model of ours, with no training."""

from pathlib import Path

from ..config.presets import settings
from ..config.runs import finetune_run
from ..text.tokenizers import tokenizer_of
from ..workspace import TEMPLATE
from .folder import TrainedModel
from .systems import build


def load_any(path: Path, languages: tuple[str, str]) -> TrainedModel:
    return untrained(str(path), languages) if _names_a_base(path) else TrainedModel.load(path)


def _names_a_base(path: Path) -> bool:
    """A folder that transformers wrote, or OWNER/NAME where there is no such owner's folder."""
    if path.exists():
        return (path / "config.json").is_file() and not (path / "model.json").exists()
    return len(path.parts) == 2 and not Path(path.parts[0]).exists()


def untrained(name: str, languages: tuple[str, str]) -> TrainedModel:
    params = settings(TEMPLATE / "presets")
    model = params.model.model_copy(update={"backbone": "pretrained", "base": name})
    corpus = params.corpus.model_copy(update={"source": languages[0], "target": languages[1]})
    run = finetune_run(params.model_copy(update={"model": model, "corpus": corpus}), "base", 1)
    vocabulary = tokenizer_of(run).vocabulary([], [])
    system = build(run, vocabulary, 0).eval()
    return TrainedModel(system, run, vocabulary, b"", {}, {}, {"selected": {}})
