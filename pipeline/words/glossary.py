"""A user's terms: how they are saved, and where a sentence mentions them."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import regex

from ..support.errors import InputError
from ..support.files import read_text
from ..text.characters import UNSPACED, visible
from ..text.marks import MARK, Word
from .grammar import Grammar, grammar_of
from .lemmas import is_inflected, lemma

TOKEN = regex.compile(rf"(?V1)(?={UNSPACED})\X|[\w--{UNSPACED}]+|[^\s\w-]")
GRAMMAR = re.compile(r"(.+?) *[({\[]([mfn])\.?(?:[,;] *(.+?))?[)}\]]")  # Couch (f, Couchs)
ARTICLES = {
    "de": {"der": "m", "die": "f", "das": "n"},
    "fr": {"le": "m", "un": "m", "la": "f", "une": "f"},
}
HEADERS = {"source", "term", "word", "english", "original"}
LONGEST = 200  # characters of a term
FORM = "expected a term and its translation, as in `crane: Kran; Kranich`"


class Listed(NamedTuple):
    text: str
    gender: str = ""
    plural: str = ""


class Entry(NamedTuple):
    term: str
    senses: list[list[Listed]]  # each with its synonyms, the one to use first

    @property
    def is_name(self) -> bool:
        """It stays as it is, and so its capitals count."""
        return self.term == self.senses[0][0].text and not self.term.islower()


class Mention(NamedTuple):
    start: int
    end: int
    senses: list[list[Word]]


@dataclass(frozen=True)
class Glossary:
    languages: tuple[str, str]
    dictionary: str = "auto"  # look.dictionary
    entries: Mapping[tuple[str, ...], Entry] = field(default_factory=dict)  # by lower-cased words

    def read(self, path: Path) -> Self:
        """Lines such as `crane: Kran; Kranich`, or a table: term, translation, gender, plural."""
        if path.is_dir() or not path.exists():
            raise InputError(f"the glossary {path} is not a file")
        entries: dict[tuple[str, ...], Entry] = {}
        for number, cells in _rows(path):
            if entries or cells[0].lower() not in {*HEADERS, self.languages[0]}:
                entry = self._entry(f"{path}, line {number}", *cells[:4])
                known = entries.setdefault(_key(entry.term), Entry(entry.term, [])).senses
                known += [sense for sense in entry.senses if sense not in known]
        return replace(self, entries=entries)

    def extended(self, terms: Mapping[str, str]) -> Self:
        """These overrule its own."""
        if not (
            isinstance(terms, Mapping)
            and all(isinstance(x, str) for x in (*terms, *terms.values()))
        ):
            raise InputError('terms must map text to text, as in {"sofa": "Couch"}')
        new = (self._entry(f"the term {term[:40]!r}", term, terms[term]) for term in terms)
        return (
            replace(self, entries={**self.entries, **{_key(e.term): e for e in new}})
            if terms
            else self
        )

    def find(self, text: str) -> list[Mention]:
        """From the left, the longest term at each place. Its first or last word may be inflected."""
        tokens, mentions, i = list(TOKEN.finditer(text)) if self.entries else [], [], 0
        while i < len(tokens):
            spans = (
                (tokens[i].start(), last.end(), n) for n, last in enumerate(tokens[i : i + 8], 1)
            )
            found = [(m, n) for start, end, n in spans if (m := self._mention(text, start, end))]
            mentions += [mention for mention, _ in found[-1:]]
            i += found[-1][1] if found else 1
        return mentions

    def _mention(self, text: str, start: int, end: int) -> Mention | None:
        typed, source = text[start:end], self.languages[0]
        *before, last = key = _key(typed)
        singular = lemma(last, source).lower(), last.removesuffix("s")
        keys = key, *((*before, form) for form in singular), (lemma(key[0], source), *key[1:])
        entry = next(filter(None, map(self.entries.get, keys)), None)
        if not entry or (entry.is_name and typed.replace("’", "'") != entry.term.replace("’", "'")):
            return None
        if entry.is_name:
            return Mention(start, end, [[Word(entry.term)]])
        inflected = key != _key(entry.term)
        verb = inflected and (last == _key(entry.term)[-1] or last.endswith(("ing", "ed")))
        senses: list[list[Word]] = []
        for sense in entry.senses:
            readings = [
                self._readings(listed, inflected, is_inflected(last, source)) for listed in sense
            ]
            for noun in (True, False)[verb:]:
                senses += filter(None, [[w for own in readings for w in own if w.noun == noun]])
        return Mention(start, end, senses) if senses else None

    def _readings(self, listed: Listed, inflected: bool, plural: bool) -> list[Word]:
        """As a noun, as a verb or adjective, or both, as far as the dictionary can tell."""
        text, language = listed.text, self.languages[1]
        grammar: Grammar = grammar_of(language, self.dictionary)
        words = text.split()
        head = words[-1 if grammar.head_last else 0]
        noun = grammar.as_noun(text, inflected)
        if plural and not inflected and head not in grammar.nouns:  # both are listed in the plural
            known = grammar.noun(lemma(head, language))
            noun = known and Word(text, True, known.gender, plural=True)
        if listed.gender:
            noun = (noun or Word(text, plural=inflected))._replace(gender=listed.gender)
            return [noun._replace(text=listed.plural) if inflected and listed.plural else noun]
        if language == "de":
            capital = any(word[0].isupper() for word in words)
            return [(noun or Word(text, plural=inflected)) if capital else Word(text, noun=False)]
        other = head in grammar.others or (not grammar.nouns and inflected and not plural)
        return [*filter(None, [noun]), *[Word(text, noun=False)] * other] or [Word(text)]

    def _entry(
        self, place: str, term: str, senses: str = "", gender: str = "", plural: str = ""
    ) -> Entry:
        def listed(text: str) -> Listed:
            if found := GRAMMAR.fullmatch(text):
                return Listed(found[1], found[2], found[3] or "")
            article, _, rest = text.partition(" ")
            told = (
                ARTICLES.get(self.languages[1], {}).get(article) if rest and text != term else None
            )
            own = (
                gender.lower()[:1] if re.fullmatch(r"(?i)m|f|n|(masc|fem|neut)\w*", gender) else ""
            )
            return Listed(rest if told else text, told or own, plural if own else "")

        term, senses = visible(term), visible(senses)
        cells = (
            [[senses]] if senses == term else [_split(",", sense) for sense in _split(";", senses)]
        )
        if not (_key(term) and cells and all(cells)) or MARK.search(term + senses + plural):
            raise InputError(f"{place}: {FORM}")
        if max(len(term), len(senses)) > LONGEST:
            raise InputError(f"{place}: over the limit of {LONGEST} characters for a term")
        return Entry(term, [list(map(listed, sense)) for sense in cells])


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's cells, by its number. Blank lines and comments are left out."""
    table = path.suffix.lower() in (".csv", ".tsv")
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip(" \t,;") or re.match(r"\s*(#|//)", line):
            continue
        delimiter = re.match(r'(?:"[^"]*"|[^",;\t])*([,;\t])', line)
        if "\t" in line or (table and delimiter):
            between = "\t" if "\t" in line or not delimiter else delimiter[1]
            cells = next(
                csv.reader([line[: 8 * LONGEST]], delimiter=between, skipinitialspace=True)
            )
        else:
            cells = re.split(r"[:\uff1a]", re.sub(r"\s#\s.*", "", line), maxsplit=1)
        yield number, [cell.strip() for cell in cells]


def _split(delimiter: str, text: str) -> list[str]:
    """But not inside brackets."""
    return list(filter(None, map(str.strip, re.split(rf"{delimiter}(?![^({{\[]*[)}}\]])", text))))


def _key(term: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(term.lower().replace("’", "'")))
