"""Applies subword-nmt's merges."""

import io
from collections.abc import Collection
from functools import cache

from subword_nmt.apply_bpe import BPE


class Segmenter:
    """Splits words into pieces. A piece outside `known`, if that is given, is split further."""

    def __init__(self, codes: str, known: Collection[str] | None = None) -> None:
        if codes.count("\n") == 1:  # subword-nmt refuses a file with no merges
            codes += "</w> </w>\n"
        self.word = cache(BPE(io.StringIO(codes), vocab=known).segment)

    def __call__(self, line: str) -> str:
        return " ".join(map(self.word, line.split()))
