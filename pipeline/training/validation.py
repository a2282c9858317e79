"""What is measured on the validation set while a model trains."""

from dataclasses import dataclass

import torch

from ..data.batching import sorted_batches
from ..data.pairs import Pairs
from ..decoding.search import perplexity, search
from ..evaluation.overlap import bleu
from ..models.system import System
from ..text.bpe import join_pieces
from ..text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Validation:
    pairs: Pairs
    references: list[str]  # tokenised, never passed through the vocabulary
    vocabulary: Vocabulary

    @torch.inference_mode()
    def __call__(self, system: System) -> dict[str, float]:
        """Greedy BLEU, perplexity per token, and the system's own figures."""
        found = search(system, self.pairs, batch_size=512)
        outputs = [join_pieces(self.vocabulary.decode(best.ids)) for (best,) in found]
        batches = [
            self.pairs.batch(rows) for rows in sorted_batches(self.pairs.source.lengths, 200)
        ]
        return {
            "bleu": bleu().corpus_score(outputs, [self.references]).score,
            "perplexity": perplexity(system, self.pairs),
            **system.diagnose(batches),
        }
