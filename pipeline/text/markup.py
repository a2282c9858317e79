"""Takes a text apart into sentences and what stands between them.

In a sentence, each item and each end of a tag is a mark. Markdown's emphasis and links, and square
brackets, count as tags.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import regex
import sentencex

from .characters import visible
from .items import find_items, hidden
from .marks import MARK, TAG, Kind, any_of, filled, kind_of, mark, number_of, partner_of

ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"]*+"|'[^']*+')*+)?/?"""
BLOCKS = (  # elements that no sentence runs through
    r"p|br|div|h[1-6r]|[ou]l|li|d[ltd]|t(?:able|head|body|[rdh])|img|figure|figcaption"
    r"|blockquote|section|title|body|html"
)
KEPT = r"""(?=[^<>]*(?:\btranslate=["']?no\b|\bnotranslate\b))"""
TOKEN = regex.compile(
    rf"""
      (?P<gap> \r\n | [\r\n] | <!--.*?--> | <!\[CDATA\[.*?\]\]> | <[!?][a-z][^<>]*+>
        | <(?P<name>script|style|pre){ATTRIBUTES}>.*?</(?P=name)\s*> | </?(?:{BLOCKS}){ATTRIBUTES}>
        | &(?:\#0*1[0-3]|\#x0*[a-d]|NewLine|\#823[23]|\#x202[89]); )
    | (?P<thing> <(?P<name>code|kbd|samp|var|tt|[a-z][\w:-]*+{KEPT}){ATTRIBUTES}>.*?</(?P=name)\s*>
        | (?P<ticks>`++)[^`\r\n]++(?P=ticks) | {MARK.pattern} )
    | (?P<element> <(?P<end>/)?(?P<name>[a-z][\w:-]*+){ATTRIBUTES}> )
    | [a-z]++://[^\s<>*\[\]{MARK.pattern[1:-1]}]++ | (?-i:\[\p{{Lu}}[\p{{Lu}}\d_]++\])(?!\()  # items
    | (?P<edge> !?\[ | \](?:\((?:[^()\r\n]|\([^()\r\n]*+\))*+\))? | \*{{1,3}} | _{{1,2}} | ~~ )
    | (?P<quote> ["“”„«»'\u2018’] )
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)
FAMILIES = {"!": "[", "]": "[", **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("\u2018’", "'")}
LIST_MARK = re.compile(r"\s*(?:(?:\(?\d{1,3}[.)]|\(?[a-z]\)|[-–•·]|#{1,6})\s+)?")
ENTITY = re.compile(r"&#?\w{1,32};")
ASIDE = re.compile(rf"\s|{any_of('open', 'close', 'sign')}")  # what no sentence starts or ends with
GAP = "\n"  # in the marked text
NAME = "Name"  # what the sentence splitter reads for an item

LONGEST = 40  # words and marks that are translated in one piece
CONJUNCTION = r"(?:and|but|or|while|wh(?:ich|o|ere|en)|because|although|so|as|und|aber|et|mais) "
JOINTS = [  # where a long sentence is cut, the best first
    re.compile(pattern)
    for pattern in (r"[;:] | [–—-] ", f", (?={CONJUNCTION})", ", ", f" (?={CONJUNCTION})", " ")
]


class Sentence(NamedTuple):
    text: str
    written: dict[str, str]  # for each mark; nothing for a tag's end that lies in another sentence
    continues: bool = False  # it is a later clause of a long one

    @classmethod
    def of(cls, text: str, languages: tuple[str, str]) -> Self:
        """Any text as one sentence, with no tags."""
        items = find_items(text := MARK.sub("", text), languages)
        text, marks = hidden(text, items)
        return cls(text, {each: item.written for each, item in zip(marks, items, strict=True)})


@dataclass(frozen=True)
class Line:
    parts: tuple[str | Sentence, ...]  # a string stays as it is
    escaped: str = ""  # those of & < > that were typed as entities

    @classmethod
    def parse(cls, typed: str, languages: tuple[str, str], quotes: bool = False) -> Self:
        """With `quotes`, quotation marks count as tags too."""
        entities = set(map(html.unescape, ENTITY.findall(typed)))
        marked = _Marked(typed, languages, quotes, "".join(s for s in "&<>" if s in entities))
        parts: list[str | Sentence] = []
        end = 0
        for start, stop, continues in _spans(marked.text, languages[0]):
            sentence = _sentence(marked.text[start:stop], marked.written)
            parts += marked.restored(end, start), sentence._replace(continues=continues)
            end = stop
        return cls((*parts, marked.restored(end, len(marked.text))), marked.escaped)

    @property
    def sentences(self) -> list[Sentence]:
        return [part for part in self.parts if isinstance(part, Sentence)]

    def joined(self, translations: Sequence[str]) -> str:
        """The text with these, which have their sentences' marks, in its sentences' places."""
        each = iter(translations)
        return "".join(
            part
            if isinstance(part, str)
            else filled(_escape(next(each), self.escaped), part.written)
            for part in self.parts
        )


def clauses(text: str, longest: int, anywhere: bool = True) -> list[tuple[int, int]]:
    """Spans of at most `longest` words and marks, cut at the best joint near each middle.

    A mere space is a joint only with `anywhere`.
    """
    if len(text.split()) + len(MARK.findall(text)) > longest:
        for joint in JOINTS if anywhere else JOINTS[:-1]:
            middle = [j for j in joint.finditer(text) if 0.2 < j.start() / len(text) < 0.8]
            if middle:
                cut = min(middle, key=lambda found: abs(found.start() - len(text) / 2))
                rest = [
                    (a + cut.end(), b + cut.end()) for a, b in clauses(text[cut.end() :], longest)
                ]
                return clauses(text[: cut.start()], longest) + rest
    return [(0, len(text))]


class _Marked:
    """A whole text with marks, and what each stands for."""

    def __init__(self, typed: str, languages: tuple[str, str], quotes: bool, escaped: str) -> None:
        self.escaped, self.written, self.gaps = escaped, dict[str, str](), list[str]()
        self.counts, self.text, end = Counter[Kind](), "", 0
        tokens = [t for t in TOKEN.finditer(typed) if t.lastgroup and (quotes or not t["quote"])]
        closers = _pairs(tokens)
        marks: dict[int, str] = {}
        for i, token in enumerate(tokens):
            if i in closers:
                marks[i] = self._new("open", token[0])
                marks[closers[i]] = partner_of(marks[i])
                self.written[marks[closers[i]]] = tokens[closers[i]][0]
            elif token["gap"]:
                marks[i] = GAP
                self.gaps.append(token[0])
            elif i not in marks and (token["thing"] or token["element"]):
                marks[i] = self._new("thing", token[0])
            if i in marks:
                self.text += self._read(typed[end : token.start()]) + marks[i]
                end = token.end()
        text, self.text, end = self.text + self._read(typed[end:]), "", 0
        for item in find_items(text, languages):
            self.text += text[end : item.start] + self._new(
                item.kind, _escape(item.written, escaped)
            )
            end = item.end
        self.text += text[end:]

    def _new(self, kind: Kind, written: str) -> str:
        self.written[new := mark(kind, self.counts[kind])] = written
        self.counts[kind] += 1
        return new

    def _read(self, text: str) -> str:
        """Entities as their characters, which may be white space or even marks."""
        text = ENTITY.sub(lambda found: html.unescape(found[0]), text)
        text = MARK.sub(lambda found: self._new("thing", f"&#{ord(found[0])};"), text)
        return re.sub(r"\s+", " ", text)

    def restored(self, start: int, end: int) -> str:
        gaps = iter(self.gaps[self.text.count(GAP, 0, start) :])
        first, *rest = _escape(self.text[start:end], self.escaped).split(GAP)
        return filled(first, self.written) + "".join(
            next(gaps) + filled(r, self.written) for r in rest
        )


def _pairs(tokens: Sequence[regex.Match]) -> dict[int, int]:
    """For each token that opens something, the one that closes it. No two pairs cross."""
    pairs, waiting = {}, list[tuple[str, int]]()
    for i, token in enumerate(tokens):
        text, before = token[0], token.string[max(token.start() - 1, 0) : token.start()] or " "
        after = token.string[token.end() : token.end() + 1] or " "
        if token["element"]:
            name, closes = token["name"].lower(), bool(token["end"])
            opens = not (closes or text.endswith("/>"))
        elif token["edge"] or token["quote"]:
            name, closes = FAMILIES.get(text[0], text), text[0] == "]"
            opens = not closes
            if name != "[":
                opens = not (before.isalnum() or after.isspace())
                closes = not (before.isspace() or after.isalnum())
        else:
            continue
        names = [own for own, _ in waiting] if closes else []
        if name in names:
            depth = len(names) - 1 - names[::-1].index(name)
            pairs[waiting[depth][1]], waiting = i, waiting[:depth]
        elif opens:
            waiting.append((name, i))
    return pairs


def _spans(text: str, language: str) -> Iterator[tuple[int, int, bool]]:
    """Of the sentences that have a word, without the signs and tags around them; and which continue."""
    for block in re.finditer(f"[^{GAP}]+", text):
        places = [i for i in range(*block.span()) if text[i] == " " or not ASIDE.match(text[i])]
        plain = MARK.sub(NAME, "".join(text[i] for i in places))
        places = [i for i in places for _ in MARK.sub(NAME, text[i])]
        end = len(LIST_MARK.match(plain)[0])  # type: ignore[index]
        for sentence in filter(None, map(str.strip, sentencex.segment(language, plain[end:]))):
            start = plain.index(sentence, end)
            end = start + len(sentence)
            first, last = places[start], places[end - 1] + 1
            for a, b in clauses(text[first:last], LONGEST):
                if any(map(str.isalpha, text[first + a : first + b])):
                    yield *_fitted(text, first + a, first + b), a > 0


def _fitted(text: str, start: int, end: int) -> tuple[int, int]:
    """The span takes in a tag at its edge only if the tag's other end lies among its words."""
    while ASIDE.match(text[start]):
        start += 1
    while ASIDE.match(text[end - 1]):
        end -= 1
    inside = {partner_of(tag) for tag in TAG.findall(text, start, end)}
    before, after = start, end
    while before and ASIDE.match(text[before - 1]) and text[before - 1] != GAP:
        before -= 1
        start = before if text[before] in inside else start
    while after < len(text) and ASIDE.match(text[after]) and text[after] != GAP:
        after += 1
        end = after if text[after - 1] in inside else end
    return start, end


def _sentence(text: str, written: dict[str, str]) -> Sentence:
    """With its marks numbered from 0, so that it is read as it would be alone."""
    lone = [partner_of(tag) for tag in TAG.findall(text)[::-1] if partner_of(tag) not in text]
    opening, closing = ("".join(m for m in lone if kind_of(m) == k) for k in ("open", "close"))
    text, counts, own = opening + text + closing, Counter[Kind](), dict[str, str]()
    for each in MARK.findall(text):
        if (kind := kind_of(each)) == "close":
            own[each] = mark(kind, number_of(own[partner_of(each)]))
        else:
            own[each] = mark(kind, counts[kind])
            counts[kind] += 1
    meant = {new: "" if old in lone else written[old] for old, new in own.items()}
    return Sentence(visible(filled(text, own)), meant)


def _escape(text: str, signs: str) -> str:
    return text.translate({ord(sign): html.escape(sign) for sign in signs})
