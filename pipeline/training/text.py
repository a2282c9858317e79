"""The text that a translator learns from, in subwords, and how each run sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..config.schema import Run
from ..corpora.split import Split
from ..models.folder import TrainedModel
from ..text.mask import Mask
from ..text.tokenizers import tokenizer_of
from ..text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Text:
    train: Split
    val: Split
    codes: bytes
    truecase: dict[str, str] = field(default_factory=dict)  # of the target language
    synthetic: Sequence[Split] = ()  # the back-translated pairs, then any from the teachers

    def for_run(self, run: Run, mask: Mask, start: TrainedModel | None) -> tuple[Vocabulary, Self]:
        """The run's vocabulary, and the text in its subwords."""
        train, tokenizer = self.train, tokenizer_of(run)
        if run.data == "both_ways":  # under the forward systems' own ids
            forward = tokenizer.vocabulary(train.target, train.source)
            both = Split(train.source + train.target, train.target + train.source, train.images * 2)
            return forward.all_outputs(), replace(self, train=both)
        text = self
        if start and run.start == "stored":
            vocabulary, forms = start.vocabulary, start.truecase | self.truecase
            text = replace(self, codes=start.codes, truecase=forms)
        else:
            vocabulary = tokenizer.vocabulary(train.source, train.target)
        if text is not self or mask.words:
            source, target = tokenizer.segmenters(text.codes, run.languages, vocabulary)
            mask = replace(mask, key=tokenizer.for_scoring(run.source))
            text = text._mapped(
                lambda line: mask.pieces(tokenizer.join(line), source),
                str if text is self else lambda line: target(tokenizer.join(line)),
            )
        tokens = tuple(dict.fromkeys(vocabulary.tokens + mask.tokens))
        return replace(vocabulary, tokens=tokens), text

    def _mapped(self, source: Callable[[str], str], target: Callable[[str], str]) -> Self:
        train, val = self.train.map(source, target), self.val.map(source, target)
        synthetic = [split.map(source, target) for split in self.synthetic]
        return replace(self, train=train, val=val, synthetic=synthetic)
