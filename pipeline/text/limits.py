"""The longest sentence that is translated or scored. Multi30k's longest has under 100 words."""

from collections.abc import Iterable

from ..support.errors import InputError
from .characters import count_words

MAX_WORDS = 250  # or characters, of a script without spaces
MAX_CHARACTERS = 2000


def require_short(lines: Iterable[str], name: object, slack: int = 1) -> None:
    """`slack` multiplies the limits, for text that tokenising or translating has lengthened."""
    words, characters = slack * MAX_WORDS, slack * MAX_CHARACTERS
    for number, line in enumerate(lines, 1):
        if len(line) > characters or count_words(line) > words:
            raise InputError(
                f"{name}, line {number}: over the limit of {words} words or {characters} "
                "characters; put one sentence on each line"
            )
