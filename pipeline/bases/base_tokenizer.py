"""A base's own pieces, and the prefix or language codes that tell it what to do."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from ..config.schema import Model, Run
from ..support.errors import InputError, suggestion
from ..text.marks import TAUGHT, after_spaces, before_spaces
from ..text.tokenizers import TOKENIZERS, Step, Tokenizer
from ..text.vocabulary import EOS, SPACE, Frame, Vocabulary
from .languages import find, is_group
from .pieces import pieces_of
from .snapshot import config_of, described

T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
MADLAD_TAG = re.compile(r"<2([a-z]{2,3}(?:_\w+)?)>")
MARIAN_TAG = re.compile(r">>(\w+)<<")
CODE = re.compile(r"([a-z]{2,3}_[A-Z][A-Za-z]+)|__(\w+)__")  # NLLB's and mBART's, or M2M-100's
OFTEN = 3  # times that a letter must occur in the training text to be added


class BaseTokenizer(Tokenizer):
    """It reads text as written. `scored` is the tokeniser in whose form translations are scored."""

    name = "base"

    def __init__(self, model: Model, languages: tuple[str, str], scored: Tokenizer) -> None:
        self.model, self.languages, self.scored = model, languages, scored
        self.folder = described(model)
        self.signs = set(pieces_of(self.folder).signs)

    def for_scoring(self, language: str) -> Step:
        return self.scored.normaliser(language)

    def learn(self, lines: list[str], merges: int) -> bytes:
        return b""

    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        own = pieces_of(self.folder)
        split = own.splitter(language == self.languages[1])
        whole = own.ids.keys() - self.signs - set(_by_code(MADLAD_TAG, own.ids).values())

        def segment(line: str) -> str:
            """What the base lacks, and text that spells a special token, goes letter by letter."""
            pieces = split(before_spaces(line))
            return " ".join(piece if piece in whole else " ".join(piece) for piece in pieces)

        return segment

    def join(self, line: str) -> str:
        text = "".join(piece for piece in line.split() if piece not in self.signs)
        return after_spaces(" ".join(text.replace(SPACE, " ").split()))

    def vocabulary(self, sources: Iterable[str], targets: Iterable[str]) -> Vocabulary:
        """The base's pieces, then the text's letters that it lacks, then the marks if any occur."""
        own = pieces_of(self.folder).ids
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
    first = pieces_of(folder).first
    return list(dict.fromkeys([*first, *range(config_of(folder)["vocab_size"])]))


def frame_of(model: Model, languages: tuple[str, str]) -> Frame:
    """Refuses languages that the base lacks, and needs none of its weights for that."""
    folder = described(model)
    own, config, ours = pieces_of(folder), config_of(folder), order_of(folder).index
    start = config.get("decoder_start_token_id")
    lead = (ours(own.first[0] if start is None else start),)

    def refuse(what: str) -> InputError:
        return InputError(f"the base {model.base} does not know {what}")

    def token(language: str, tokens: dict[str, str], note: str = "") -> str:
        if not (code := find(language, tokens)):
            raise refuse(f"the language {language}; {note or suggestion(language, tokens)}")
        return tokens[code]

    def ids(*pieces: str) -> tuple[int, ...]:
        return tuple(ours(own.ids.get(piece, own.first[1])) for piece in pieces)

    if config["model_type"] == "t5":
        if tags := _by_code(MADLAD_TAG, own.ids):
            pieces = own.splitter()(tag := token(languages[1], tags))
            return Frame(ids(*(pieces if tag in pieces else [tag])), lead=lead)
        names = (token(x, T5_LANGUAGES, f"T5 has {', '.join(T5_LANGUAGES)}") for x in languages)
        return Frame(ids(*own.splitter()("translate {} to {}:".format(*names))), lead=lead)
    if config["model_type"] == "marian":
        tags, (reads, writes) = _by_code(MARIAN_TAG, own.ids), own.languages
        code = find(languages[1], tags)
        if not (_has(reads, languages[0]) and (code or _has(writes, languages[1], not tags))):
            raise refuse(f"{' to '.join(languages)}, only {reads} to {', '.join(tags) or writes}")
        return Frame(ids(tags[code]) if code else (), lead=lead)
    source, target = ids(*(token(language, _by_code(CODE, own.added)) for language in languages))
    if own.kind == "MBartTokenizer":  # mBART-25, not mBART-50
        return Frame(after=(EOS, source), lead=(target,))
    return Frame((source,), lead=(EOS, target))


def _by_code(pattern: re.Pattern[str], tokens: Iterable[str]) -> dict[str, str]:
    """The tokens that name a language, by its code."""
    found = filter(None, map(pattern.fullmatch, tokens))
    return {match[match.lastindex or 0]: match[0] for match in found}


def _has(said: str | None, language: str, in_groups: bool = True) -> bool:
    """Whether what a Marian model says of one side may include the language."""
    codes = (said or "").split("+")
    return not said or bool(find(language, codes)) or (in_groups and any(map(is_group, codes)))


def tokenizer_for(name: str, model: Model, languages: tuple[str, str]) -> Tokenizer:
    """The one that corpus.tokenizer names, unless the model's base brings its own."""
    if not model.has_base:
        return TOKENIZERS[name]

    return BaseTokenizer(model, languages, TOKENIZERS[name])


def tokenizer_of(run: Run) -> Tokenizer:
    return tokenizer_for(run.tokenizer, run.model, run.languages)
