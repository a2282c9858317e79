"""From a request to its result, over an engine that answers from a script."""

import pytest

from pipeline.support.errors import InputError
from pipeline.text.marks import Word
from pipeline.translating.checks import Checks
from pipeline.translating.engine import Search
from pipeline.translating.records import Request
from pipeline.translating.terms import Terms
from pipeline.translating.way import Way
from pipeline.words import glossary as glossaries
from pipeline.words import grammalecte
from pipeline.words.glossary import Glossary

from ..scripted import Scripted

DING = """Couch {f} | Couchen {pl} :: couch | couches
Tisch {m} | Tische {pl} :: table | tables
Schuh {m} | Schuhe {pl} :: shoe | shoes
"""


@pytest.fixture
def glossary(tmp_path):
    (tmp_path / "ding").write_text(DING)
    return Glossary(("en", "de"), str(tmp_path / "ding"))


def answer(engine, *requests, glossary=None, n=1):
    way = Way(
        engine, [Terms(engine), Checks(engine)], glossary or Glossary(engine.languages, "none")
    )
    given = [Request(each) if isinstance(each, str) else each for each in requests]
    results = way.answer(given, Search(n), lambda done: None)
    return results if len(results) > 1 else results[0]


def test_a_bad_request_says_so_and_spoils_no_other():
    bad = [
        Request(7),
        Request("a " * 1001),
        Request("a", languages=("en", "fr")),
        Request("a", terms={"a": ""}),
    ]
    *refused, good = answer(Scripted({"A dog.": ["Ein Hund."]}), *bad, "A dog.")
    assert (good.translation, good.error) == ("Ein Hund.", "")
    causes = "is int, not text", "limit of 1000 words", "en to de, not en to fr", "the term 'a'"
    assert all(
        cause in r.error and not r.translation for cause, r in zip(causes, refused, strict=True)
    )


def test_alternatives_are_made_of_each_sentences_next_best():
    engine = Scripted({"A dog.": ["Ein Hund.", "Der Hund."], "A cat.": ["Eine Katze."]})
    result = answer(engine, "A dog. A cat.", n=3)
    assert [each.text for each in result.alternatives] == ["Der Hund. Eine Katze."]
    assert result.score > result.alternatives[0].score


@pytest.mark.parametrize(
    ("line", "translation", "note"),
    [
        ("A man isn't wearing a hat.", "Ein Mann trägt einen Hut.", "a negation is lost"),
        ("The shop is not closed.", "Unser Laden ist geschlossen.", "a negation is lost"),
        (
            "A man without shoes cannot go.",
            "Ein Mann ohne Schuhe kann gehen.",
            "a negation is lost",
        ),
        ("A man wears a hat.", "Ein Mann trägt keinen Hut.", "a negation is added"),
        (
            "Translate Czech to French.",
            "Ins Französische.",
            "the text was taken for an instruction",
        ),
        ("A man without a hat.", "Ein Mann mit Hut.", "the word without may be lost"),
        ("Twelve men stand.", "Zwei Männer stehen.", "the number 12 is lost"),
        ("Men stand.", "14 Männer stehen.", "the number 14 is added"),
        ("It is 10 feet long.", "Es ist 10 Meter lang.", "the unit feet is lost"),
        ("Apples for $4.", "Äpfel für {m0} Euro.", "the unit Euro is added"),
        ("A man meets Wrzesniak.", "Ein Mann trifft jemanden.", "the name Wrzesniak is lost"),
        ("Two dogs play outside.", "Two dogs play outside.", "the text is not translated"),
        (
            "A dog.",
            "Ein Hund und eine Katze und ein Hund und eine Katze.",
            "the translation is far longer than its source",
        ),
        ("A damp cloth.", "Ein damp Tuch.", "damp is not translated"),
        ("A dragonfly.", "Eine Qulibrolle.", "Qulibrolle is not a known word"),
        ("Ein Hund läuft über die grüne Wiese.", "Ein Hund.", "the text seems to be in de, not en"),
        (
            "A man in a red coat walks along the river with several very old dogs nearby.",
            "Ein Mann in einem roten Mantel.",
            "the translation is cut short",
        ),
    ],
)
def test_what_cannot_be_mended_is_noted(line, translation, note):
    assert note in answer(Scripted(default=[translation]), line).notes


