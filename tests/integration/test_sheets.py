"""A table in, the same table out."""

import codecs
import csv
import json

import pyarrow.parquet
import pytest

from pipeline import Translator
from pipeline.cli.translate import TableOptions, oddities
from pipeline.sheets import filling
from pipeline.sheets.filling import concerns
from pipeline.support.errors import InputError

from ..helpers import ROOT

MODEL = ROOT / "pretrained/multi30k-en-de"
CAT, KATZE = "A cat sleeps.", "Eine Katze schläft."


@pytest.fixture(scope="module")
def run():
    translator = Translator.load(MODEL)

    def run(table, column="text", photos=None, using=translator):
        output = table.with_stem("out")
        TableOptions(table, column, photos, None, output).translate(lambda _: using, [MODEL], {})
        return output

    return run


@pytest.mark.parametrize(
    ("name", "mark", "before", "after"),
    [
        (
            "excel.csv",
            codecs.BOM_UTF8,
            f'id;"text";de\r\n007;{CAT};"a\r\n""b"""\r\n\r\n=1+1;;x',
            f'id;"text";de;de_2;review\r\n007;{CAT};"a\r\n""b""";{KATZE};\r\n\r\n=1+1;;x;;',
        ),
        (
            "typed.tsv",
            b"",
            f'text\tsize\n{CAT}\t12"\n',
            f'text\tsize\tde\treview\n{CAT}\t12"\t{KATZE}\t\n',
        ),
        (
            "rows.jsonl",
            b"",
            f'{{"n": 1.50,"text":"{CAT}"}}\n\n{{}}\n',
            f'{{"n": 1.50,"text":"{CAT}", "de": "{KATZE}", "review": ""}}\n\n'
            '{"de": "", "review": ""}\n',
        ),
    ],
)
def test_every_other_byte_comes_back(run, tmp_path, name, mark, before, after):
    (table := tmp_path / name).write_bytes(mark + before.encode())
    assert run(table).read_bytes() == mark + after.encode()


def test_parquet_keeps_its_types(run, tmp_path):
    before = pyarrow.table({"n": pyarrow.array([1, None], "int8"), "text": [CAT, None]})
    pyarrow.parquet.write_table(before, table := tmp_path / "in.parquet")
    after = pyarrow.parquet.read_table(run(table))
    assert after.select(["n", "text"]).equals(before)
    assert after["de"].to_pylist() == [KATZE, ""]


def test_a_bad_row_spoils_no_other_and_no_translation_is_a_formula(run, tmp_path, capsys):
    (tmp_path / "broken.jpg").write_text("no photo")
    rows = ["text,photo", f"{'dog ' * 300},", f"{CAT},gone.jpg", f"{CAT},broken.jpg", "=1+1,"]
    (table := tmp_path / "in.csv").write_text("\n".join(rows))
    with run(table, photos="photo").open(encoding="utf-8") as file:
        found = [(row["de"], row["review"]) for row in csv.DictReader(file)]
    assert found == [
        ("", "not translated: over the limit of 250 words"),
        (KATZE, "translated without its photo, which is missing"),
        (KATZE, "translated without its photo, which cannot be read"),
        ("'=1+1", ""),
    ]
    assert "4 rows, 3 of them marked" in capsys.readouterr().out


def test_an_interrupted_table_resumes(run, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "CHUNK", 2)
    (table := tmp_path / "in.jsonl").write_text(f'{{"text": "{CAT}"}}\n' * 5)
    translator, firsts = Translator.load(MODEL), []
    nbest = translator.nbest

    def failing_once(*arguments, first_line, **options):
        firsts.append(first_line)
        if firsts == [1, 3]:
            raise KeyboardInterrupt
        return nbest(*arguments, first_line=first_line, **options)

    translator.nbest = failing_once
    with pytest.raises(KeyboardInterrupt):
        run(table, using=translator)
    assert not (tmp_path / "out.jsonl").exists()
    lines = run(table, using=translator).read_text("utf-8").splitlines()
    assert [json.loads(line)["de"] for line in lines] == [KATZE] * 5
    assert firsts == [1, 3, 3, 5]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_a_wrong_column_is_named(run, tmp_path):
    (table := tmp_path / "in.csv").write_text(f"id,caption\n1,{CAT}\n")
    with pytest.raises(InputError, match="has no column 'captoin'"):
        run(table, "captoin")


@pytest.mark.parametrize(
    ("sentence", "translation", "score", "expected"),
    [
        ("Twelve men don't sit.", "12 Männer sitzen nicht.", 0, []),
        ("Twelve men sit.", "Zehn Männer sitzen.", 0, ["the number 12 is lost"]),
        ("The men don't sit.", "Die Männer sitzen.", -2, ["a negation is lost", "low confidence"]),
        ("Die Männer sitzen auf der Bank.", "", 0, ["the text seems to be in de, not en"]),
    ],
)
def test_concerns(sentence, translation, score, expected):
    assert concerns(sentence, translation, score, ("en", "de")) == expected


def test_german_or_a_table_given_as_lines_is_said():
    assert not list(oddities([CAT, "2,500 men, a dog."], "en"))
    assert "looks like a table" in next(oddities(["id,text", f"1,{CAT}"], "en"))
    assert "seems to be in de" in next(oddities(["Ein Hund läuft über die Wiese."], "en"))
