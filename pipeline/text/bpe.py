"""Subwords of either kind: subword-nmt's after the Moses tokeniser, or SentencePiece's."""

import io
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Self

from subword_nmt.apply_bpe import BPE

from . import pieces
from .vocabulary import Vocabulary

Codes = str | bytes  # subword-nmt's merges, or a SentencePiece model
SENTENCEPIECE_FILE = "sentencepiece.model"


class Segmenter:
    """Splits words into pieces. A piece outside `known`, if that is given, is split further."""

    def __init__(self, codes: Codes, known: Collection[str] | None = None) -> None:
        self.pieces = pieces.Pieces(codes, known) if isinstance(codes, bytes) else None
        if isinstance(codes, str):
            if codes.count("\n") == 1:  # subword-nmt refuses a file with no merges
                codes += "</w> </w>\n"
            self.word = cache(BPE(io.StringIO(codes), vocab=known).segment)

    @classmethod
    def for_vocabulary(cls, codes: Codes, vocabulary: Vocabulary) -> tuple[Self, Self]:
        """Segmenters for new source and target text, which keep to pieces that the model has."""
        return cls(codes, vocabulary.ids), cls(codes, set(vocabulary.tokens[: vocabulary.outputs]))

    def __call__(self, line: str) -> str:
        return self.pieces(line) if self.pieces else " ".join(map(self.word, line.split()))


def read_codes(folder: Path) -> Codes:
    """What the bpe stage learnt, as a model keeps it."""
    model = folder / SENTENCEPIECE_FILE
    return model.read_bytes() if model.exists() else (folder / "codes").read_text("utf-8")


def words(line: str, tokenizer: str = "moses") -> str:
    """A tokenised line as a model of whole words reads it. `join_pieces` undoes this too."""
    return pieces.whole_words(line) if tokenizer == "sentencepiece" else line


def join_pieces(line: str, tokenizer: str = "moses") -> str:
    """Back to tokenised text. Moses sets every @ apart, so only a mark can end in @@."""
    if tokenizer == "sentencepiece":
        return pieces.join(line)
    return line.replace("@@ ", "").removesuffix("@@")
