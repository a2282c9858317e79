"""Lessons, and a base that learns from them."""

import hashlib
import re
from random import Random

import pytest
import torch

from pipeline import InputError, Request, Translator
from pipeline.bases.base_tokenizer import tokenizer_of
from pipeline.config.params import load_params
from pipeline.config.schema import Lessons
from pipeline.corpora import general
from pipeline.corpora.split import Split
from pipeline.engines.letters import UNKNOWN, Letters
from pipeline.models.stored import TrainedModel
from pipeline.support.download import fetch
from pipeline.support.files import read_json, read_lines
from pipeline.teaching.hiding import hide_in_pair
from pipeline.teaching.lessons import make_lessons
from pipeline.teaching.links import link
from pipeline.text.marks import MARK, TAUGHT, mark
from pipeline.words.grammar import Grammar, Noun
from stages import corpus

from ..bases import FAMILIES, make_base
from ..helpers import TINY, make_workspace, run_stages, small_run
from ..scripted import spelt

NOUNS = {"dog": "Hund", "tree": "Baum", "ball": "Ball", "table": "Tisch", "stone": "Stein"}
COLOURS = {"red": "roter", "blue": "blauer", "green": "grüner", "yellow": "gelber"}
PLACES = {"here": "hier", "there": "dort", "outside": "draußen"}
PAIRS = [  # the adjective follows its noun, as in French
    (f"A {colour} {noun} stands {place}.", f"Ein {ding} {farbe} steht {ort}.")
    for noun, ding in NOUNS.items()
    for colour, farbe in COLOURS.items()
    for place, ort in PLACES.items()
]
OTHERS = {"Kran", "Stuhl", "Zaun", "Korb", "Topf"}  # which no pair has
GRAMMAR = Grammar({word: Noun("m", f"{word}e") for word in [*NOUNS.values(), *OTHERS]})


def lessons(**changes):
    settings = {"enabled": True, "seed": 1, "captions": 99, "news": 0, "everyday": 0, "written": 0}
    captions = Split(*map(list, zip(*PAIRS, strict=True)), [f"{i}.jpg" for i in range(len(PAIRS))])
    settings |= {"terms": 0, "tags": 0} | changes
    return make_lessons(Lessons(**settings), ("en", "de"), GRAMMAR, captions, {})[0]


def test_words_are_linked_by_what_they_occur_with_and_not_by_their_places():
    links = link(*([re.findall(r"\w+", pair[side]) for pair in PAIRS] for side in (0, 1)))
    assert {(own.forward[1], own.forward[2], own.forward[4]) for own in links} == {(2, 1, 4)}


def test_a_term_is_the_word_that_the_translation_has():
    made = lessons(terms=1)
    told = [
        (re.search(r"\[(?:der )?(\w+)\]", spelt(s)), t)
        for s, t in zip(made.source, made.target, strict=True)
    ]
    told = [(found[1], target) for found, target in told if found]
    assert len(told) > 15 and all(word in target for word, target in told)
    assert {word for word, _ in told} & OTHERS


def test_tags_hold_words_that_translate_each_other():
    made, known = lessons(tags=1), NOUNS | COLOURS | PLACES
    held = [
        (words.lower(), re.search(rf"\{{{n} (.*?) {n}\}}", spelt(target))[1])
        for source, target in zip(made.source, made.target, strict=True)
        for n, words in re.findall(r"\{(\d) (\w+) \1\}", spelt(source))
    ]
    assert len(held) > 30 and all(known[word] == theirs for word, theirs in held if word in known)


def test_lessons_follow_their_seed_and_keep_their_images():
    one, again, other = (lessons(terms=0.5, tags=0.5, captions=20, seed=seed) for seed in (1, 1, 2))
    assert one == again != other and len(one) == 20
    for target, image in zip(one.target, one.images, strict=True):
        assert PAIRS[int(image.partition(".")[0])][1].split()[-1][:-1] in target


@pytest.mark.parametrize(
    ("source", "target", "hidden"),
    [
        (
            "Up 30% to $2.50 at 6 pm",
            "Um 18.00 Uhr um 30 Prozent auf 2,50 Dollar",
            "Um {c0} um {m0} auf {m1}",
        ),
        (
            "A <b>6 qt</b> pot for {name}",
            "Ein <b>6-qt</b>-Topf für {name}",
            "Ein {0 {m0} 0}-Topf für {t0}",
        ),
        ("A 10 ft ladder", "Eine 3 m lange Leiter", None),
        ("It is 10 miles away", "Es ist 16 Kilometer entfernt", None),
    ],
)
def test_a_pair_teaches_an_item_only_if_its_translation_kept_it(source, target, hidden):
    pair = hide_in_pair(source, target, ("en", "de"))
    assert (pair and spelt(pair[1])) == hidden


