"""Which words of a sentence could have been translated in another sense. No photo is needed yet."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from .senses import WORD, Senses

SHORTEST = 3  # letters in a word that is looked up
STEM = 4  # letters that a word must have to be recognised inside a longer one
ENDING = 2  # letters that inflection may add


class Doubt(NamedTuple):
    """A source word, the word that the draft has for it, and its other senses."""

    word: str
    span: tuple[int, int]
    written: str
    rivals: list[str]

    def put(self, line: str, sense: str) -> str:
        """The source with the sense in the word's place. A translator copies and inflects it."""
        return line[: self.span[0]] + sense + line[self.span[1] :]


def doubts(line: str, draft: str, senses: Senses) -> list[Doubt]:
    """Where the draft has none of a word's senses, the nearest noun left over is taken for it."""
    written = list(WORD.finditer(draft))
    words = [word for word in WORD.finditer(line) if len(word[0]) >= SHORTEST]
    known = {word: senses.get(word[0].lower(), []) for word in words}
    found = {
        word: [
            each
            for each in written
            if any(is_form(each[0], one) for sense in own for one in (*sense.words, word[0]))
        ]
        for word, own in known.items()
    }
    taken = {each for matches in found.values() for each in matches}
    spare = [each for each in written[1:] if each not in taken and _is_noun(each[0])]
    result = []
    for word, own in known.items():
        if not (places := found[word] or spare):
            continue
        near = word.start() / len(line) * len(draft)
        used = min(places, key=lambda each: abs(each.start() - near))[0]
        same = [sense for sense in own if any(is_form(used, one) for one in sense.words)]
        kinds = {sense.kind for sense in same} or {"noun"}
        synonyms = {one for sense in same if is_form(used, sense.words[0]) for one in sense.words}
        rivals = [s.words[0] for s in own if s.kind in kinds and s.words[0] not in synonyms]
        if rivals:
            result.append(Doubt(word[0], word.span(), used, [*dict.fromkeys(rivals)]))
    return result


def swaps(draft: str, others: Sequence[str]) -> list[tuple[str, str, str]]:
    """The model's own alternatives: (word, other word, translation) where one long word differs."""
    found, words = [], _long_words(draft)
    for other in others:
        theirs = _long_words(other)
        edits = [e for e in SequenceMatcher(None, words, theirs).get_opcodes() if e[0] != "equal"]
        if len(edits) == 1 and edits[0][2] - edits[0][1] == edits[0][4] - edits[0][3] == 1:
            old, new = words[edits[0][1]], theirs[edits[0][3]]
            if not (is_form(old, new) or is_form(new, old)):
                found.append((old, new, other))
    return found


def is_form(written: str, word: str) -> bool:
    """Whether it is the word, perhaps inflected or at the end of a compound."""
    written, word = (
        each.lower().translate(str.maketrans("äöü", "aou")) for each in (written, word)
    )
    stems = [written[: len(written) - n] for n in range(ENDING + 1)]
    return any(stem.endswith(word) if len(word) >= STEM else stem == word for stem in stems)


def _is_noun(word: str) -> bool:
    """In German."""
    return len(word) >= STEM and word[0].isupper()


def _long_words(line: str) -> list[str]:
    return [word for word in WORD.findall(line) if len(word) >= STEM]
