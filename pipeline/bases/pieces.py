"""What a base's tokeniser knows. transformers, which takes seconds to load, is asked only once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..support.cache import code, remembered, versions
from ..support.errors import InputError

FILES = ("*.json", "*.model", "*.spm")


@dataclass
class Pieces:
    folder: Path
    kind: str  # transformers' class
    ids: dict[str, int]
    added: list[str]  # among them any codes of languages
    signs: list[str]  # the special tokens
    first: list[int]  # padding, the unknown piece and the end
    languages: list[str | None]  # what a Marian model says that it reads and writes
    rules: str  # for the tokenizers library; empty if SentencePiece does the work
    models: list[str]  # SentencePiece's files, for sources and for targets

    def splitter(self, target: bool = False) -> Callable[[str], list[str]]:
        """What has no piece is given as it was written."""
        if self.rules:
            return self._split
        from sentencepiece import SentencePieceProcessor

        file = str(self.folder / self.models[-1 if target else 0])
        return SentencePieceProcessor(model_file=file, out_type=str).encode

    def _split(self, line: str) -> list[str]:
        found = self._tokenizer.encode(line, add_special_tokens=False)
        return [
            line[slice(*span)].strip() if i == self.first[1] else piece
            for i, piece, span in zip(found.ids, found.tokens, found.offsets, strict=True)
        ]

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.rules)
        tokenizer.encode_special_tokens = True  # text that spells one stays text
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer


@cache
def pieces_of(folder: Path) -> Pieces:
    files = versions(path for pattern in FILES for path in folder.glob(pattern))
    key = files, version("transformers"), version("tokenizers"), code(__file__)
    return Pieces(folder, **remembered(key, lambda: _ask(folder)))


def _ask(folder: Path) -> dict[str, Any]:
    from transformers import AutoTokenizer

    try:
        own: Any = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    except Exception as error:  # each library that reads a file has its own kinds
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"the tokeniser in {folder} cannot be loaded: {reason}") from None
    models = [] if own.is_fast else getattr(own, "spm_files", None) or [own.spm_file]
    codes = getattr(own, "lang_token_to_id", {})  # M2M-100 may keep them outside its vocabulary
    return {
        "kind": type(own).__name__,
        "ids": own.get_vocab() | codes,
        "added": list(own.get_added_vocab() | codes),
        "signs": own.all_special_tokens,
        "first": [own.pad_token_id, own.unk_token_id, own.eos_token_id],
        "languages": [getattr(own, f"{side}_lang", None) for side in ("source", "target")],
        "rules": own.backend_tokenizer.to_str() if own.is_fast else "",
        "models": [Path(file).name for file in models],
    }