def test_nearly_all_of_the_written_pairs_make_lessons():
    for language in ("de", "fr"):
        split = general.read_general("written", ("en", language))
        sample = Random(0).sample(list(zip(split.source, split.target, strict=True)), 200)
        assert sum(bool(hide_in_pair(*pair, ("en", language))) for pair in sample) > 190


@pytest.mark.parametrize("family", FAMILIES)
def test_marks_and_lacked_letters_become_pieces_of_their_own(tmp_path, family):
    base = make_base(family, tmp_path / "base")
    tokenizer = tokenizer_of(small_run("nmt", "model.backbone=pretrained", f"model.base={base}"))
    line = f"{mark('open', 0)}Ein Ölhund{mark('close', 0)}{mark('sign', 0)} {mark('measure', 1)} rennt."
    pieces = tokenizer.segmenter(b"", "de")(line)
    own, vocabulary = tokenizer.vocabulary([], []), tokenizer.vocabulary([], [pieces] * 3)
    assert tokenizer.join(pieces) == line
    assert vocabulary.tokens[: own.outputs] == own.tokens
    assert {"Ö", *TAUGHT} <= set(vocabulary.tokens[own.outputs : vocabulary.outputs])
    assert 1 not in vocabulary.encode_target(pieces)


@pytest.mark.parametrize(
    ("language", "written", "spelling"),
    [
        (
            "de",
            "Zwei ?rzte aus ?sterreich und ein ?ltanker",
            "Zwei Ärzte aus Österreich und ein Öltanker",
        ),
        ("de", "Zwei Örzte in Ägypten", "Zwei Ärzte in Ägypten"),
        ("fr", "? la plage, un ?uf na?f", "À la plage, un œuf naïf"),
        ("de", "Ein Xq?zz", None),
    ],
)
def test_a_lacked_letter_is_the_one_that_makes_a_word(language, written, spelling):
    letters = Letters(set("äöüÜßéèêàâçîôùûÉ"), language)
    assert letters(written.replace("?", UNKNOWN), "") == spelling


def test_a_lacked_letter_of_a_copied_word_is_the_sources():
    assert Letters(set("äöü"), "de")("Ein JalapeÄo", "A jalapeño") == "Ein Jalapeño"


def test_a_local_copy_is_taken_by_its_name_and_checksum(tmp_path, monkeypatch):
    for folder, text in (("a", b"other"), ("b", b"right")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "news.eng").write_bytes(text)
    monkeypatch.setenv("VMMT_DATA", str(tmp_path))
    assert fetch("x/news.eng", hashlib.sha256(b"right").hexdigest(), "") == tmp_path / "b/news.eng"
    with pytest.raises(InputError, match="could not download"):
        fetch("x/news.eng", "0" * 64, "")


def test_lessons_need_a_base():
    with pytest.raises(InputError, match=r"lessons\.enabled needs model\.backbone: pretrained"):
        small_run("nmt", "lessons.enabled=true")


def test_the_graph_teaches_a_base_and_scores_what_the_command_writes(tmp_path, monkeypatch):
    base, lines = make_base("t5", tmp_path / "base"), ["Two men sing 7 songs for {name}."]
    teaching = (
        "taught",
        f"model.base={base}",
        "lessons.written=0",
        "model.rank=2",
        "decode.command=true",
    )
    small = *TINY[:-4], "pretrain.epochs=0", "finetune.epochs=1", "finetune.lr=0.01"
    folder = make_workspace(tmp_path / "work", *teaching, *small)

    def with_a_held_out_sentence(kind, languages):
        held = corpus.reader_of(params.corpus).read(params, tmp_path / "photos")["val"].source[0]
        return Split(
            [held, *lines],
            ["Etwas anderes steht hier.", "Zwei singen 7 Lieder für {name}."],
            [""] * 2,
        )

    params = load_params(folder / "params.yaml")
    monkeypatch.setattr(corpus, "read_general", with_a_held_out_sentence)
    run_stages(folder)
    assert read_lines(folder / "data/corpus/general/news.en") == lines
    assert read_json(folder / "data/lessons/counts.json")["everyday"] == 1
    model = TrainedModel.load(folder / "runs/models/nmt-1")
    fresh = type(model.system)(model.run, model.vocabulary, 0)
    assert not torch.equal(model.system.backbone.taught, fresh.backbone.taught)
    assert model.unsure == model.summary["selected"]["unsure"] < 0

    translator = Translator.load(folder / "runs/models/nmt-1")
    sources = read_lines(folder / "data/corpus/training/val.en")
    assert translator.translate(sources) == read_lines(
        folder / "runs/translations/nmt-1/val.detok.txt"
    )
    text = "A <b>red</b> dog of {a}, {b}, {c}, {d} and {e} runs 3.5 km."
    (result,) = translator.answer([Request(text)], beam=2)  # it has learnt next to nothing
    assert translator.engine.knows_terms and not MARK.search(result.translation)
    for item in ("<b>", "</b>", "{a}", "{b}", "{c}", "{d}", "{e}", "3,5 km"):
        assert result.translation.count(item) == 1
