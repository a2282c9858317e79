"""Learns joint subwords from the training pairs."""

from typing import NamedTuple

from ..corpora.split import Split
from .bpe import Codes, Segmenter
from .merges import learn_codes
from .pieces import learn_pieces
from .vocabulary import Vocabulary


class Subwords(NamedTuple):
    codes: Codes
    train: Split
    vocabulary: Vocabulary

    def segment(self, split: Split) -> Split:
        """Other text keeps to the pieces that training has."""
        return split.map(*Segmenter.for_vocabulary(self.codes, self.vocabulary))


def learn_subwords(train: Split, merges: int, tokenizer: str) -> Subwords:
    lines = train.source + train.target
    codes = learn_codes(lines, merges) if tokenizer == "moses" else learn_pieces(lines, merges)
    plain = Segmenter(codes)
    train = train.map(plain, plain)
    return Subwords(codes, train, Vocabulary.build(train.source, train.target, tokenizer=tokenizer))
