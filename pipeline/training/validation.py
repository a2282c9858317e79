"""What is measured on the validation set while a model trains."""

from statistics import median

import numpy as np
import torch
from sacrebleu.metrics import CHRF

from ..bases.base_tokenizer import tokenizer_of
from ..config.schema import Run
from ..data.batching import sorted_batches
from ..data.pairs import Pairs
from ..decoding.search import perplexity, search
from ..evaluation.formulas import bleu
from ..models.system import System
from ..text.characters import count_words
from ..text.tokenizers import TOKENIZERS
from ..text.vocabulary import Vocabulary

SHORTEST_FOR_BLEU = 5  # tokens in the median sentence: with fewer there are hardly any 4-grams
UNSURE = 10  # percent of the validation set's translations that count as of low confidence


class Validation:
    """`references` are in pieces, but never passed through the vocabulary."""

    def __init__(
        self, pairs: Pairs, references: list[str], vocabulary: Vocabulary, run: Run
    ) -> None:
        self.pairs, self.vocabulary, self.beam = pairs, vocabulary, run.training.validation_beam
        tokenizer = tokenizer_of(run)
        self.join, self.for_scoring = tokenizer.join, tokenizer.for_scoring(run.target)
        self.references = list(map(self._scored, references))
        self.bleu = bleu(None if TOKENIZERS[run.tokenizer].splits_words else run.target)
        self.chrf = CHRF(beta=3, references=[self.references])

    def _scored(self, pieces: str) -> str:
        return self.for_scoring(self.join(pieces))

    @property
    def too_short_for_bleu(self) -> bool:
        lengths = (len(self.bleu.tokenizer(line).split()) for line in self.references)
        return median(lengths) < SHORTEST_FOR_BLEU

    @torch.inference_mode()
    def __call__(self, system: System) -> dict[str, float]:
        """BLEU and chrF3, perplexity per token, the threshold of low confidence, and the system's figures."""
        found = search(system, self.pairs, self.beam, batch_size=max(512 // self.beam, 1))
        outputs = [self._scored(self.vocabulary.decode(one[0].ids)) for one in found]
        for_each_word = [
            best.score
            * len(best.ids)
            / max(count_words(self.join(self.vocabulary.decode(best.ids))), 1)
            for best, *_ in found
        ]
        batches = [
            self.pairs.batch(rows) for rows in sorted_batches(self.pairs.source.lengths, 200)
        ]
        return {
            "bleu": self.bleu.corpus_score(outputs, [self.references]).score,
            "chrf3": self.chrf.corpus_score(outputs, None).score,
            "perplexity": perplexity(system, self.pairs),
            "unsure": float(np.percentile(for_each_word, UNSURE)),
            **{name: float(value) for name, value in system.diagnose(batches).items()},
        }
