"""From a model's tokens to text as people write it."""

import html
from collections.abc import Iterable
from functools import cache

from sacremoses import MosesDetokenizer

from .truecase import Truecaser

_detokenizer = cache(MosesDetokenizer)


def detokenize(lines: Iterable[str], language: str) -> list[str]:
    detokenizer = _detokenizer(language)
    return [detokenizer.detokenize(html.unescape(line).split(), unescape=False) for line in lines]


def readable(
    lines: Iterable[str], language: str, tokenizer: str, truecase: dict[str, str]
) -> list[str]:
    """`lines` have their subwords joined already."""
    if tokenizer == "sentencepiece":
        return list(lines)
    return list(map(Truecaser(truecase), detokenize(lines, language)))