@pytest.mark.parametrize(
    ("line", "translation"),
    [
        ("Zoë smiles in Çeşme.", "Zoë lächelt in Çeşme."),
        ("A gas cylinder.", "Eine Gasflasche."),
        ("A no parking sign.", "Ein Parkverbotsschild."),
        ("A man with no shirt.", "Ein Mann ohne Hemd."),
        ("It is not possible.", "Es ist unmöglich."),
        ("Two men on a three-wheeler", "2 Männer auf einem Dreirad"),
        ("It is 10 feet long.", "Es ist zehn Fuß lang."),
        ("A man from Austria in the 1980s.", "Ein Mann aus Österreich in den 80er Jahren."),
    ],
)
def test_a_sound_translation_has_no_note(line, translation):
    assert answer(Scripted(default=[translation]), line).notes == ()


@pytest.mark.parametrize(
    ("target", "translation"), [("fr", "2 500 chiens, deux chats"), ("cs", "2 500 psů, Dva")]
)
def test_numbers_may_be_spaced_or_spelt_in_any_language(target, translation):
    engine = Scripted(default=[translation], languages=("en", target))
    assert not [note for note in answer(engine, "2500 dogs, 2 cats").notes if "number" in note]


@pytest.mark.parametrize(("cost", "kept"), [(8, True), (40, False)])
def test_a_lost_negation_is_asked_for_again_but_not_forced_in_at_any_price(cost, kept):
    line, wrong, right = "A man is not sad.", "Ein Mann ist traurig.", "Ein Mann ist nicht traurig."
    result = answer(Scripted({line: [wrong], f"{line} !": [right]}, {right: -cost}), line)
    assert result.translation == (right if kept else wrong)
    assert ("a negation is lost" in result.notes) != kept


def test_a_lost_number_travels_as_an_item_and_comes_back_spelt():
    engine = Scripted(
        {"Twelve men stand.": ["Zwei Männer stehen."], "{n0} men stand.": ["{n0} Männer stehen."]}
    )
    result = answer(engine, "Twelve men stand.")
    assert (result.translation, result.notes) == ("Zwölf Männer stehen.", ())


def test_a_sentence_that_is_cut_short_is_translated_by_its_clauses():
    first, second = (
        "A man in a red coat walks along the river",
        "while several old dogs follow him.",
    )
    script = {first: ["Ein Mann in einem roten Mantel geht am Fluss entlang."]}
    script[second] = ["Während ihm mehrere alte Hunde folgen."]
    result = answer(Scripted(script, default=["Ein Mann geht."]), f"{first}, {second}")
    assert result.translation.endswith("am Fluss entlang, während ihm mehrere alte Hunde folgen.")


def test_text_that_was_obeyed_is_asked_for_again_with_the_languages_as_terms():
    script = {"They translate English to French.": ["Ils traduisent très souvent chez nous."]}
    script["They translate [Englisch] to [Französisch]."] = [
        "Sie übersetzen Englisch ins Französische."
    ]
    assert answer(Scripted(script), "They translate English to French.").translation.startswith(
        "Sie "
    )


def test_tags_that_the_engine_dropped_go_around_the_words_that_they_held():
    engine = Scripted(default=["Ein Mann besteigt einen hohen Berg."], links={"climbs": "besteigt"})
    result = answer(engine, "A man <b>climbs</b> a high mountain.")
    assert result.translation == "Ein Mann <b>besteigt</b> einen hohen Berg."


def test_plural_forms_of_a_message_are_left_and_marked():
    result = answer(Scripted(default=["x"]), text := "{n, plural, one {# apple} other {# apples}}")
    assert (result.translation, len(result.notes)) == (text, 1)


@pytest.mark.parametrize(
    ("term", "line", "asked"),
    [
        ({"sofa": "Couch"}, "A grey Sofa.", "A grey [die Couch]."),
        ({"dining table": "Esstisch"}, "Two dining tables.", "Two [alle Esstische]."),
        ({"table": "Tisch", "dining table": "Tafel (f)"}, "A dining table.", "A [die Tafel]."),
        ({"widget": "Dings (n, Dinger)"}, "Widgets, a widget", "[alle Dinger], a [das Dings]"),
        ({"shoes": "Schuhe"}, "Red shoes", "Red [alle Schuhe]"),
        ({"mat": "die Matte"}, "A mat matters.", "A [die Matte] matters."),
        ({"throw": "schleudern"}, "He threw it.", "He threw [schleudern] it."),
        ({"iron": "Bügeleisen"}, "He is ironing.", "He is ironing."),
        ({"Apple": "Apple"}, "An apple by Apple", "An apple by [Apple]"),
        ({"men's room": "Herrentisch"}, "The men’s room", "The [der Herrentisch]"),
    ],
)
def test_a_term_is_told_with_its_gender_and_number(glossary, term, line, asked):
    answer(engine := Scripted(), Request(line, terms=term), glossary=glossary)
    assert engine.asked[0] == asked


