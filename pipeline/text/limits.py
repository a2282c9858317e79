"""The longest sentence that is translated or scored. Multi30k's longest has under 100 words."""

from collections.abc import Iterable

from ..support.errors import InputError
from .characters import count_words

MAX_WORDS = 250  # or characters, of a script without spaces
MAX_CHARACTERS = 2000


def is_short(line: str, slack: int = 1) -> bool:
    return len(line) <= slack * MAX_CHARACTERS and count_words(line) <= slack * MAX_WORDS


def too_long(place: str, slack: int = 1) -> InputError:
    return InputError(
        f"{place}: over the limit of {slack * MAX_WORDS} words or {slack * MAX_CHARACTERS} "
        "characters (in a script without spaces, each character is a word); "
        "put one sentence on each line"
    )


def require_short(lines: Iterable[str], name: object, slack: int = 1) -> None:
    """`slack` multiplies the limits, for text that tokenising or translating has lengthened."""
    for number, line in enumerate(lines, 1):
        if not is_short(line, slack):
            raise too_long(f"{name}, line {number}", slack)
