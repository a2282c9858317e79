"""Text as people write it: sentences, markup, capitals, numbers and negation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Translator
from pipeline.text.markup import Line
from pipeline.text.meaning import loses_negation, lost_numbers
from pipeline.text.plain import with_separators

from ..helpers import ROOT

LANGUAGES = "en", "de"


@pytest.fixture(scope="module")
def translate():
    translator = Translator.load(ROOT / "pretrained/multi30k-en-de")
    return lambda line: translator.translate([line])[0]


def test_each_sentence_comes_out_as_it_does_alone(translate):
    cat, dog = "A cat sleeps.", "A dog barks."
    assert translate(f"{cat} {dog}") == f"{translate(cat)} {translate(dog)}"
    assert (
        translate(f"2. <p><i>{cat} {dog}</i></p>")
        == f"2. <p><i>{translate(cat)} {translate(dog)}</i></p>"
    )
    assert len(Line.parse("St. Anne is 2.5 m tall, e.g. here.", "en", True).sentences) == 1


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("A <b>black</b> dog runs.", "Ein <b>schwarzer</b> Hund"),
        ("A man climbs a <b>mountain</b>.", "einen <b>Berg</b>"),
        (
            'A man in a <a href="?a&b">red <i>shirt</i></a>.',
            '<a href="?a&b">roten <i>Hemd</i></a>.',
        ),
        ('A "big" dog runs.', '"großer" Hund'),
        ("A man at Barnes &amp; Noble&#46;", "Barnes &amp; Noble."),
        ("A sign says 3 &lt; 4.", "&lt;"),
        ("<script>alert(1)</script>A cat sleeps.", "<script>alert(1)</script>Eine Katze"),
        ("A dog of {{user}} runs.", "{{user}}"),
        ("A man has %1$s dogs.", "%1$s"),
        ("A man in a BLUE shirt rides a HORSE.", "blauen Hemd reitet auf einem Pferd"),
        ("Twelve men stand in a row.", "Zwölf Männer"),
        ("2,500 people stand in a row.", "2.500"),
    ],
)
def test_what_was_typed_survives(translate, line, part):
    assert part in translate(line)


@pytest.mark.parametrize("line", ["A man isn't wearing a hat.", "The woman never smiles."])
def test_a_negation_survives(translate, line):
    assert loses_negation(line, "Ein Mann trägt einen Hut.", LANGUAGES)
    assert not loses_negation(line, translate(line), LANGUAGES)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("$1,234.50 for 10.5 cm or 1.5-2.5m", "$1.234,50 for 10,5 cm or 1,5-2,5m"),
        ("at 10:45 on 1.2.2020, version 2.5, www.a1.5.org, 1,2,3", None),
    ],
)
def test_only_quantities_change_their_separators(typed, expected):
    assert with_separators(typed, *LANGUAGES) == (expected or typed)
    assert with_separators(typed, "en", "xx") == typed


def test_a_number_may_be_spelt_or_part_of_a_word():
    assert not lost_numbers("Two men on a three-wheeler", "2 Männer auf einem Dreirad", LANGUAGES)


@given(
    st.lists(st.sampled_from(["<b>", "</b>", "<br>", "<x", "a", "Dog. ", " ", "<", "1. ", "<!--"]))
)
def test_a_line_loses_no_character(pieces):
    line = Line.parse(typed := "".join(pieces), "en", True)
    wraps = [wrap.opening + wrap.closing for each in line.sentences for wrap in each.wraps]
    assert sorted(line.joined([s.text for s in line.sentences]) + "".join(wraps)) == sorted(typed)
