"""What an English word can mean, and the target language's words for each meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from . import ding, omw, wordnet
from .frequency import zipf
from .lemmas import is_known, lemma, words_of
from .wordnet import Synset

# WordNet's categories of nouns that a camera can see: animals, artifacts, the body, food, places,
# natural objects, people, phenomena, plants, shapes and substances.
VISIBLE = {5, 6, 8, 13, 15, 17, 18, 19, 20, 25, 27}


class Votes(NamedTuple):
    """Why a word is among a sense's."""

    attested: bool = False  # a source that people wrote has it for this very sense
    induced: bool = False  # one that a program made has
    synonyms: float = 0  # the dictionary gives it for so many of the sense's other English words
    direct: bool = False  # it gives it for the English word itself
    general: bool = False  # it is a word for what the sense is a kind of

    @property
    def specific(self) -> bool:
        return self.attested or self.induced or self.synonyms > 0


class Sense(NamedTuple):
    kind: str  # noun, verb or adjective
    pool: Mapping[str, Votes]  # the likeliest word first
    definition: str = ""  # for people
    description: str = ""  # for the image-text encoder; without one, it goes by the word alone
    uses: int = 0  # in WordNet's tagged text
    rank: int = 0  # among WordNet's senses of that kind, from 1
    abstract: bool = False


@dataclass(frozen=True, eq=False)
class Lexicon:
    language: str
    synsets: Mapping[str, Sequence[Synset]] = field(default_factory=dict)
    wordnets: Sequence[
        Mapping[str, Sequence[str]]
    ] = ()  # one that people wrote, and an induced one
    entries: Mapping[str, Sequence[ding.Entry]] = field(default_factory=dict)
    glosses: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @lru_cache(2**12)  # noqa: B019 (there is one for each pair of languages)
    def senses(self, key: str) -> list[Sense]:
        """Of a lower-cased word or phrase in its dictionary form."""
        return [sense for sense in (*self._defined(key), *self._listed(key)) if sense.pool]

    @lru_cache(2**12)  # noqa: B019
    def is_akin(self, key: str, word: str) -> bool:
        """Whether the dictionary gives this word for the key, a synonym, or a kind of it: `bell pepper`."""
        synsets = self.synsets.get(key, ())
        kin = {key, *(w.lower() for each in synsets for w in each.words)}
        return not kin.isdisjoint(self.glosses.get(word, ()))

    def genders(self, key: str, word: str) -> str:
        """All that the dictionary gives the word as a translation of this key, the first one first."""
        return "".join(
            dict.fromkeys("".join(e.genders.get(word, "") for e in self.entries.get(key, ())))
        )

    def _defined(self, key: str) -> Iterator[Sense]:
        ranks = Counter[str]()
        for each in self.synsets.get(key, ()):
            attested, induced = self._in_wordnets(each.name)
            others = [word for word in each.words if word.lower() != key and not word.istitle()]
            shared = self._shared(others, each.kind, attested or induced)
            direct, abstract = self._words(key, each.kind), each.category not in VISIBLE
            general = () if attested or abstract else self._general(each)
            pool = {
                w: Votes(w in attested, w in induced, shared.get(w, 0), w in direct, w in general)
                for w in (
                    *attested,
                    *induced,
                    *(w for w in shared if shared[w] >= 0.5),
                    *direct,
                    *general,
                )
            }
            ranks[each.kind] += 1
            yield Sense(
                each.kind,
                dict(sorted(pool.items(), key=lambda pair: -self._trust(*pair))),
                each.definition,
                f"{', '.join([key, *others[:3]])}: {each.definition}",
                each.uses,
                ranks[each.kind],
                abstract and each.kind == "noun",
            )

    def _listed(self, key: str) -> Iterator[Sense]:
        """An entry that only repeats an earlier one's first word and its English is left out."""
        entries = reversed(self.entries.get(key, ()))
        distinct = {(each.words[0], *each[1:4]): each for each in entries}
        for words, kind, synonyms, gloss, _ in reversed(distinct.values()):
            names = ", ".join(dict.fromkeys([key, *synonyms])) + f" ({gloss})" * bool(gloss)
            usual = sorted(words, key=lambda word: zipf(word, self.language) < 2)
            yield Sense(kind, dict.fromkeys(usual, Votes(True)), names, names * (names != key))

    def _shared(self, synonyms: list[str], kind: str, own: Sequence[str]) -> dict[str, float]:
        """A synonym with many words has less of a vote for each. No wordnet's word votes for itself."""
        votes = defaultdict[str, float](float)
        for words in (self._words(synonym.lower(), kind) for synonym in synonyms):
            for word in (word for word in words if self.entries or word not in own):
                votes[word] += min(1, 5 / len(words))
        return votes

    def _trust(self, word: str, votes: Votes) -> float:
        """Only the order in which a sense's words are considered."""
        sources = 2 * votes.attested + votes.induced + min(votes.synonyms, 2) + 0.7 * votes.direct
        return sources + 0.4 * zipf(word, self.language)

    def _general(self, synset: Synset) -> Sequence[str]:
        if not synset.parent:
            return ()
        attested, induced = self._in_wordnets(synset.parent[0])
        plain = len(self.synsets.get(key := synset.parent[1].lower(), ())) < 4
        words = attested or induced or self._words(key, synset.kind) * plain
        return sorted(words, key=lambda word: -zipf(word, self.language))[:1]

    def _in_wordnets(self, name: str) -> list[Sequence[str]]:
        lists: list[Sequence[str]] = [each.get(name, ()) for each in self.wordnets]
        attested, induced = [*lists, (), ()][:2]
        if self.language == "de":  # a noun has a capital, and no other word has
            attested = [word for word in attested if word.islower() != name.endswith("n")]
        return [attested, [word for word in induced if self._is_headword(word)]]

    def _is_headword(self, text: str) -> bool:
        """An induced wordnet also has plurals, Latin names and English."""
        first, *rest = words_of(text) or [""]
        known = all(zipf(word, self.language) > 2 for word in rest) and is_known(
            first, self.language
        )
        return known and first.islower() and lemma(first, self.language) == first

    @lru_cache(2**14)  # noqa: B019
    def _words(self, key: str, kind: str) -> tuple[str, ...]:
        """The dictionary's. For a language without one, the wordnets serve."""
        lists = [entry.words for entry in self.entries.get(key, ()) if entry.kind == kind]
        for each in () if self.entries else self.synsets.get(key, ()):
            attested, induced = self._in_wordnets(each.name) if each.kind == kind else ((), ())
            lists.append(tuple(attested or induced))
        return tuple(dict.fromkeys(word for words in lists for word in words))


@cache
def lexicon_of(languages: tuple[str, str], dictionary: str = "auto") -> Lexicon:
    """Empty where there are no sources. `dictionary` is look.dictionary."""
    source, target = languages
    if source != "en" or dictionary == "none" or target not in omw.FILES:
        return Lexicon(target)
    path = ding.locate(dictionary) if target == "de" else None
    listed = (ding.entries(path), ding.glosses(path)) if path else ()
    return Lexicon(target, wordnet.synsets(), omw.wordnets(target), *listed)
