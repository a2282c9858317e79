"""From splits as they were written to pairs that can be trained on, in joint subwords."""

from typing import NamedTuple

from ..text.characters import MAX_CHARACTERS, count_words
from ..text.tokenizers import MOSES, Step, Tokenizer
from ..text.vocabulary import Vocabulary
from .split import Split


def tokenize_split(split: Split, languages: tuple[str, str], tokenizer: Tokenizer = MOSES) -> Split:
    return split.map(*map(tokenizer.normaliser, languages))


def usable_pairs(
    split: Split,
    languages: tuple[str, str],
    max_length: int,
    monolingual: bool,
    tokenizer: Tokenizer = MOSES,
) -> tuple[Split, dict[str, int]]:
    """The tokenised pairs that are fit for training, and how many were not."""
    short = split.keep(
        i
        for i in range(len(split))
        if max(len(split.source[i]), len(split.target[i])) <= MAX_CHARACTERS
    )
    tokens = tokenize_split(short, languages, tokenizer)
    counts = {"read": len(split), "empty": 0, "too_long": len(split) - len(short)}
    kept = []
    for i, (source, target) in enumerate(zip(tokens.source, tokens.target, strict=True)):
        if not target or not (source or monolingual):
            counts["empty"] += 1
        elif max(count_words(source), count_words(target)) > max_length:
            counts["too_long"] += 1
        else:
            kept.append(i)
    return tokens.keep(kept), counts | {"kept": len(kept)}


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
