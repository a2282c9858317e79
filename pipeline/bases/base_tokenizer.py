"""A base's own pieces, and the prefix or language codes that tell it what to do."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from babel.core import get_global

from ..config.schema import Model, Run
from ..support.errors import InputError
from ..text.marks import TAUGHT, after_spaces, before_spaces
from ..text.tokenizers import TOKENIZERS, Step, Tokenizer
from ..text.vocabulary import EOS, SPACE, Frame, Vocabulary
from .snapshot import config_of, folder_of

T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
OFTEN = 3  # times that a letter must occur in the training text to be added


class BaseTokenizer(Tokenizer):
    """It reads text as written. `scored` is the tokeniser in whose form translations are scored."""

    name = "base"

    def __init__(self, model: Model, languages: tuple[str, str], scored: Tokenizer) -> None:
        self.model, self.languages, self.scored = model, languages, scored
        self.folder = folder_of(model)
        self.signs = set(_load(self.folder).all_special_tokens)

    def for_scoring(self, language: str) -> Step:
        return self.scored.normaliser(language)

    def learn(self, lines: list[str], merges: int) -> bytes:
        return b""

    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        own = _load(self.folder)
        marian = getattr(own, "spm_target", None) if language == self.languages[1] else None

        whole = _pieces(self.folder).keys() - self.signs

        def segment(line: str) -> str:
            """What the base lacks, and text that spells a special token, goes letter by letter."""
            line = before_spaces(line)
            pieces = marian.encode(line, out_type=str) if marian else own.tokenize(line)
            if own.is_fast and own.unk_token in pieces:
                spans = own(line, add_special_tokens=False, return_offsets_mapping=True)
                pieces = [
                    line[slice(*span)].strip() if piece == own.unk_token else piece
                    for piece, span in zip(pieces, spans.offset_mapping, strict=True)
                ]
            return " ".join(piece if piece in whole else " ".join(piece) for piece in pieces)

        return segment

    def join(self, line: str) -> str:
        text = "".join(piece for piece in line.split() if piece not in self.signs)
        return after_spaces(" ".join(text.replace(SPACE, " ").split()))

    def vocabulary(self, sources: Iterable[str], targets: Iterable[str]) -> Vocabulary:
        """The base's pieces, then the text's letters that it lacks, then the marks if any occur."""
        own = _pieces(self.folder)
        names = {i: token for token, i in own.items()}
        lacked = Counter(
            p for line in chain(sources, targets) for p in line.split() if p not in own
        )
        tokens = (
            *(names.get(i, f"<unused_{i}>") for i in order_of(self.folder)),
            *sorted(piece for piece, count in lacked.items() if piece.isalpha() and count >= OFTEN),
            *TAUGHT * any(each in lacked for each in TAUGHT),
        )
        return Vocabulary(tokens, len(tokens), frame_of(self.model, self.languages))


@cache
def order_of(folder: Path) -> list[int]:
    """The base's id for each of ours. Padding, the unknown piece and the end come first."""
    own = _load(folder)
    first = [own.pad_token_id, own.unk_token_id, own.eos_token_id]
    return list(dict.fromkeys([*first, *range(config_of(folder)["vocab_size"])]))


def frame_of(model: Model, languages: tuple[str, str]) -> Frame:
    """Refuses languages that the base lacks."""
    folder = folder_of(model)
    own, config, ours = _load(folder), config_of(folder), order_of(folder).index

    def refuse(what: str) -> InputError:
        return InputError(f"the base {model.base} does not know {what}")

    def code(language: str) -> int:
        tokens = own.get_added_vocab()
        found = [tokens[name] for name in _codes(language) if name in tokens]
        if not found:
            raise refuse(f"the language {language}")
        return ours(found[0])

    if config["model_type"] == "t5":
        if unknown := [language for language in languages if language not in T5_LANGUAGES]:
            raise refuse(f"the language {unknown[0]}; T5 has {', '.join(T5_LANGUAGES)}")
        task = "translate {} to {}:".format(*map(T5_LANGUAGES.get, languages))
        prefix = own.encode(task, add_special_tokens=False)
        return Frame(tuple(map(ours, prefix)), lead=(ours(own.pad_token_id),))
    if config["model_type"] == "marian":
        names = [set(_names(language)) for language in languages]
        targets = [own.get_vocab().get(f">>{name}<<") for name in sorted(names[1])]
        before = tuple(ours(i) for i in targets if i is not None)[:1]
        reads = own.source_lang is None or names[0] & set(own.source_lang.split("+"))
        if not (reads and (before or own.target_lang in {None, *names[1]})):
            raise refuse(f"{' to '.join(languages)}, only {own.source_lang} to {own.target_lang}")
        return Frame(before, lead=(ours(own.pad_token_id),))
    source, target = map(code, languages)
    if type(own).__name__ == "MBartTokenizer":  # mBART-25, not mBART-50
        return Frame(after=(EOS, source), lead=(target,))
    return Frame((source,), lead=(EOS, target))


def _codes(language: str) -> list[str]:
    """How NLLB, M2M-100 and mBART might name a language: deu_Latn, __de__, de_DE."""
    _, script, region = get_global("likely_subtags").get(language, "__").split("_")
    return [
        *(f"{name}_{script}" for name in _names(language)),
        f"__{language}__",
        *(f"{language}_{place}" for place in (region, "XX", "AR")),
    ]


def _names(language: str) -> list[str]:
    """Its code, and the three-letter ones that stand for it."""
    aliases = get_global("language_aliases")
    return [language, *(alias for alias, name in aliases.items() if name == language)]


@cache
def _pieces(folder: Path) -> dict[str, int]:
    return _load(folder).get_vocab()


@cache
def _load(folder: Path) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, split_special_tokens=True)


def tokenizer_for(name: str, model: Model, languages: tuple[str, str]) -> Tokenizer:
    """The one that corpus.tokenizer names, unless the model's base brings its own."""
    if not model.has_base:
        return TOKENIZERS[name]

    return BaseTokenizer(model, languages, TOKENIZERS[name])


def tokenizer_of(run: Run) -> Tokenizer:
    return tokenizer_for(run.tokenizer, run.model, run.languages)
