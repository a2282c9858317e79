"""Finds dictionary words in a translation, in whatever form it has them."""

from ..words.lemmas import WORD, lemma, remembered, words_of

JOINING = {"de"}  # languages that write a compound as one word, and a noun with a capital


class Written:
    def __init__(self, text: str, language: str) -> None:
        self.words, self.joins = words_of(text), language in JOINING
        self.small = [word.lower() for word in self.words]
        self.after_comma = [text[: found.start()].endswith(", ") for found in WORD.finditer(text)]
        self.forms = [set(_forms(word, language)) for word in self.words]
        if self.joins:  # a verb's prefix may stand apart: schaut zu
            prefixes = [word for word in self.small[1:] if len(word) < 7]
            for word, forms in zip(self.words, self.forms, strict=True):
                forms |= {each + lemma(word, language) for each in prefixes if word.islower()}
        self.all, self.text = set[str]().union(*self.forms), " ".join(self.small)

    def places(self, word: str) -> list[int]:
        """Of the words that are a form of it, or a compound with it. A phrase needs all its parts."""
        if not word.isalpha():
            parts = [self._places(part.lower()) for part in words_of(word) if len(part) > 2]
            return [i for part in parts for i in part] if all(parts) else []
        found = self._places(word.lower())
        if not (found and self.joins):
            return found
        return [i for i in found if not i or word[0].isupper() == self.words[i][0].isupper()]

    def _places(self, word: str) -> list[int]:
        if word not in self.all and not (self.joins and word in self.text):
            return []
        return [
            i
            for i, (small, forms) in enumerate(zip(self.small, self.forms, strict=True))
            if word in forms or (self.joins and _is_part(word, small))
        ]


def _is_part(word: str, compound: str) -> bool:
    if len(word) > 3:
        return word in compound and len(compound) > len(word) + 2
    return len(compound) > len(word) + 3 and (compound.startswith(word) or compound.endswith(word))


@remembered
def _forms(word: str, language: str) -> tuple[str, ...]:
    small = word.lower()
    endings = ("e", "n", "s", "en", "er", "es", "em") if len(word) > 4 else ()
    lemmas = (lemma(each, language).lower() for each in (word, small))
    return small, *lemmas, *(small.removesuffix(ending) for ending in endings)
