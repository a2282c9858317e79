"""Numbers, addresses, names and emoji come out as they were typed, whatever the model writes."""

import re
import string
from itertools import product

import numpy as np
import pytest
import torch

from pipeline import Translator
from pipeline.data.pairs import Pairs
from pipeline.decoding.constrained import required_search
from pipeline.decoding.next_word import NextWord
from pipeline.decoding.search import ranked, rescore
from pipeline.engines.names import Finder
from pipeline.models.stored import TrainedModel
from pipeline.models.systems import build
from pipeline.text.marks import filled, mark, placed
from pipeline.text.markup import Sentence
from pipeline.text.tokenizers import TOKENIZERS
from pipeline.text.vocabulary import EOS, SPECIALS, Vocabulary
from pipeline.translating.engine import Source

from ..helpers import BACKBONES, CPU, ROOT, small_run

KNOWN = {"a", "the", "man", "new", "in", "red", "box", "christmas", "stop", "ein", "mann"}
MARKED = [
    "Bus {4711} leaves at {10:45}.",
    "It is {3.5}, {1,000}, {-5}, {38 °C}, {$25}, {2½} or {15%}.",
    "See {https://example.org/a_b?x=1}, ({www.example.org/A_(b)}) or {example.com}.",
    "Write to {ann.lee+x@example.org} or {@ann} about {#summer}.",
    "A {7}-year-old man flies a {B-52} on {2019-06-22}; call {+49} {30 1234}.",
    "{İzmir} and {Дмитрий Иванов} read {日本語} and are {naïve}.",
    "A man {👨‍👩‍👧} waves {🇧🇷} {1️⃣} {1} time {→}",
    "{Kowalski} meets {Mr. O'Neil} and {Jean-Luc} in {New Delhi} with an {iPhone}.",
    "{Thomas} sings at Christmas, and I unicycle with an Italian man of Scottish birth at a {STOP} sign.",
    "Goats graze. Smiling children say: Call me!",
    "A MAN IN THE RED BOX",
]


def plain(marked):
    return re.sub("[{}]", "", marked)


def items(marked):
    return re.findall("{(.*?)}", marked)


def finder(language):
    def pieces(word):
        return 1 if word.lower() in KNOWN else (len(word) + 2) // 3

    return Finder(language, frozenset(string.printable + "äöüßÄÖÜ"), pieces)


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        *(("en", line) for line in MARKED),
        ("de", "Ein Mann gibt {Kowalski} einen Blasebalg und {3} Tulpen."),
    ],
)
def test_only_what_the_model_cannot_write_is_carried(language, marked):
    sentence = Sentence.of(plain(marked), (language, language))
    source, _ = Source(*sentence[:2]).with_items(finder(language)(sentence.text))
    braced = filled(source.text, {each: f"{{{text}}}" for each, text in source.written.items()})
    assert braced == marked


def test_in_a_script_without_spaces_only_the_unknown_character_is_carried():
    find = Finder("ja", frozenset("犬が匹走る。"), len)
    assert [item.written for item in find("犬が12匹走る鰐が走る。")] == ["12", "鰐"]


def test_what_has_no_stand_in_keeps_its_place():
    signs = [mark("sign", number) for number in range(3)]
    line = "{} a b {} c d {}".format(*signs)
    assert placed(signs, line, "E f g h i j.") == "{} E f g {} h i j {}.".format(*signs)


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
@torch.no_grad()
def test_the_search_finds_the_best_sentence_with_each_required_word_once(backbone):
    torch.manual_seed(0)
    vocabulary = Vocabulary((*SPECIALS, *"abcdef"), 9)
    system = build(small_run("nmt", *BACKBONES[backbone]), vocabulary, 0).eval()
    sources, required = [[3, EOS], [4, 5, EOS]], [[[5], [6, 7]], [[7], [3]]]
    next_word = NextWord(system, Pairs(sources, None, CPU).batch(np.arange(2)))
    found = required_search(next_word, torch.tensor([5, 4]), 100, 1.0, required, [7, 8])
    for source, words, limit, hypotheses in zip(sources, required, (5, 4), found, strict=True):
        valid = [
            (*ids, EOS)
            for length in range(limit)
            for ids in product(range(3, 8), repeat=length)
            if all(sum(map(ids.count, ways)) == 1 for ways in words)
        ]
        totals = dict(
            zip(valid, rescore(system, Pairs([source] * len(valid), valid, CPU)), strict=True)
        )
        assert [h.score for h in hypotheses] == pytest.approx(
            [totals[tuple(h.ids)] for h in hypotheses], abs=1e-4
        )
        best = max(total / len(ids) for ids, total in totals.items())
        assert ranked(hypotheses, 1.0)[0].score == pytest.approx(best, abs=1e-4)


@pytest.fixture(scope="module", params=["moses", "sentencepiece", "stored"])
def translator(request):
    """Untrained, or from a corpus with no digit and no name: none of them copies anything."""
    if (kind := request.param) == "stored":
        return Translator.load(ROOT / "tests/fixtures/format_1/vmmt_c-1")
    text = [f"A man in {word} ." for word in ("London", "Japan", "the red box", *"123456")] * 2
    text = list(map(TOKENIZERS[kind].normaliser("en"), [*text, string.ascii_lowercase + "x"]))
    codes = TOKENIZERS[kind].learn(text, 100)
    pieces = list(map(TOKENIZERS[kind].segmenter(codes, "en"), text))
    vocabulary = TOKENIZERS[kind].vocabulary(pieces, pieces)
    run = small_run().model_copy(update={"tokenizer": kind})
    torch.manual_seed(0)
    model = TrainedModel(build(run, vocabulary, 0).eval(), run, vocabulary, codes, {}, {})
    return Translator(model, CPU)


def test_each_item_comes_out_once(translator):
    many = "A man " + " in ".join(f"{{{number}}}" for number in range(101, 112))
    lines = [MARKED[0], *MARKED[2:4], "A man in {İzmir} {😀}", "{2} men, {2} boxes, {1} man", many]
    found = translator.nbest(map(plain, lines), n=2, beam=2)
    for line, translations in zip(lines, found, strict=True):
        for item, (text, _) in product(items(line), translations):
            alone = re.findall(rf"(?<![a-z\d]){re.escape(item)}(?![a-z\d])", text)
            assert len(alone) == items(line).count(item), text
    assert translator.translate([plain(lines[0])], beam=2) == [found[0][0].text]
    assert "4711" not in translator.translate([plain(lines[0])], carry=False)[0]


def test_a_line_with_no_word_to_translate_stays_as_it_is(translator):
    lines = ["4711", "https://example.org/A", "😀", "...", "日本語", "10:45 - 11:00"]
    assert translator.translate(lines) == lines


def test_scoring_hides_what_translating_hides(translator):
    def score(number):
        return translator.score([f"A man in box {number}."], [f"A man {number} in the box."])

    assert score("4711") == score("98765")
    kept, changed = translator.score(["A man 4711"] * 2, ["A man 4711", "A man 4712"])
    assert [changed] == pytest.approx(translator.score(["A man 4711"], ["A man 4712"], carry=False))
    assert kept != changed
