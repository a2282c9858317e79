"""What scoring will need, looked for before anything trains."""

from pathlib import Path

from ..config.evaluate import Evaluate
from ..config.schema import Params
from ..support.errors import InputError, suggestion
from ..support.files import read_lines
from ..text.limits import require_short
from .metrics import Scorer
from .outside import outside_systems
from .overlap import bleu, tokeniser_of


def scorer_for(params: Params) -> Scorer:
    folder = Path(params.evaluate.resources)
    return Scorer(params.evaluate.metrics, params.corpus.target, folder, folder, folder)


def check(params: Params) -> None:
    settings, target, splits = params.evaluate, params.corpus.target, ("val", *params.corpus.tests)
    if not Path(settings.resources).is_dir():
        raise InputError(f"evaluate.resources: {settings.resources} is not a folder")
    outside = outside_systems(params)
    names = [*params.translators, *params.describe.variants, *outside]
    if settings.baseline not in (*names, Evaluate.model_fields["baseline"].default):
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


def require_mecab(language: str) -> None:
    """`bleu` can do with characters, but `sacrebleu` is there to compare with other papers."""
    if "mecab" in tokeniser_of(language) and bleu(language).tokenizer_signature == "char":
        raise InputError(
            f"the metric sacrebleu needs MeCab for {language}; run `pip install 'sacrebleu[ja,ko]'`"
        )
