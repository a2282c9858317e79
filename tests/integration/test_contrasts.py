"""CoMMuTE's and DejaVu's points, and both in the graph."""

import json
from types import SimpleNamespace

import pytest
from PIL import Image
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.evaluation.articles import article_is_right
from pipeline.evaluation.contrastive import Contrasts
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines, write_lines, write_text
from pipeline.words.grammar import Grammar, Noun

from ..helpers import ROOT, SHARED, TINY, make_workspace, needs_shared, run_stages
from ..scored import with_contrasts, write_commute, write_dejavu

GENDERS = {"Kran": "m", "Flügel": "m", "Kotflügel": "m", "Brücke": "f", "Fass": "n", "Zug": "m"}
GENDERS |= {"pont": "m", "grue": "f", "aile": "f", "garde": ""}
NOUNS = {word: Noun(gender, "") for word, gender in GENDERS.items()}
GERMAN = "en", "de"


@pytest.fixture(autouse=True)
def grammar(monkeypatch):
    monkeypatch.setattr("pipeline.evaluation.contrastive.grammar_of", lambda _: Grammar(NOUNS))


@pytest.mark.parametrize(
    ("language", "sentence", "right"),
    [
        ("de", "Warum ist der Kran hier?", True),
        ("de", "Warum ist die Kran hier?", False),
        ("de", "Warum ist den Kran hier?", False),
        ("de", "Warum gibt es hier den Kran?", True),
        ("de", "Warum gibt es hier der Kran?", False),
        ("de", "Warum steht hier ein altes Fass?", True),
        ("de", "Warum ist das Nasenbrücke hier?", False),
        ("de", "Warum ist der Bullet-Zug hier?", True),
        ("de", "Warum sind die Flügel hier?", None),
        ("de", "Warum ist der Skimmer hier?", None),
        ("de", "", None),
        ("fr", "Pourquoi le pont est-il ici ?", True),
        ("fr", "Pourquoi le grue est-il ici ?", False),
        ("fr", "Pourquoi est-ce que la grue est ici ?", True),
        ("fr", "Pourquoi la aile est-elle ici ?", False),
        ("fr", "Pourquoi l'aile de la pont est-elle ici ?", None),
        ("fr", "Pourquoi la garde est-elle ici ?", None),
        ("cs", "Proč je tu der Kran?", None),
    ],
)
def test_the_subjects_article_is_checked_where_it_tells(language, sentence, right):
    grammar = Grammar(NOUNS, head_last=language == "de")
    assert article_is_right(sentence, language, grammar) is right


def test_dejavu_wants_a_longer_stem_of_its_own_sense_and_skips_pairs_without_keys(tmp_path):
    senses = Contrasts.read(write_dejavu(tmp_path), GERMAN, tmp_path)
    assert senses.sentences[::2] == ["Why is the crane here?", "Why is the wing here?"]
    written = ["Der Kranich?", "Der Kranich?", "Warum?", "Warum ist die Kotflügel hier?"]
    assert senses.points(written) == [0, 1, 0, 1]
    assert senses.figures([{"written": written}]) == {
        **{"generated_accuracy": 50, "wrong_articles": 100, "checked_articles": 1},
        **{"lines": 4, "skipped": 0, "intervals": {"generated_accuracy": [50, 50]}},
    }
    french = Contrasts.read(tmp_path, ("en", "fr"), tmp_path)
    assert (french.rows, french.skipped) == ([2, 3], 2)


def test_commute_gives_half_a_point_for_a_tie(tmp_path):
    contrasts = Contrasts.read(write_commute(tmp_path, 1), GERMAN, tmp_path)
    texts = [contrasts.right[0], contrasts.wrong[0], ""]
    assert [contrasts.point(0, text) for text in texts] == [1, 0, 0.5]


def test_an_engine_that_cannot_score_has_only_what_it_writes(tmp_path):
    contrasts = Contrasts.read(write_commute(tmp_path, 1), GERMAN, tmp_path)
    writer = SimpleNamespace(sees_photos=True, translate=lambda *_: contrasts.right)
    writer.engine = SimpleNamespace(scores=False)
    figures = contrasts.figures([contrasts.run(writer)])
    assert figures["generated_accuracy"] == 100 and "accuracy" not in figures


