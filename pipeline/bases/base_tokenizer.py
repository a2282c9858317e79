"""A base's own pieces, and the prefix or language codes that tell it what to do."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from babel.core import get_global

from ..config.schema import Model, Run
from ..support.errors import InputError
from ..text.marks import TAUGHT, after_spaces, before_spaces
from ..text.tokenizers import TOKENIZERS, Step, Tokenizer
from ..text.vocabulary import EOS, SPACE, Frame, Vocabulary
from .pieces import pieces_of
from .snapshot import config_of, folder_of

T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
OFTEN = 3  # times that a letter must occur in the training text to be added


class BaseTokenizer(Tokenizer):
    """It reads text as written. `scored` is the tokeniser in whose form translations are scored."""

    name = "base"

    def __init__(self, model: Model, languages: tuple[str, str], scored: Tokenizer) -> None:
        self.model, self.languages, self.scored = model, languages, scored
        self.folder = folder_of(model)
        self.signs = set(pieces_of(self.folder).signs)

    def for_scoring(self, language: str) -> Step:
        return self.scored.normaliser(language)

    def learn(self, lines: list[str], merges: int) -> bytes:
        return b""

    def segmenter(self, codes: bytes, language: str, known: Collection[str] | None = None) -> Step:
        own = pieces_of(self.folder)
        split, whole = own.splitter(language == self.languages[1]), own.ids.keys() - self.signs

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
    """Refuses languages that the base lacks."""
    folder = folder_of(model)
    own, config, ours = pieces_of(folder), config_of(folder), order_of(folder).index

    def refuse(what: str) -> InputError:
        return InputError(f"the base {model.base} does not know {what}")

    def code(language: str) -> int:
        found = [own.ids[name] for name in _codes(language) if name in own.added]
        if not found:
            raise refuse(f"the language {language}")
        return ours(found[0])

    if config["model_type"] == "t5":
        if unknown := [language for language in languages if language not in T5_LANGUAGES]:
            raise refuse(f"the language {unknown[0]}; T5 has {', '.join(T5_LANGUAGES)}")
        task = "translate {} to {}:".format(*map(T5_LANGUAGES.get, languages))
        prefix = [own.ids.get(piece, own.first[1]) for piece in own.splitter()(task)]
        return Frame(tuple(map(ours, prefix)), lead=(ours(own.first[0]),))
    if config["model_type"] == "marian":
        names = [set(_names(language)) for language in languages]
        targets = [own.ids.get(f">>{name}<<") for name in sorted(names[1])]
        before = tuple(ours(i) for i in targets if i is not None)[:1]
        reads = own.languages[0] is None or names[0] & set(own.languages[0].split("+"))
        if not (reads and (before or own.languages[1] in {None, *names[1]})):
            raise refuse(f"{' to '.join(languages)}, only {own.languages[0]} to {own.languages[1]}")
        return Frame(before, lead=(ours(own.first[0]),))
    source, target = map(code, languages)
    if own.kind == "MBartTokenizer":  # mBART-25, not mBART-50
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


def tokenizer_for(name: str, model: Model, languages: tuple[str, str]) -> Tokenizer:
    """The one that corpus.tokenizer names, unless the model's base brings its own."""
    if not model.has_base:
        return TOKENIZERS[name]

    return BaseTokenizer(model, languages, TOKENIZERS[name])


def tokenizer_of(run: Run) -> Tokenizer:
    return tokenizer_for(run.tokenizer, run.model, run.languages)
