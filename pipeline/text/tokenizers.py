"""The ways from text to a model's pieces and back, behind one interface.

Text has three forms: as written, normalised (what data/tokens holds), and in pieces.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import ClassVar

from . import bpe, moses, pieces
from .bpe import learn_codes
from .characters import visible
from .moses import Truecaser, detokenize
from .vocabulary import BYTES, SPACE, Vocabulary

Step = Callable[[str], str]


class Tokenizer(ABC):
    """By default the normalised text is all that is visible, and pieces mark their spaces."""

    name: ClassVar[str]
    codes_file: ClassVar[str] = "codes"
    splits_words: ClassVar[bool] = False  # so that a metric need not

    def normaliser(self, language: str) -> Step:
        return visible

    def for_scoring(self, language: str) -> Step:
        """From normalised text to the form of corpus.tokenizer, in which it is scored."""
        return str

    def cases(self, written: list[str]) -> dict[str, str]:
        """What `readable` needs to know of how words are capitalised."""
        return {}

    def readable(self, lines: Iterable[str], language: str, cases: dict[str, str]) -> list[str]:
        return list(lines)

    @abstractmethod
    def learn(self, lines: list[str], merges: int) -> bytes:
        """The codes that a model keeps."""

    @abstractmethod
    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        """It keeps to the `known` pieces, if any are given. Without codes it keeps words whole."""

    def segmenters(
        self, codes: bytes, languages: tuple[str, str], vocabulary: Vocabulary
    ) -> tuple[Step, Step]:
        """For new source and target text."""
        outputs = set(vocabulary.tokens[: vocabulary.outputs])
        source, target = languages
        return self.segmenter(codes, source, vocabulary.ids), self.segmenter(codes, target, outputs)

    def join(self, line: str) -> str:
        """From pieces back to normalised text."""
        return pieces.join(line)

    def vocabulary(self, sources: Iterable[str], targets: Iterable[str]) -> Vocabulary:
        return Vocabulary.build(sources, targets)

    def spellings(self, word: str) -> list[str]:
        """The word as one piece and, for a number, its piece where it is joined to another."""
        return [SPACE + word, *[word] * word.isdigit()]


class Moses(Tokenizer):
    """Multi30k's lower-cased form, and subword-nmt's BPE."""

    name, codes_file, splits_words = "moses", "bpe.codes", True

    def normaliser(self, language: str) -> Step:
        return moses.Normaliser(language)

    def cases(self, written: list[str]) -> dict[str, str]:
        return Truecaser.learn(written).forms

    def readable(self, lines: Iterable[str], language: str, cases: dict[str, str]) -> list[str]:
        return list(map(Truecaser(cases, language), detokenize(lines, language)))

    def learn(self, lines: list[str], merges: int) -> bytes:
        return learn_codes(lines, merges).encode()

    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        return bpe.Segmenter(codes.decode(), known) if codes else str

    def join(self, line: str) -> str:
        """Moses sets every @ apart, so only a mark can end in @@."""
        return line.replace("@@ ", "").removesuffix("@@")

    def spellings(self, word: str) -> list[str]:
        return [word.lower(), *[f"{word}@@"] * word.isdigit()]


class SentencePiece(Tokenizer):
    """Spells any text in any language."""

    name, codes_file = "sentencepiece", "sentencepiece.model"

    def learn(self, lines: list[str], merges: int) -> bytes:
        return pieces.learn_pieces(lines, merges)

    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        return pieces.Pieces(codes, known) if codes else pieces.whole_words

    def vocabulary(self, sources: Iterable[str], targets: Iterable[str]) -> Vocabulary:
        return Vocabulary.build(sources, targets, always=(SPACE, *BYTES))


MOSES, SENTENCEPIECE = Moses(), SentencePiece()
TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in (MOSES, SENTENCEPIECE)}
