"""A base writes its unknown token where a letter that it lacks belongs. This finds the letter."""

import re
from collections.abc import Collection

from ..words.lemmas import is_known

UNKNOWN = "\ufffd"
LATIN = "ÄÖÜÀÉÇŒÊÈÂÎÔËÏÙÛäöüßàéçœêèâîôëïùûÿñÑ" + "".join(
    filter(str.isalpha, map(chr, range(0xC0, 0x21C)))
)


class Letters:
    def __init__(self, own: Collection[str], language: str) -> None:
        """`own` are the base's pieces."""
        self.lacked, self.language = [c for c in dict.fromkeys(LATIN) if c not in own], language
        self.doubtful = re.compile(rf"\w*[{UNKNOWN}{''.join(self.lacked)}][\w{UNKNOWN}]*")

    def __call__(self, translation: str, source: str) -> str | None:
        """None if a letter cannot be told. A taught model's own choice stays if it makes a word."""
        text = self.doubtful.sub(lambda found: self._spelt(found, source), translation)
        return None if UNKNOWN in text else text

    def _spelt(self, found: re.Match[str], source: str) -> str:
        word = found[0]
        if UNKNOWN not in word and (word in source or is_known(word, self.language)):
            return word
        at = next(i for i, c in enumerate(word) if c == UNKNOWN or c in self.lacked)
        capital = not at and (
            self.language == "de" or not re.search(r"\w", found.string[: found.start()])
        )
        letters = sorted(self.lacked, key=lambda letter: letter.isupper() != capital)
        tries = [word[:at] + letter + word[at + 1 :] for letter in letters]
        if copied := next((each for each in tries if each.lower() in source.lower()), None):
            return copied
        # A compound, such as Öltanker, goes by the longest known word that it starts with.
        for end in range(len(word), at + (len(word) > 1), -1) if UNKNOWN in word else [len(word)]:
            if known := next((each for each in tries if is_known(each[:end], self.language)), None):
                return known
        return word
