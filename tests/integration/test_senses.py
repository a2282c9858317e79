"""The inference of a word's sense, with a scripted translator and an encoder that reads names."""

import hashlib
import math
import tarfile
from pathlib import Path

import pytest
import torch

from pipeline.sensing.adviser import Senses
from pipeline.sensing.doubts import Doubter
from pipeline.sensing.fitting import Drafts, Line, fit_weights
from pipeline.sensing.looking import Looker
from pipeline.sensing.posterior import Weights
from pipeline.translating.checks import Checks
from pipeline.translating.engine import Photo, Search
from pipeline.translating.records import Request
from pipeline.translating.terms import Terms
from pipeline.translating.way import Way
from pipeline.words import ding as dictionary
from pipeline.words import wordnet
from pipeline.words.glossary import Glossary
from pipeline.words.lemmas import words_of
from pipeline.words.senses import Lexicon
from pipeline.words.shelf import shelved
from pipeline.words.wordnet import Synset

from ..helpers import CPU
from ..scripted import Scripted

DING = """# a comment
Kran {m} | Kräne {pl} :: crane | cranes
Kraniche {pl} (Gruidae) [ornith.] :: cranes (family)
Rabe {m} | Grauer Kranich {m} :: raven | common crane
Kuh {f}; Rind {n} | Kühe {pl}; Rinder {pl} :: cow | cows
Hund {m}; Köter {m} [pej.]; Rüde {m} :: dog
Hahn {m} | Hähne {pl} :: rooster | roosters
Perlhuhn {n} :: guinea fowl
Geflügel {n} :: fowl
Taube {f} | Tauben {pl} :: pigeon | pigeons
Kiefer {m} :: jaw
Kiefer {f} :: pine
Schild {m} :: shield
Schild {n} :: sign
Stift {m} :: pen
Pferch {m} :: pen
schießen {vi} :: to shoot
filmen {vt} :: to shoot sth.
Essgabel {f}; Forke {f}; Gabel {f} :: table fork; fork
"""
LINE, DRAFT, BIRD = "The crane stands.", "Der Kran steht.", "Der Kranich steht."
SCRIPT = {LINE: [DRAFT], "The [der Kranich] stands.": [BIRD]}
VALUES = {"drafted": 2, "own": 1, "familiar": 2, "shown": -2, "fit": 1, "definition_share": 0}
WEIGHTS = Weights(VALUES | {"sentence": 10, "context": 0}, "words", [])


class WordEyes:
    """A photo is some words, and suits a text by 10 logits for each of them that the text has."""

    words = "Kran", "Kranich", "Hund", "Pferd", "Rind", "Pferch", "filmen", "bird", "Kraniche"

    def __init__(self, *_):
        self.asked, self.seen = [], []

    def forget(self):
        pass

    def photos(self, pictures):
        self.seen += pictures
        return 10 * self._vectors([Path(picture).stem for picture in pictures])

    def texts(self, lines):
        self.asked += lines
        return list(self._vectors(lines))

    def _vectors(self, lines):
        return torch.tensor([[float(w in words_of(x)) for w in self.words] for x in lines])


@pytest.fixture(scope="module")
def ding(tmp_path_factory):
    (path := tmp_path_factory.mktemp("ding") / "de-en").write_text(DING, "utf-8")
    return path


@pytest.fixture
def ask(ding):
    def ask(engine, line, photo=None, terms=None, weights=WEIGHTS, checked=False, **sources):
        listed = {"entries": dictionary.entries(ding), "glosses": dictionary.glosses(ding)}
        doubter = Doubter(Lexicon("de", **listed | sources), dictionary.grammar(ding))
        looker = Looker("words", CPU, "de")
        looker.eyes = ask.eyes = WordEyes()
        advisers = [
            Terms(engine),
            *[Checks(engine)] * checked,
            Senses(engine, doubter, weights, looker),
        ]
        way = Way(engine, advisers, Glossary(engine.languages, str(ding)))
        return way.answer([Request(line, Photo(photo), terms=terms or {})], Search(), ignore)[0]

    return ask


def ignore(done):
    """Takes the progress."""


def test_the_dictionary_gives_usual_words_and_the_singular_of_a_family(ding):
    found = {key: [e.words for e in each] for key, each in dictionary.entries(ding).items()}
    assert found["crane"] == [("Kran",), ("Kranich",)]
    assert found["dog"] == [("Hund", "Rüde")]
    assert found["fork"] == [("Gabel", "Essgabel", "Forke")]
    assert dictionary.grammar(ding).noun("Kranich") == ("m", "Kraniche")


