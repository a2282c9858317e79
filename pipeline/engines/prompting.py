"""What a chat model is told of a sentence, and how its answer is read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ..support.errors import InputError
from ..text.characters import visible
from ..text.items import Item, alone
from ..text.marks import MARK, TAG, filled, kind_of, number_of
from ..text.quantities import locale_of
from ..translating.engine import Source
from .showing import Showing, shown_in

FIELD = re.compile(r"\{(source|target|text)\}")
OURS = r"\{\d+\}|</?t\d+>"  # a placeholder, and a tag
# What chat templates are made of, such as <|im_end|>, <start_of_turn>, <image> and [/INST].
CONTROL = rf"<[^<>\s]{{1,64}}>|\[/?[A-Z][A-Z_]+\]|{OURS}|{MARK.pattern}"
LEGIBLE = ("number", "measure", "clock")  # the items that a sentence's grammar depends on

THOUGHT = re.compile(r"^.*</think>|<think>.*", re.DOTALL)
MARKUP = re.compile(rf"</?[A-Za-z][^<>]*>|{CONTROL}|[<>*`_\[\]{{}}]")
QUOTED = re.compile(r"[\"“„«]\s*([^\"“”„«»]+?)\s*[\"”“»]\.?")
COURTESY = re.compile(r"(?:sure|okay|ok|certainly|of course)\b.{0,60}[.!]|```\w*", re.IGNORECASE)


class Question(NamedTuple):
    text: str  # all that the model reads
    showing: Showing
    guarded: dict[str, str]  # by mark, what was typed that the model might take for its template

    def restored(self, translation: str) -> str | None:
        """With the source's own marks. None if an item is lost and there is another way to ask."""
        read = self.showing.read(translation)
        return read and filled(read, self.guarded)

    def lost(self, translation: str, tags: bool) -> list[str]:
        """The items that it lacks, and maybe the `tags`, as they were typed."""
        written, shown = self.showing.source.written, self.showing.shown
        lacked = (m for m in shown if shown[m] not in translation and (tags or not TAG.match(m)))
        return [written[each] for each in lacked if written[each]]

    def words(self, translation: str) -> list[str]:
        """Each word between spaces, as the model would have written it."""
        for each, typed in self.guarded.items():
            translation = alone(typed).sub(each, translation, count=1)
        return [shown_in(word, self.showing.shown) for word in translation.split()]


class Prompter:
    def __init__(self, prompt: str, languages: tuple[str, str], tokens: Iterable[str] = ()) -> None:
        """`tokens` are the model's special ones, if they are known."""
        self.prompt, self.names = (
            prompt,
            dict(zip(("source", "target"), map(name_of, languages), strict=True)),
        )
        self.control = re.compile("|".join([CONTROL, *map(re.escape, tokens)]))
        topic = rf"translat|{re.escape(self.names['target'])}"
        self.announcement = re.compile(rf"(?i)(?:here\b|[^:]*(?:{topic}))[^:]*:")
        self.quoting = re.compile(rf"(?i).*(?:{topic}).* (?:is|as|be|to):? (?=[\"“„«])")

    def questions(self, source: Source) -> Iterator[Question]:
        """First with numbers as they are to be written, then with placeholders for them too."""
        tokens = [t for t in self.control.finditer(source.text) if t[0] not in source.written]
        source, guarded = source.with_items([Item(*t.span(), "thing", t[0]) for t in tokens])
        source, marks = replace(source, raw=False), MARK.findall(source.text)
        items = [each for each in marks if not TAG.match(each)]
        hidden = {each: f"{{{number}}}" for number, each in enumerate(items, 1)}
        for tag in filter(TAG.match, marks):
            hidden[tag] = f"<{'/' * (kind_of(tag) == 'close')}t{number_of(tag) + 1}>"
        legible = {
            each: visible(source.written[each]) for each in items if kind_of(each) in LEGIBLE
        }
        for shown in [hidden | legible] * bool(legible) + [hidden]:
            showing = Showing(source, filled(source.text, shown), shown, strict=shown is not hidden)
            values = self.names | {"text": showing.text}
            text = FIELD.sub(lambda field: values[field[1]], self.prompt)  # noqa: B023
            yield Question(f"{' '.join(self._hints(showing))}\n\n{text}".lstrip(), showing, guarded)

    def translation(self, question: Question, answer: str) -> tuple[str, bool]:
        """Without the chat around it, or markup of the model's own; and whether it ends the answer."""
        showing = question.showing
        given = " ".join([showing.text, *(term.word.text for term in showing.source.terms)])
        lines = [visible(line) for line in THOUGHT.sub("", answer).splitlines()]
        for number, line in enumerate(lines, 1):
            if COURTESY.fullmatch(line) and any(lines[number:]) and not COURTESY.fullmatch(given):
                continue
            line = MARKUP.sub(lambda found: found[0] * (found[0] in given), line).strip()
            if self.announcement.match(line) and (
                ":" not in given or line.count(":") > given.count(":")
            ):
                line = line.partition(":")[2].strip()
            elif (lead := self.quoting.match(line)) and not QUOTED.search(given):
                line = line[lead.end() :]
            if (quoted := QUOTED.fullmatch(line)) and not QUOTED.fullmatch(showing.text):
                line = quoted[1]
            if line:
                return line, number == len(lines)
        return "", True

    def _hints(self, showing: Showing) -> Iterator[str]:
        source = showing.source
        if kept := [form for form in showing.shown.values() if re.fullmatch(OURS, form)]:
            yield f"Copy each of these to its place in the translation: {' '.join(kept)}."
        for start, end, word in source.terms:
            original = shown_in(source.text[start:end], showing.shown)
            yield f'Translate "{original}" as "{self.control.sub(" ", word.text)}", inflected as needed.'
        if source.wanted:
            yield f"The translation needs one of these words: {', '.join(source.wanted)}."


def name_of(language: str) -> str:
    if not ((locale := locale_of(language)) and locale.english_name):
        raise InputError(f"{language} is no language's code, such as de, pt-BR or zh-Hant")
    return locale.english_name
