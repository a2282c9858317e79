"""Tokens and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

PAD, UNK, EOS = 0, 1, 2  # EOS also starts every target sentence
SPECIALS = ("<pad>", "<unk>", "</s>")  # either tokeniser sets "<" apart, so no text spells these
SPACE = "\u2581"  # as SentencePiece writes it
BYTES = tuple(f"<0x{value:02X}>" for value in range(256))  # its fallback, which spells any text


class Frame(NamedTuple):
    """The ids that a pretrained model expects around a source, and at the start of a target."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = (EOS,)
    lead: tuple[int, ...] = (EOS,)


@dataclass(frozen=True)
class Vocabulary:
    """One table for both languages. The `outputs` tokens that can be generated come first."""

    tokens: tuple[str, ...]
    outputs: int
    frame: Frame = Frame()  # noqa: RUF009 (a tuple)

    @classmethod
    def build(
        cls,
        sources: Iterable[str],
        targets: Iterable[str],
        min_count: int = 1,
        always: Iterable[str] = (),
    ) -> Self:
        """The tokens of these lines, and those that are `always` there."""
        outputs = dict.fromkeys([*SPECIALS, *_by_frequency(targets, min_count), *always])
        tokens = dict.fromkeys([*outputs, *_by_frequency(sources, min_count)])
        return cls(tuple(tokens), len(outputs))

    def all_outputs(self) -> Self:
        """The same ids, for a model that also writes the source language."""
        return type(self)(self.tokens, len(self.tokens))

    def with_outputs(self, other: Self) -> Self:
        """The same ids, and after them the other's further tokens. It can write them all."""
        tokens = tuple(dict.fromkeys(self.tokens + other.tokens))
        return type(self)(tokens, len(tokens), self.frame)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: i for i, token in enumerate(self.tokens)}

    def lookup(self, line: str) -> list[int]:
        ids = self.ids
        return [ids.get(token, UNK) for token in line.split()]

    def encode(self, line: str) -> list[int]:
        return [*self.frame.before, *self.lookup(line), *self.frame.after]

    def encode_target(self, line: str) -> list[int]:
        return [i if i < self.outputs else UNK for i in self.lookup(line)] + [EOS]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self.tokens[i] for i in ids if i != EOS)


def _by_frequency(lines: Iterable[str], min_count: int) -> list[str]:
    counts = Counter(token for line in lines for token in line.split())
    return [token for token, count in counts.most_common() if count >= min_count]
