"""For a model that was not taught marks: words that it copies well stand in for the items."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import regex

from ..models.stored import TrainedModel
from ..text.characters import UNSPACED
from ..text.marks import MARK, kind_of
from ..text.vocabulary import BYTES
from ..translating.engine import Source
from .showing import MOST, Showing, shown_in, with_terms

# Many languages spell these alike. A model uses those that it reads and writes as one token.
NUMBERS = [str(number) for number in range(2, 13)]
NAMES = [
    names.split()
    for names in (
        "London Paris Berlin Chicago Boston Miami Seattle Texas China Japan",
        "Tom John Maria Anna David Peter Obama Elmo Elvis Batman",
        "Nike Adidas Pepsi Disney Walmart Lego Honda Toyota Sony Google",
    )
]
QUANTITIES = ("number", "measure", "clock")

# While a translation is made readable, a stand-in is a mathematical digit or letter: a word to
# the detokeniser and the truecaser, but one that has no case and that no model writes.
FIRST_DIGIT, FIRST_LETTER = 0x1D7CE, 0x1D400
SIGN = "[\U0001d7ce-\U0001d7d7\U0001d400-\U0001d409]"
SPACED = rf"[\w--{UNSPACED}]"
GLUED = regex.compile(rf"(?V1)(?<={SPACED})(?={SIGN})|(?<={SIGN})(?={SPACED})")
COMPOUND = regex.compile(rf"(?<={SIGN}) (?=-\w)|(?<=\w-) (?={SIGN})")


@dataclass(frozen=True)
class Swapped(Showing):
    """Here `shown` has those signs, and `words` the stand-ins."""

    words: dict[str, str] = field(default_factory=dict)

    def pieces(self, ids: Sequence[int], tokens: Sequence[str]) -> list[str]:
        signs = {
            i: sign
            for sign, own in zip(self.shown.values(), self.required, strict=False)
            for i in own
        }
        pairs = zip(ids, tokens, strict=False)
        return [re.sub(r"\w+", signs[i], token) if i in signs else token for i, token in pairs]

    def read(self, translation: str) -> str | None:
        return super().read(COMPOUND.sub("", GLUED.sub(" ", translation)))

    def target(self, translation: str) -> str:
        return shown_in(translation, self.words)


class StandIns:
    def __init__(
        self,
        model: TrainedModel,
        spellings: Callable[[str], list[int]],
        copying: Callable[[list[str]], list[float]],
    ) -> None:
        """`spellings` gives a word's ids as one token, and `copying` how surely sentences are copied."""
        vocabulary, self.copying, self.fluent = model.vocabulary, copying, model.run.model.has_base
        outputs = vocabulary.tokens[: vocabulary.outputs]
        self.barred = [i for i, t in enumerate(outputs) if t not in BYTES and re.search(r"\d", t)]
        self.ids = {word: ids for word in chain(["1"], NUMBERS, *NAMES) if (ids := spellings(word))}

    @cached_property
    def pools(self) -> list[list[str]]:
        """The numbers, then each kind of name, the most surely copied first."""
        pools = [[word for word in pool if word in self.ids] for pool in (NUMBERS, *NAMES)]
        words = list(chain(*pools))
        scores = dict(zip(words, self.copying([f"{word}." for word in words]), strict=True))
        return [sorted(pool, key=lambda word: -scores[word]) for pool in pools]

    def ways(self, source: Source, forced: bool) -> list[Showing]:
        """A base is first shown quantities as they are to be written, since a unit tells it much."""
        text, marks = with_terms(source), MARK.findall(source.text)
        items = [each for each in marks if kind_of(each) in ("thing", *QUANTITIES)]
        if not items or (self.fluent and not forced):
            shown = {each: source.written[each] for each in items}
            if any(kind_of(each) == "thing" for each in items):
                return []
            return [Showing(source, shown_in(text, shown), shown, strict=True)]
        ways = {}
        for turn in range(
            len(NAMES)
        ):  # with a place, a person and a brand, and with as many numbers
            words = self._choose(source, items[:MOST], turn)
            first = {
                each: FIRST_LETTER if kind_of(each) == "thing" else FIRST_DIGIT for each in words
            }
            signs = {each: chr(first[each] + i) for i, each in enumerate(words)}
            required = [self.ids[word] for word in words.values()]
            way = Swapped(source, shown_in(text, words), signs, required, words=words)
            ways[way.text] = way
        return list(ways.values())

    def _choose(self, source: Source, items: list[str], turn: int) -> dict[str, str]:
        """A small number may stand for itself, and 1 must, since the others make plurals."""
        taken, chosen = set(re.findall(r"\w+", source.text.title())), dict[str, str]()
        numbers, *kinds = self.pools
        names, numbers = list(chain(*kinds[turn:], *kinds[:turn])), numbers[turn:] + numbers[:turn]
        for each in items:
            typed, pool = source.written[each], names * (kind_of(each) == "thing") + numbers
            own = [typed] * (typed in self.ids and (turn == 0 or typed == "1"))
            if free := [word for word in own + pool if word not in taken]:
                chosen[each] = free[0]
                taken.add(free[0])
        return chosen
