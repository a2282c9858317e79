"""A base as a model of ours, with no training."""

from ..bases.base_tokenizer import tokenizer_of
from ..config.params import TEMPLATE
from ..models.stored import TrainedModel
from ..models.systems import build
from .presets import settings
from .runs import finetune_run


def untrained(name: str, languages: tuple[str, str]) -> TrainedModel:
    params = settings(TEMPLATE / "presets")
    model = params.model.model_copy(update={"backbone": "pretrained", "base": name})
    corpus = params.corpus.model_copy(update={"source": languages[0], "target": languages[1]})
    run = finetune_run(params.model_copy(update={"model": model, "corpus": corpus}), "base", 1)
    vocabulary = tokenizer_of(run).vocabulary([], [])
    system = build(run, vocabulary, 0).eval()
    return TrainedModel(system, run, vocabulary, b"", {}, {}, {"selected": {}})
