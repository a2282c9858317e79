"""Learns joint subwords from the training pairs."""

from typing import NamedTuple

from ..corpora.split import Split
from .tokenizers import Step, Tokenizer
from .vocabulary import Vocabulary


class Subwords(NamedTuple):
    codes: bytes
    train: Split
    vocabulary: Vocabulary
    segmenters: tuple[Step, Step]  # for other text, which keeps to the pieces that training has


def learn_subwords(
    train: Split, languages: tuple[str, str], merges: int, tokenizer: Tokenizer
) -> Subwords:
    codes = tokenizer.learn(train.source + train.target, merges)
    train = train.map(*(tokenizer.segmenter(codes, language) for language in languages))
    vocabulary = tokenizer.vocabulary(train.source, train.target)
    return Subwords(codes, train, vocabulary, tokenizer.segmenters(codes, languages, vocabulary))
