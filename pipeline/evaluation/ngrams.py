"""The counts behind BLEU and chrF, for many lines at once. They equal sacrebleu's, line by line."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from . import formulas

BLOCK = 250  # lines at a time, whose arrays stay in the processor's cache
Texts = Sequence[Sequence[str]]  # the translations, and then each reference


def bleu_counts(texts: Texts) -> np.ndarray:
    """[lines, 10], as `formulas.bleu_of_counts` takes them. Words lie between spaces."""
    return _in_blocks(_bleu, texts)


def chrf_counts(texts: Texts, beta: float) -> np.ndarray:
    """[lines, 18], as `formulas.chrf` takes them, against each line's best reference."""
    counts = _in_blocks(_chrf, texts)
    return counts[np.arange(len(counts)), formulas.chrf(counts, beta).argmax(1)]


def _in_blocks(counter: Callable[[Texts], np.ndarray], texts: Texts) -> np.ndarray:
    starts = range(0, len(texts[0]), BLOCK)
    return np.concatenate([counter([text[i : i + BLOCK] for text in texts]) for i in starts])


def _bleu(texts: Texts) -> np.ndarray:
    lines = [line.split() for text in texts for line in text]
    ids = defaultdict[str, int](count().__next__)
    lengths = np.array(list(map(len, lines))).reshape(len(texts), -1)
    symbols = np.array([ids[word] for line in lines for word in line], np.int64)
    ours, theirs = lengths[0], np.sort(lengths[1:], 0)  # of two as near, the shorter counts
    nearest = theirs[np.abs(theirs - ours).argmin(0), np.arange(len(ours))]
    matched = [
        np.bincount(line, np.minimum(counts[0], counts[1:].max(0)), len(ours))
        for line, counts in _ngrams(symbols, lengths, 4)
    ]
    return np.stack(
        [ours, nearest, *matched, *((ours - n).clip(0) for n in range(4))], 1, dtype=float
    )


def _chrf(texts: Texts) -> np.ndarray:
    """[lines, references, 18]"""
    lines = ["".join(line.split()) for text in texts for line in text]
    lengths = np.array(list(map(len, lines))).reshape(len(texts), -1)
    symbols = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), "<u4")
    columns = []
    for n, (line, counts) in enumerate(_ngrams(symbols, lengths, 6)):
        totals = (lengths - n).clip(0)
        shared = np.minimum(counts[0], counts[1:])
        matched = [np.bincount(line, own, lengths.shape[1]) for own in shared]
        columns += [totals[0] * (totals[1:] > 0), totals[1:], matched]
    return np.array(columns, float).T


def _ngrams(
    symbols: np.ndarray, lengths: np.ndarray, orders: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For n from 1: each n-gram's line [grams], and its count in each text [texts, grams].

    `lengths` is [texts, lines]. An n-gram is numbered from its first n - 1 symbols and its last, so
    one that the translation shares with no reference need not grow.
    """
    text, line = (np.repeat(axis.ravel(), lengths.ravel()) for axis in np.indices(lengths.shape))
    end = np.repeat(lengths.cumsum(), lengths.ravel())
    places, grams = np.arange(len(symbols)), line  # where each n-gram ends, and its number
    for _ in range(orders):
        _, first, grams = np.unique(grams << 32 | symbols[places], True, True)
        cells = text[places] * len(first) + grams
        counts = np.bincount(cells, minlength=len(lengths) * len(first)).reshape(len(lengths), -1)
        yield line[places[first]], counts
        grows = ((counts[0] > 0) & counts[1:].any(0))[grams] & (places + 1 < end[places])
        places, grams = places[grows] + 1, grams[grows]
