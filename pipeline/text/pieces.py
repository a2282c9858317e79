"""SentencePiece's subwords, which keep case and spaces. What has no piece is spelt in bytes."""

import io
from collections.abc import Collection, Sequence
from functools import cache

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from .characters import WORD_OR_SIGN, visible
from .vocabulary import BYTES, SPACE

VALUES = {piece: bytes([value]) for value, piece in enumerate(BYTES)}


def learn_pieces(lines: Sequence[str], merges: int) -> bytes:
    """A BPE model file. Like subword-nmt, it stops early rather than learn what it has seen once."""
    lines = [line.replace(SPACE, " ") for line in lines]
    text = " " + "\n ".join(lines)
    characters = len(set(text) - {"\n"})
    model = _train(lines, characters + merges)
    processor = SentencePieceProcessor(model_proto=model)
    first = 1 + len(BYTES)  # the merges come next, the most frequent first
    for i in range(first, len(processor) - characters):
        piece = processor.id_to_piece(i).replace(SPACE, " ")
        if text.find(piece, text.find(piece) + 1) < 0:
            return _train(lines, characters + i - first)
    return model


def _train(lines: Sequence[str], size: int) -> bytes:
    """No piece mixes scripts or digits, so none can spell a byte's name or a special token."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=1 + len(BYTES) + size,  # the first is <unk>
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        split_by_unicode_script=True,
        split_digits=True,
        max_sentence_length=2**16,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


class Pieces:
    """Splits a line into pieces. A piece outside `known`, if that is given, is split further."""

    def __init__(self, model: bytes, known: Collection[str] | None = None) -> None:
        self.processor, self.known = SentencePieceProcessor(model_proto=model), known
        self.spell = cache(self._spell)

    def __call__(self, line: str) -> str:
        # SentencePiece would read a typed SPACE as a space, so it travels as a tab.
        pieces = self.processor.encode(" ".join(line.split()).replace(SPACE, "\t"), out_type=str)
        return " ".join(map(self.spell, pieces)).replace(BYTES[ord("\t")], _in_bytes(SPACE))

    def _spell(self, piece: str) -> str:
        if self.known is None or piece in self.known or piece in VALUES:
            return piece
        end = next((n for n in range(len(piece), 0, -1) if piece[:n] in self.known), 0)
        head = piece[:end] or _in_bytes(piece[0].replace(SPACE, " "))
        rest = piece[end or 1 :]
        return f"{head} {self.spell(rest)}" if rest else head


def _in_bytes(text: str) -> str:
    return " ".join(BYTES[value] for value in text.encode())


def whole_words(line: str) -> str:
    """Words and signs as pieces. In a script without spaces, each character is one."""
    words = WORD_OR_SIGN.findall(f" {line}") if line else []
    return " ".join(_in_bytes(w) if SPACE in w else w.replace(" ", SPACE) for w in words)


def join(line: str) -> str:
    """A model may write any bytes: those that make no visible character are dropped."""
    data = b"".join(VALUES.get(p) or p.replace(SPACE, " ").encode() for p in line.split())
    return visible(data.decode(errors="ignore"))