def test_a_translator_gets_the_sentences_and_paths_and_nothing_else(tmp_path):
    class Recorder:
        sees_photos = True

        def translate(self, *given, **options):
            return [given, options]

    given, options = Contrasts.read(write_dejavu(tmp_path), GERMAN, tmp_path).run(Recorder())[
        "written"
    ]
    assert given[1] == [tmp_path / f"images/{i}.png" for i in range(4)]
    assert not options and not any(c.isdigit() for c in "".join(given[0]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word\timage\tfr\na\t0.png\tx\na\t1.png\ty\n", "has no column de"),
        ("word\timage\tde\na\t0.png\tx\nb\t1.png\ty\n", "line 2: a needs two rows"),
        ("word\timage\tde\na\t0.png\tx\n", "line 2: a needs two rows"),
        ("word\timage\tde\na\t0.png\tx\na\n", "line 3: needs a word, an image"),
        ("word\timage\tde\na\t0.png\tx\na\t1.png\t,\n", "no pair has both"),
        ("word\timage\tde\na\t0.png\tx\na\t9.png\ty\n", "no pair has both its photos"),
        ("word\timage\tde\n", "no pair has both its keys"),
    ],
)
def test_bad_keys_are_refused(tmp_path, text, message):
    write_text(write_dejavu(tmp_path) / "senses.tsv", text)
    with pytest.raises(InputError, match=message):
        Contrasts.read(tmp_path, GERMAN, tmp_path)


def test_the_command_keeps_each_line_and_checks_the_languages(tmp_path):
    def run(*more):
        arguments = "contrast", ROOT / "pretrained/multi30k-en-de", write_dejavu(tmp_path), *more
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    figures = json.loads(run("--no-look", "--beam", 1, "--output", tmp_path / "lines.json"))
    lines = read_json(tmp_path / "lines.json")
    assert figures["generated_accuracy"] == 25 * sum(lines["generated_accuracy"]) <= 50
    assert len(lines["written"]) == len(lines["article_is_right"]) == 4
    with pytest.raises(InputError, match="translates en to de, not en to fr"):
        run("--languages", "en", "fr")


@needs_shared
@pytest.mark.parametrize(("language", "lines"), [("de", 94), ("fr", 90)])
def test_each_real_key_earns_its_own_point_and_not_its_partners(language, lines):
    senses = Contrasts.read(folder := SHARED / "probes/dejavu", ("en", language), folder)
    right, wrong = ([key.split(",")[0] for key in side] for side in (senses.right, senses.wrong))
    assert (sum(senses.points(right)), sum(senses.points(wrong))) == (lines, 0)


def test_the_graph_scores_both_sets_and_watches_their_files(tmp_path):
    sets = write_commute(tmp_path / "commute", 2), write_dejavu(tmp_path / "dejavu")
    settings = (
        "systems=[nmt,gated]",
        "pretrain.epochs=0",
        f"evaluate.contrasts=[{sets[0]},{sets[1]}]",
    )
    run_stages(workspace := make_workspace(tmp_path / "work", *TINY, *settings))
    assert read_json(workspace / "metrics/contrasts/nmt.json")["accuracy"] == 50
    assert read_json(workspace / "metrics/dejavu/nmt.json")["lines"] == 4
    assert "Why is the crane here?" in (workspace / "report/index.html").read_text("utf-8")
    results = read_json(workspace / "runs/evaluation/details.json")["results"]["val"]
    own = read_lines(workspace / "data/corpus/training/val.images")
    given = read_lines(workspace / "runs/translations/gated-1/val.wrong_image.images")
    assert (results["nmt"]["photos"], results["gated"]["photos"]) == (None, len(own))
    assert set(own) == set(given) and all(map(str.__ne__, own, given))
    plan = read_json(workspace / "runs/settings/translate/nmt.json")
    Image.new("RGB", (9, 9)).save(sets[1] / "images/0.png")
    run_stages(workspace, "configure")
    assert read_json(workspace / "runs/settings/translate/nmt.json") != plan


def test_systems_are_tested_by_pairs_and_outside_ones_bring_outputs_or_scores(tmp_path):
    theirs = tmp_path / "theirs"
    write_lines(theirs / "scorer/commute.correct.txt", ["1.5", "2"] * 12)
    write_lines(theirs / "scorer/commute.incorrect.txt", ["2"] * 24)
    write_lines(theirs / "writer/dejavu.txt", ["Der Kran", "Kranich", "Flügel", "Flügel"])
    with_contrasts(tmp_path, f"evaluate.outside={theirs}", size=50)
    run_stages(tmp_path, "evaluate")
    flat = {p.stem: read_json(p) for p in (tmp_path / "metrics/contrasts").iterdir()}
    assert (flat["nmt"]["generated_accuracy"], flat["gated"]["generated_accuracy"]) == (50, 87.5)
    assert flat["gated"]["generated_accuracy_p_value"] < 0.01
    assert flat["vmmt_c"]["generated_accuracy_p_value"] == 1
    assert (flat["scorer"]["accuracy"], flat["scorer"]["official_accuracy"]) == (75, 50)
    assert "generated_accuracy" not in flat["scorer"] and "writer" not in flat
    assert read_json(tmp_path / "metrics/dejavu/writer.json")["generated_accuracy"] == 75
    for lines, message in ((["-3.5"] * 24, "line 1: '-3.5' is no perplexity"), (["1"], "has 1,")):
        write_lines(theirs / "scorer/commute.correct.txt", lines)
        with pytest.raises(InputError, match=message):
            run_stages(tmp_path, "evaluate")
