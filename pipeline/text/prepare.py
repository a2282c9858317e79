"""Tokenises a split, and drops the pairs that cannot be trained on."""

from ..corpora.split import Split
from .characters import count_words
from .limits import MAX_CHARACTERS
from .tokenizers import MOSES, Tokenizer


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