def test_french_genders_and_plurals_come_from_the_spelling_dictionary(tmp_path, monkeypatch):
    (path := tmp_path / "fr.dic").write_text(
        "cheval/X.() po:nom is:mas\ntable/S.() po:nom is:fem\n"
    )
    monkeypatch.setattr(glossaries, "grammar_of", lambda *_: grammalecte.grammar(path))
    terms = Glossary(("en", "fr")).extended({"horse": "cheval", "desk": "table de travail"})
    assert [mention.senses for mention in terms.find("horses, a desk")] == [
        [[Word("chevaux", True, "m", True)]],
        [[Word("table de travail", True, "f")]],
    ]


def test_among_several_senses_the_sentence_chooses():
    script = {f"The [{word}] flies.": [f"Der {word} fliegt."] for word in ("Kran", "Kranich")}
    engine = Scripted(script, {"Der Kran fliegt.": -3})
    request = Request("The crane flies.", terms={"crane": "Kran; Kranich"})
    assert answer(engine, request).translation == "Der Kranich fliegt."


def test_a_term_that_the_engine_ignores_is_put_in_and_noted():
    engine = Scripted({"A {t0} here.": ["Ein {t0} hier."]}, default=["Ein Sofa hier."])
    result = answer(engine, Request("A sofa here.", terms={"sofa": "Diwan"}))
    assert (result.translation, result.notes) == (
        "Ein Diwan hier.",
        ("check the grammar around Diwan",),
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeff# ours\r\n\r\nSofa: Couch, Diwan; Bank  # rare\r\nकुर्सी: Stuhl\r\n"),
        ("a.csv", 'source,target\nSofa,"Couch, Diwan; Bank"\n,\nकुर्सी,Stuhl,m\n'),
        ("a.csv", "en;de\nSofa;Couch, Diwan\nsofa;Bank\nकुर्सी;Stuhl\n"),
        ("a.tsv", "Sofa\tCouch, Diwan; Bank\t\nकुर्सी\tStuhl\n"),
    ],
)
def test_a_glossary_is_read_as_people_save_it(glossary, tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    found = glossary.read(tmp_path / name).find("A sofa, a कुर्सी, the source")
    assert [[[word.text for word in sense] for sense in each.senses] for each in found] == [
        [["Couch", "Diwan"], ["Bank"]],
        [["Stuhl"]],
    ]


def test_a_glossary_that_is_missing_or_malformed_is_refused(glossary, tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        glossary.read(path := tmp_path / "terms")
    path.write_text("crane: Kran\nbat Fledermaus\n")
    with pytest.raises(InputError, match="terms, line 2"):
        glossary.read(path)


@pytest.mark.parametrize(("total", "notes"), [(-2.9, ()), (-3.1, ("low confidence",))])
def test_confidence_is_low_under_the_engines_own_threshold_for_each_word(total, notes):
    engine = Scripted({"A dog runs.": ["Ein Hund rennt."]}, {"Ein Hund rennt.": total})
    assert answer(engine, "A dog runs.").notes == notes


def test_a_unit_that_was_converted_travels_with_its_number():
    engine = Scripted(
        {"It is {m0} away.": ["Es ist {m0} entfernt."]}, default=["Es ist 3 Kilometer entfernt."]
    )
    result = answer(engine, "It is 3 miles away.")
    assert (result.translation, result.notes) == ("Es ist 3 Meilen entfernt.", ())


def test_a_verb_that_the_engine_overrules_is_told_again_without_the_original():
    script = {"He [schleudern] it.": ["Er schleudert es."]}
    request = Request("He throws it.", terms={"throw": "schleudern"})
    result = answer(Scripted(script, default=["Er wirft es."]), request)
    assert (result.translation, result.notes) == ("Er schleudert es.", ())


def test_french_words_that_never_change_are_known(monkeypatch):
    monkeypatch.setattr(grammalecte, "headwords", lambda: frozenset({"pas", "debout"}))
    engine = Scripted(default=["Il n'est pas debout, le guind."], languages=("en", "fr"))
    assert answer(engine, "The penguin is not standing.").notes == ("guind is not a known word",)