def test_a_cached_archive_is_unpacked(tmp_path, monkeypatch, ding):
    (archive := tmp_path / "vmmt" / dictionary.ARCHIVE).parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as files:
        files.add(ding, "ding-1.9/de-en.txt")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(dictionary, "INSTALLED", tmp_path / "absent")
    monkeypatch.setattr(dictionary, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    assert dictionary.locate("auto").read_text("utf-8") == DING
    assert dictionary.locate("none") is None


def test_a_file_is_read_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (path := tmp_path / "words").write_text("b a")
    reads = []

    def read(path):
        reads.append(path)
        return {word: len(word) for word in path.read_text().split()}

    assert [list(shelved(read, path).items()) for _ in range(2)] == [[("b", 1), ("a", 1)]] * 2
    path.write_text("ccc")
    assert (dict(shelved(read, path)), len(reads)) == ({"ccc": 3}, 2)


@pytest.mark.skipif(not wordnet.FOLDER.is_dir(), reason="needs Debian's wordnet-base")
def test_wordnets_senses_have_the_names_that_other_wordnets_use():
    synsets = wordnet.synsets()
    assert synsets["barrel"][0][:4] == ("02795528-n", "noun", 6, ("barrel", "gun barrel"))
    assert [each.uses for each in synsets["barrel"][:2]] == [8, 5]
    assert "01137138-v" in [each.name for each in synsets["shoot"]]  # Debian's is 18 further on


def test_the_probabilities_are_those_of_the_equation(ask):
    (choice,) = ask(Scripted(SCRIPT), LINE, "Kranich").choices
    prior = math.exp(0), math.exp(2)
    posterior = prior[0] * (1 + math.exp(10 - 2)), prior[1] * (1 + math.exp(0 - 2))
    assert choice[:3] == ("crane", "Kran", "Kranich")
    assert [sense.word for sense in choice.senses] == ["Kranich", "Kran"]
    bird = choice.senses[0]
    expected = prior[0] / sum(prior), posterior[0] / sum(posterior)
    assert (bird.without_photo, bird.with_photo) == pytest.approx(expected, abs=1e-3)


def test_a_kept_word_is_explained_too(ask):
    told = {}
    weights = Weights(VALUES | {"drafted": 1.5}, "words", [])
    for photo in ("Kran", "Hund", "Kran Kranich"):
        result = ask(Scripted(SCRIPT), LINE, photo, weights=weights)
        assert (result.translation, result.changes) == (DRAFT, ())
        told[photo] = result.choices[0].photo
    assert told == {"Kran": "agrees", "Hund": "is unrelated", "Kran Kranich": "cannot tell"}
    assert str(result.choices[0]).startswith("crane: Kran stays, the photo cannot tell: Kran 82%")


def test_a_sense_is_known_by_its_definition_and_a_wordnets_word(ask):
    senses = [
        Synset("1-n", "noun", 6, ("crane",), "lifts things", (), 0),
        Synset("2-n", "noun", 5, ("crane",), "a wading bird", (), 0),
    ]
    sources = {"synsets": {"crane": senses}, "wordnets": [{"1-n": ["Kran"], "2-n": ["Kranich"]}]}
    weights = Weights(VALUES | {"definition_share": 1, "guessed": -4}, "words", [])
    result = ask(Scripted(SCRIPT), LINE, "bird", None, weights, entries={}, **sources)
    assert (result.translation, result.choices[0].senses[0].definition) == (BIRD, "a wading bird")


@pytest.mark.parametrize(
    ("line", "draft", "photo", "asked", "again"),
    [
        ("Two cranes", "Zwei Kräne", "Kranich", "Two [alle Kraniche]", "Zwei Kraniche"),
        ("They shoot it", "Sie schießen", "filmen", "They shoot [filmen] it", "Sie filmen es"),
        ("A rooster", "Ein Roggen", None, "A [der Hahn]", "Ein Hahn"),
        ("A guinea fowl", "Ein Meeresvieh", None, "A [das Perlhuhn]", "Ein Perlhuhn"),
        ("A pine", "Ein Pinsel", None, "A [die Kiefer]", "Eine Kiefer"),
        ("An old fowl", "Ein alter Geflügel", None, "An old [das Geflügel]", "Ein altes Geflügel"),
        (
            "See this fowl",
            "Sieh diesen Geflügel",
            None,
            "See this [das Geflügel]",
            "Dieses Geflügel",
        ),
        ("A pigeon", "Ein Tauben", None, "A [die Taube]", "Eine Taube"),
        (
            "A crane by a pen",
            "Ein Kran bei einem Stift",
            "Kranich Pferch",
            "A [der Kranich] by a [der Pferch]",
            "Ein Kranich bei einem Pferch",
        ),
    ],
)
def test_plurals_verbs_rare_words_phrases_articles_and_two_words_at_once(
    ask, line, draft, photo, asked, again
):
    engine = Scripted({line: [draft], asked: [again]})
    weights = Weights(VALUES | {"own": -1}, "words", [])
    assert ask(engine, line, photo, weights=weights).translation == again
    assert engine.asked == [line, asked]


@pytest.mark.parametrize(
    ("line", "draft"),
    [
        ("A cow", "Eine Kuh"),
        ("Ask Mr Crane", "Fragen Sie Herrn Crane"),
        ("A dog", "Ein Hund"),
        ("My old dog", "Mein alter Hund"),
        ("With these dogs", "Mit diesen Hunden"),
        ("A pen for Pearl", "Für Pearl"),
    ],
)
def test_synonyms_names_and_words_of_one_sense_need_no_photo(ask, line, draft):
    assert ask(Scripted({line: [draft]}), line, "Rind Kranich").translation == draft
    assert ask.eyes.seen == []


@pytest.mark.parametrize(("again", "kept"), [("Sie filmten", True), ("Sie filmtenst", False)])
def test_a_verb_in_a_form_that_does_not_exist_is_dropped(ask, again, kept):
    engine = Scripted({"They shoot": ["Sie schießen"]}, default=[f"{again} filmen"])
    assert bool(ask(engine, "They shoot", "filmen", checked=True).changes) == kept


def test_a_noun_keeps_the_gender_of_its_sense(ask):
    engine = Scripted({"The sign": ["Das Schild"]})
    assert (ask(engine, "The sign").translation, engine.asked) == ("Das Schild", ["The sign"])


def test_a_plural_for_a_singular_stays_and_a_phrase_gets_no_wider_word(ask):
    engine = Scripted({"The pigeon": ["Die Tauben"], "A guinea pen": ["Ein Gineapfuhl"]})
    wide = {"guinea pen": [Synset("1-n", "noun", 6, ("guinea pen",), "", ("2-n", "pen"), 0)]}
    assert ask(engine, "The pigeon").translation == "Die Tauben"
    ask(engine, "A guinea pen", synsets=wide, wordnets=[{"2-n": ["Stall"]}], entries={})
    assert engine.asked == ["The pigeon", "A guinea pen"]


def test_rivals_are_not_encoded_once_the_photo_shows_the_drafts_sense(ask):
    ask(Scripted(SCRIPT), LINE, "Kran", weights=Weights(VALUES | {"drafted": 7}, "words", []))
    assert set(ask.eyes.asked) == {"ein foto: Kran"}


@pytest.mark.parametrize("again", ["Der Kran des Kranichs", "Der Vogel steht."])
def test_a_translation_that_keeps_the_old_word_or_lacks_the_new_is_dropped(ask, again):
    result = ask(Scripted({LINE: [DRAFT]}, default=[again]), LINE, "Kranich")
    assert (result.translation, result.changes) == (DRAFT, ())
    assert result.notes == ("Kranich may be a better word than Kran",)


@pytest.mark.parametrize(
    ("senses", "expected"), [("Kran", DRAFT), ("Kran; Pferd", DRAFT), ("Kran; Kranich", BIRD)]
)
def test_a_word_in_the_glossary_has_its_senses_and_no_others(ask, senses, expected):
    script = {
        f"The [{w}] stands.": [f"Der {w.split()[-1]} steht."]
        for w in ("der Kran", "der Kranich", "Pferd")
    }
    engine = Scripted(script, {BIRD: -9, "Der Pferd steht.": -9})
    assert ask(engine, LINE, None, {"crane": senses}).translation == DRAFT
    assert ask(engine, LINE, "Kranich", {"crane": senses}).translation == expected


@pytest.mark.parametrize(("line", "expected"), [(LINE, BIRD), ("The Kranich stands.", DRAFT)])
def test_without_a_dictionary_the_engines_alternative_serves_unless_it_is_a_copy(
    ask, line, expected
):
    assert ask(Scripted({line: [DRAFT, BIRD]}), line, "Kranich", entries={}).translation == expected


def test_an_alternative_for_one_word_never_replaces_a_phrase(ask):
    line, drafts = "The old crane", ["Der alte Kran", "Der alte Kranich"]
    phrase = {"old crane": [dictionary.Entry(("Altkran",), "noun", (), "", {})]}
    engine = Scripted({line: drafts}, default=["Der Kranich"])
    assert "alte" in ask(engine, line, "Kranich", entries=phrase).translation


def test_fitting_learns_to_trust_a_photo_only_if_the_references_follow_it(ding):
    doubter = Doubter(Lexicon("de", entries=dictionary.entries(ding)), dictionary.grammar(ding))
    texts = [f"The crane stands{'!' * i}" for i in range(1, 21)]
    drafts, looker = Drafts(), Looker("words", CPU, "de")
    looker.eyes = WordEyes()
    requests = [Request(text, number=i) for i, text in enumerate(texts)]
    Way(Scripted(default=[DRAFT]), [drafts]).answer(requests, Search(), ignore)
    cases = {text: drafts.cases[i] for i, text in enumerate(texts)}

    def mended(*pairs):
        lines = [Line("set", text, Photo(p), *sides) for text in texts for p, *sides in pairs]
        return fit_weights(lines, cases, doubter, looker)[0]["words"]["set"].get("mended", 0)

    assert mended(("Kran", DRAFT, BIRD), ("Kranich", BIRD, DRAFT), ("Hund", DRAFT, BIRD)) == 20
    noise = [(photo, DRAFT, BIRD) for photo in ("Kran", "Kranich", "Kranich", "Kranich")]
    assert mended(*noise, ("Kranich", BIRD, DRAFT)) == 0
