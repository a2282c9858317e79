"""Text as people write it, through the small model, which was taught none of it."""

import pytest

from pipeline import InputError, Request, Translator

from ..helpers import ROOT, vmmt

MODEL = ROOT / "pretrained/multi30k-en-de"


@pytest.fixture(scope="module")
def translator():
    return Translator.load(MODEL)


@pytest.fixture(scope="module")
def translate(translator):
    return lambda line: translator.translate([line])[0]


def test_each_sentence_comes_out_as_it_does_alone(translate):
    cat, dog = "A cat sleeps.", "A dog barks."
    assert translate(f"{cat} {dog}") == f"{translate(cat)} {translate(dog)}"
    assert (
        translate(f"2. <p><i>{cat} {dog}</i></p>")
        == f"2. <p><i>{translate(cat)} {translate(dog)}</i></p>"
    )


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("A <b>black</b> dog runs.", "Ein <b>schwarzer</b> Hund"),
        ("A man climbs a <b>mountain</b>.", "einen <b>Berg</b>"),
        ("<em>An old man</em> sits.", "<em>Ein alter Mann</em> sitzt."),
        (
            'A man in a <a href="?a&b">red <i>shirt</i></a>.',
            '<a href="?a&b">roten <i>Hemd</i></a>.',
        ),
        (
            "A **black** dog runs through *tall* grass.",
            "**schwarzer** Hund rennt durch *hohes* Gras",
        ),
        ("A man holds the sign 1987.21.5c.", "1987.21.5c"),
        ("A dog * runs.", "Ein Hund * rennt."),
        ('A "big" dog runs.', '"großer" Hund'),
        ("A man at Barnes &amp; Noble&#46;", "Barnes &amp; Noble."),
        ("A sign says 3 &lt; 4.", "&lt;"),
        ("<script>alert(1)</script>A cat sleeps.", "<script>alert(1)</script>Eine Katze"),
        ("A dog runs.&#10;A cat sleeps.", "Ein Hund rennt.&#10;Eine Katze schläft."),
        ("A dog of {{user}} runs.", "{{user}}"),
        ("A man has %1$s dogs.", "%1$s"),
        ("A man in a BLUE shirt rides a HORSE.", "blauen Hemd reitet auf einem Pferd"),
        ("Twelve men stand in a row.", "Zwölf Männer"),
        ("2,500 people stand in a row.", "2.500"),
        ("A man carries a 30 lb backpack.", "30 lb"),
        ("A man isn't wearing a hat.", "Ein Mann trägt keinen Hut."),
        ("The woman never smiles.", "Die Frau lächelt nicht."),
        ("A man without shoes cannot open the gate.", "ohne Schuhe kann das Tor nicht"),
    ],
)
def test_what_was_typed_survives(translate, line, part):
    assert part in translate(line)


def test_a_fragment_gains_no_full_stop(translate):
    assert translate("A dog on a beach") == "Ein Hund am Strand"


@pytest.mark.parametrize(
    ("word", "times", "sign"), [('"dog"', 250, '"'), ("<b>dog</b>", 180, "b>")]
)
def test_a_line_full_of_marks_keeps_them_all(translate, word, times, sign):
    assert translate(" ".join([word] * times)).count(sign) == 2 * times


def test_a_cell_of_400_words_is_translated_to_its_end(translator):
    (result,) = translator.answer([Request("A cat sleeps. " * 133 + "\nA dog barks.")])
    assert (
        result.translation == "Eine Katze schläft. " * 132 + "Eine Katze schläft.\nEin Hund bellt."
    )


def test_an_unreadable_photo_spoils_no_other_request(translator, tmp_path):
    (tmp_path / "a.jpg").write_text("notes")
    bad, good = translator.answer([Request("A cat.", tmp_path / "a.jpg"), Request("A dog barks.")])
    assert "a.jpg: not a readable image" in bad.error
    assert good.translation == "Ein Hund bellt."


def test_other_languages_and_a_missing_glossary_are_refused():
    with pytest.raises(InputError, match="translates en to de, not en to fr"):
        Translator.load(MODEL, languages=("en", "fr"))
    with pytest.raises(InputError, match=r"the glossary nowhere\.txt is not a file"):
        Translator.load(MODEL, look={"glossary": "nowhere.txt"})


def test_lines_get_notes_and_an_untaught_model_promises_no_terms(tmp_path):
    (tmp_path / "terms").write_text("sofa: Diwan\n")
    lines = "A dog sleeps on a sofa.\nEin Hund läuft über die grüne Wiese.\n"
    options = "--glossary", tmp_path / "terms", "--dictionary", "none"
    done = vmmt("translate", MODEL, *options, stdin=lines.encode())
    assert "Diwan" in done.stdout
    assert "was not taught terms" in done.stderr
    assert "line 2: the text seems to be in de, not en" in done.stderr
