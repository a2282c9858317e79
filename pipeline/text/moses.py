"""From a sentence as written to Multi30k's tokenised form."""

import re

from sacremoses import MosesPunctNormalizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from .characters import visible

# Words of Latin letters, commas after them, and perhaps a full stop: most captions.
PLAIN = re.compile(r"(?:[a-zß-öø-ÿ]+(?:-[a-zß-öø-ÿ]+)*,? )*([a-zß-öø-ÿ]+)(\.?)")


def languages() -> list[str]:
    """Those that Moses has rules for."""
    return sorted(set(NonbreakingPrefixes().available_langs.values()))


class Normaliser:
    """Lower-cases, normalises punctuation, and tokenises with escaping."""

    def __init__(self, language: str) -> None:
        self.normalizer = MosesPunctNormalizer(language)
        self.tokenizer = MosesTokenizer(language)
        self.abbreviations = set(self.tokenizer.NONBREAKING_PREFIXES)

    def __call__(self, line: str) -> str:
        """The result of `in_full`, without its sixty regular expressions where none would act."""
        if not (line := visible(line)):
            return line
        plain = PLAIN.fullmatch(line.lower())
        if not plain or plain[1] in self.abbreviations:
            return self.in_full(line)
        return plain[0].replace(",", " ,").replace(".", " .")

    def in_full(self, line: str) -> str:
        tokens = self.tokenizer.tokenize(self.normalizer.normalize(line.lower()), escape=True)
        return " ".join(tokens)
