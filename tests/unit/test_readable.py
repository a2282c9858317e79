"""Tokenised, lower-cased text comes back as it was written."""

import pytest

from pipeline.support.files import read_lines
from pipeline.text.moses import Truecaser
from pipeline.text.tokenizers import MOSES, SENTENCEPIECE

from ..helpers import SHARED, needs_shared

FORMS = Truecaser.learn(["so Hund Mai Uhr Schild Stop Bart I Smith Mr Example Org G B S"]).forms


def round_trip(lines, language, forms=FORMS):
    return MOSES.readable(map(MOSES.normaliser(language), lines), language, forms)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("de", "Wie geht's dem Hund?"),
        ("de", "Es ist 10:45 Uhr, und es steht 3:2."),
        ("de", "Hier ist z.B. ein Hund bzw. ein Schild."),
        ("de", "Am 2. oder 3. Mai kostet es 5 € oder 3,50 €."),
        ("de", 'Ein "Stop"-Schild und/oder ein Hund.'),
        ("de", "Er hat einen Bart. Sie nicht."),
        ("en", "See https://example.org/a_b?x=1 or www.example.org/b, please."),
        ("en", "Have you seen https://example.org? It is new."),
        ("en", "Write to ann_lee@example.org."),
        ("en", "Some pets, e.g. the dog, eat at 5 p.m. in the U.S. with Mr. Smith."),
        ("en", "A sign says 'fresh fish' in red."),
        ("en", "A 'fresh fish' sign says 'no dogs'."),
        ("en", "The dogs' bowls and the cats' toys aren't Smith's."),
        ("en", 'A 12" pizza and a 14" pizza.'),
        ("en", 'A 12" pizza is "very good" at 5 o\'clock.'),
        ("en", 'Bus 7 "goes far" for $5, and I\'m #1. It is 3.5 or 1,000.'),
        ("de", 'Ein Hund".'),
        ("fr", "L'homme d'affaires est là !"),
    ],
)
def test_spaces_and_capitals_come_back(language, line):
    assert round_trip([line], language) == [line]


def test_sentencepiece_text_is_readable_as_it_is():
    assert SENTENCEPIECE.readable(["iPhone , 10 : 45"], "en", FORMS) == ["iPhone , 10 : 45"]


@needs_shared
@pytest.mark.parametrize("language", ["en", "de"])
def test_nearly_all_of_multi30k_gets_its_spaces_back(language):
    lines = read_lines(SHARED / f"multi30k/data/task1/raw/val.{language}.gz")
    plain = str.maketrans("„“”–", '"""-')
    same = [
        ours.lower() == line.lower().translate(plain)
        for ours, line in zip(round_trip(lines, language), lines, strict=True)
    ]
    assert sum(same) > 0.99 * len(lines)
