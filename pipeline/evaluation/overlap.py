"""BLEU as training and scoring both compute it."""

import re

from sacrebleu.metrics import BLEU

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
