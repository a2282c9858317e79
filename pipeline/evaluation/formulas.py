"""Scores from counts that were summed over sentences, [..., counts] -> [...], and BLEU's tokenisers.

The first three formulas are sacrebleu's, on arrays, so that a thousand resamples cost as much as one.
"""

import re

import numpy as np
from sacrebleu.metrics import BLEU

from ..support.errors import InputError


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


def bleu_of_counts(sums: np.ndarray) -> np.ndarray:
    """Counts: the two lengths, then the matched n-grams and all n-grams, for n from 1 to 4."""
    length, wanted, matched, total = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, -1))
    brevity = np.exp(np.minimum(0, 1 - share(wanted, length)))
    return 100 * brevity * share(smoothed, total).prod(-1) ** 0.25 * matched.any(-1)


def chrf(sums: np.ndarray, beta: float) -> np.ndarray:
    """Counts, for each n: the translation's n-grams, the reference's, and the matched."""
    ours, theirs, matched = (sums[..., i::3] for i in range(3))
    orders = ((ours > 0) & (theirs > 0)).sum(-1)
    precision, recall = (share(share(matched, side).sum(-1), orders) for side in (ours, theirs))
    return 100 * share((1 + beta**2) * precision * recall, beta**2 * precision + recall)


def ter(sums: np.ndarray) -> np.ndarray:
    """Counts: edits, and the references' mean length."""
    edits, length = sums[..., 0], sums[..., 1]
    return 100 * np.where(length > 0, share(edits, length), edits > 0)


def percent(sums: np.ndarray) -> np.ndarray:
    """Counts: points won, and points to win. Not a number where there was nothing to win."""
    return np.where(sums[..., 1] > 0, 100 * share(sums[..., 0], sums[..., 1]), np.nan)


OWN_TOKENISERS = {"zh": "zh", "yue": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
WITHOUT_SPACES = ("bo", "dz", "km", "lo", "my", "th")


def tokeniser_of(language: str) -> str:
    """sacrebleu's name for the tokeniser that suits `de`, `zh` or `zh-TW`."""
    code = re.split("[-_]", language.lower())[0]
    return OWN_TOKENISERS.get(code, "char" if code in WITHOUT_SPACES else "13a")


def bleu(language: str | None = None) -> BLEU:
    """For raw text in a language, or without one for text that is already tokenised."""
    try:
        return BLEU(tokenize=tokeniser_of(language) if language else "none", force=True)
    except RuntimeError:  # MeCab is not installed
        return BLEU(tokenize="char", force=True)


def require_mecab(language: str) -> None:
    """`bleu` can do with characters, but `sacrebleu` is there to compare with other papers."""
    if "mecab" in tokeniser_of(language) and bleu(language).tokenizer_signature == "char":
        raise InputError(
            f"the metric sacrebleu needs MeCab for {language}; run `pip install 'sacrebleu[ja,ko]'`"
        )
