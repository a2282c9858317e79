"""The two forms in which text is scored, and how either is made from the other."""

import html
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..text.moses import Normaliser, Truecaser, detokenize, languages
from .formulas import bleu, tokeniser_of

DETACHED = re.compile(r" [.,](?: |$)|(?:^| )&(?:quot|apos);")
ATTACHED = re.compile(r"[^\W\d](?:\.$|, )")
ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
    | {character: f"&#{ord(character)};" for character in "|[]"}
)


class Forms(NamedTuple):
    tokens: list[str]  # lower-cased and tokenised, as papers on Multi30k score it
    plain: list[str]  # as people write it
    tokeniser: str = "none"  # what made the tokens, for signatures


class Language:
    """Moses's rules where it has some and words have spaces between them, else sacrebleu's."""

    def __init__(self, code: str, truecase: dict[str, str] | None = None) -> None:
        self.code, self.truecase = code, truecase or {}
        self.spaced = tokeniser_of(code) == "13a"
        self.moses = self.spaced and code in languages()
        self.other = bleu(code).tokenizer
        self.tokeniser = f"moses-{code}" if self.moses else self.other.signature()

    @cached_property
    def tokenizer(self) -> Normaliser:
        return Normaliser(self.code)

    def from_plain(self, lines: list[str]) -> Forms:
        tokens = map(self.tokenizer, lines) if self.moses else map(self._split, lines)
        return Forms(list(tokens), lines, self.tokeniser)

    def from_tokens(self, lines: list[str], plain: list[str] | None = None) -> Forms:
        """Tokenising again would split `&apos;s`, so only the case and the escapes are set right."""
        if plain is None:
            plain = detokenize(lines, self.code)
            if is_lower_cased(plain):
                plain = list(map(Truecaser(self.truecase, self.code), plain))
        bare = map(html.unescape, lines)
        tokens = (b.lower().translate(ESCAPES) if self.moses else self._split(b) for b in bare)
        marked = [line.replace("&lt;unk&gt;", "<unk>") for line in tokens]  # a toolkit's, not text
        return Forms(marked, plain, self.tokeniser)

    def from_either(self, lines: list[str], plain: list[str] | None = None) -> Forms:
        return self.from_tokens(lines, plain) if is_tokenised(lines) else self.from_plain(lines)

    def as_it_is(self, lines: list[str]) -> Forms:
        """Only a script without spaces is split."""
        if self.spaced:
            return Forms(lines, lines)
        return Forms(list(map(self.other, lines)), lines, self.tokeniser)

    def _split(self, line: str) -> str:
        return self.other(line.lower())


def is_tokenised(lines: Sequence[str]) -> bool:
    """Whether more lines have their punctuation apart from the words than on them."""
    detached, attached = (sum(bool(p.search(line)) for line in lines) for p in (DETACHED, ATTACHED))
    return detached > attached


def is_lower_cased(lines: Sequence[str]) -> bool:
    """False for a script that has no case."""
    return "".join(lines).islower()


def without_subword_marks(lines: list[str]) -> list[str]:
    """Undoes the marks of BPE (`hun@@ de`) and of SentencePiece (`▁hun de`)."""
    return [
        " ".join(line.replace(" ", "").replace("▁", " ").split())
        if line.startswith("▁")
        else re.sub(r"(?<=\S)@@(?: |$)", "", line)
        for line in lines
    ]
