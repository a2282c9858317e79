"""How a text is taken apart into sentences with marks, and put together again."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.text.marks import MARK, mark
from pipeline.text.markup import Line
from pipeline.translating.engine import Search
from pipeline.translating.records import Request
from pipeline.translating.way import Way

from ..scripted import Scripted, spelt


def parsed(text, languages=("en", "de")):
    return Line.parse(text, languages)


def unchanged(text, languages=("en", "de")):
    line = parsed(text, languages)
    return line.joined([sentence.text for sentence in line.sentences])


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("St. Anne is 2.5 m tall, e.g. here.", ["St. Anne is {m0} tall, e.g. here."]),
        ("2. <p><i>A cat sleeps. A dog barks.</i></p>", ["A cat sleeps.", "A dog barks."]),
        ("<em>An old man</em> sits. 😀", ["{0 An old man 0} sits."]),
        ("A <b>cat naps. A dog</b> barks.", ["A {0 cat naps. 0}", "{0 A dog 0} barks."]),
        (
            "A **big** [red *hat*](a_b.html) [laughs]",
            ["A {0 big 0} {1 red {2 hat 2} 1} {3 laughs 3}"],
        ),
        ("Run <code>ls -la</code> or `cd` in C:\\new\\a", ["Run {t0} or {t1} in {t2}"]),
        ('<i translate="no">Big Dog</i> meets [NAME] <x id="1"/>', ["{t0} meets {t1} {t2}"]),
        ("It opens at 6 p.m. A dog waits.", ["It opens at {c0}.", "A dog waits."]),
        ("A dog runs.&#10;A cat sleeps.\r\nNo", ["A dog runs.", "A cat sleeps.", "No"]),
        ("Vale Bros. Ltd. sold it to Oak & Co. We left.", ["{t0} sold it to {t1}.", "We left."]),
        ("A Co-op © 2019 Ann Lee/Wild Photos All rights", ["A Co-op {s0} All rights"]),
        ("A snowy hill © Ann Lee", ["A snowy hill"]),
        ("Add 1 tsp. of salt to 2 kg. Stir.", ["Add {m0} of salt to {m1}.", "Stir."]),
        ("A sign reads <![ here.", ["A sign reads {s0}![ here."]),
        (
            "3 dogs in a row, 2 in the park, the 1990s",
            ["3 dogs in a row, 2 in the park, the 1990s"],
        ),
        (f"A {mark('open', 0)} and a &#{ord(mark('term', 0))}; here", ["A {t0} and a {t1} here"]),
        ("<script>a. b</script><!-- c --> 10:45 ...", []),
    ],
)
def test_sentences_are_found_with_their_marks(text, sentences):
    assert [spelt(sentence.text) for sentence in parsed(text).sentences] == sentences


@pytest.mark.parametrize(
    ("typed", "german", "french"),
    [
        ("2,500 or 10.5", "2.500 or 10,5", "2 500 or 10,5"),
        ("$1,234.50 for 1.5-2.5m", "1.234,50 $ for 1,5-2,5 m", "1 234,50 $ for 1,5-2,5 m"),
        ("158 ° F, 30°C, 45° and 15%", *["158 °F, 30 °C, 45° and 15 %"] * 2),
        (
            "a 10-ft pole of $5 million",
            "a 10 ft pole of 5 Millionen $",
            "a 10 ft pole of 5 millions $",
        ),
        ("6 pm, 10.30 am, 12 am", "18 Uhr, 10:30 Uhr, 0 Uhr", "18 h, 10 h 30, 0 h"),
        ("a dime ($.10)", *["a dime (0,10 $)"] * 2),
        ("half past ten, a quarter past 2 pm", "10:30 Uhr, 14:15 Uhr", "10 h 30, 14 h 15"),
        ("Quarter to one, a quarter to 12 am", "12:45 Uhr, 23:45 Uhr", "12 h 45, 23 h 45"),
        ("from 3 to 6 pm", "from 15 Uhr to 18 Uhr", "from 15 h to 18 h"),
        ("open 9-5 pm", "open 9–17 Uhr", "open 9 h–17 h"),
        *[
            [typed] * 3
            for typed in (
                "at 10:45 on 1.2.2020, version 2.5, www.a1.5.org, 1,2,3",
                "<10 kg, ~3 m, 2^8, 13'' and a 12\" pizza",
                "Barnes &amp; Noble say 3 &lt; 4 at https://example.org/?a=1&amp;b=2",
            )
        ],
    ],
)
def test_quantities_take_the_targets_convention_and_keep_their_value(typed, german, french):
    assert (unchanged(typed), unchanged(typed, ("en", "fr"))) == (german, french)


@pytest.mark.parametrize("source", ["fr", "cs", "ru", "pl", "xx"])
def test_numbers_are_read_where_thousands_are_set_apart_by_a_space(source):
    assert unchanged("Il y a 3 chiens et 2 500 chats.", (source, "en")).count("3 chiens") == 1
    assert unchanged("a 2,5", (source, "en")) == ("a 2,5" if source == "xx" else "a 2.5")


def test_a_long_sentence_is_cut_at_its_clauses():
    clause = "a man in a red coat walks along the river with his two old dogs"
    line = parsed(text := ", and ".join([clause] * 8) + ".")
    assert len(line.sentences) > 2
    assert all(
        len(s.text.split()) <= 40 and s.text.rstrip(".").endswith("dogs") for s in line.sentences
    )
    assert unchanged(text) == text


PIECES = [
    "<b>",
    "</b>",
    "<i>",
    "</i>",
    "<br>",
    "<x",
    "<![",
    "<!--",
    "-->",
    "<",
    ">",
    "*",
    "**",
    "_",
    "[",
    "]",
]
PIECES += [
    "](a)",
    "`",
    '"',
    "a",
    "Dog. ",
    "dog ",
    " ",
    "1. ",
    "&amp;",
    "&#10;",
    "😀",
    " {name} ",
    " %s ",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_translator_that_changes_nothing_gives_the_text_back(text):
    assert unchanged(text).split() == text.split()


class Careless(Scripted):
    """Writes the words backwards, and so with their tags in disorder."""

    def _answers(self, source):
        return [super()._answers(source)[0]._replace(text=" ".join(source.text.split()[::-1]))]


@st.composite
def well_formed(draw, depth=0):
    leaves = st.sampled_from(["dog", "a red hat", "runs. It", "{name}", "10 kg", "<br>", "&#10;"])
    parts = draw(
        st.lists(leaves if depth > 1 else leaves | well_formed(depth + 1), min_size=1, max_size=4)
    )
    tag = "biu"[depth]
    return f"<{tag}>{' '.join(parts)}</{tag}>" if depth else " ".join(parts)


@settings(max_examples=150)
@given(well_formed())
def test_whatever_an_engine_writes_tags_balance_and_items_are_whole(text):
    (result,) = Way(Careless()).answer([Request(text)], Search(), lambda done: None)
    out, waiting = result.translation, []
    assert not MARK.search(out) and "\n" not in out
    for whole in ("{name}", "10 kg", "<br>", "&#10;", "<i>", "<u>"):
        assert out.count(whole) == text.count(whole)
    for end, name in re.findall("<(/?)([iu])>", out):
        assert waiting.pop() == name if end else not waiting.append(name)
    assert not waiting


@settings(max_examples=300)
@given(st.text(max_size=30) | st.text("<>![]&#;*`\"' a1.\U000f0000", max_size=20))
def test_any_text_gets_a_result_of_as_many_lines(text):
    (result,) = Way(Scripted()).answer([Request(text)], Search(), lambda done: None)
    assert (result.error, result.translation.count("\n")) == ("", text.count("\n"))
