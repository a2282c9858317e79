"""Multi30k's tokenisation: lower-case, normalise punctuation, Moses-tokenise with escaping."""

import re

from sacremoses import MosesPunctNormalizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

# Words of Latin letters, commas after them, and perhaps a full stop: most captions.
PLAIN = re.compile(r"(?:[a-zß-öø-ÿ]+(?:-[a-zß-öø-ÿ]+)*,? )*([a-zß-öø-ÿ]+)(\.?)")


def languages() -> list[str]:
    return sorted(set(NonbreakingPrefixes().available_langs.values()))


class Tokenizer:
    def __init__(self, language: str, kind: str = "moses") -> None:
        self.normalizer = MosesPunctNormalizer(language)
        self.tokenizer = MosesTokenizer(language)
        self.abbreviations = set(self.tokenizer.NONBREAKING_PREFIXES)

    def __call__(self, line: str) -> str:
        """The result of `moses`, without its sixty regular expressions where none would act."""
        if not line:
            return line
        plain = PLAIN.fullmatch(line.lower())
        if not plain or plain[1] in self.abbreviations:
            return self.moses(line)
        return plain[0].replace(",", " ,").replace(".", " .")

    def moses(self, line: str) -> str:
        tokens = self.tokenizer.tokenize(self.normalizer.normalize(line.lower()), escape=True)
        return " ".join(tokens)
