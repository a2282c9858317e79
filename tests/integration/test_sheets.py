"""A table in, the same table out."""

import codecs
import csv
import io
import json
from datetime import datetime

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pipeline import Result, Translator
from pipeline.cli.translate import TableOptions, looks_like_a_table
from pipeline.sheets import filling
from pipeline.sheets.filling import Fingerprint
from pipeline.sheets.formats import open_sheet
from pipeline.support.errors import InputError
from pipeline.translating.records import Choice, Meaning

from ..helpers import ROOT

MODEL = ROOT / "pretrained/multi30k-en-de"
CAT, KATZE = "A cat sleeps.", "Eine Katze schläft."


@pytest.fixture(scope="module")
def run():
    translator = Translator.load(MODEL)

    def run(table, column="text", photos=None, using=translator):
        output = table.with_stem("out")
        TableOptions(table, column, photos, None, output, False).translate(
            lambda _: using, [MODEL], {}
        )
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
    rows = ["text,photo", f"{'dog ' * 1001},", f"{CAT},gone.jpg", f"{CAT},broken.jpg", "=1+1,"]
    (table := tmp_path / "in.csv").write_text("\n".join(rows))
    with run(table, photos="photo").open(encoding="utf-8") as file:
        found = [(row["de"], row["review"]) for row in csv.DictReader(file)]
    assert found == [
        ("", "not translated: over the limit of 1000 words or 8000 characters"),
        (KATZE, "translated without its photo, which is missing"),
        (KATZE, "translated without its photo, which cannot be read"),
        ("'=1+1", ""),
    ]
    assert "4 rows, 3 of them marked" in capsys.readouterr().out


def test_a_glossary_that_changes_discards_the_interrupted_work(run, tmp_path, monkeypatch, capsys):
    (table := tmp_path / "in.csv").write_text(f"text\n{CAT}\n")
    (glossary := tmp_path / "terms.txt").write_text("sofa: Couch\n")
    translator = Translator.load(MODEL, look={"glossary": str(glossary)})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(filling, "publish", interrupt)
        run(table, using=translator)
    glossary.write_text("sofa: Sofa\n")
    run(table, using=Translator.load(MODEL, look={"glossary": glossary}))
    assert "starting clean" in capsys.readouterr().out


def interrupt(*arguments):
    raise KeyboardInterrupt


def shout(requests):
    """Stands in for a translator: capitals, and then the colour of the photo."""
    colours = [f" {Image.open(r.photo).getpixel((0, 0))}" if r.photo else "" for r in requests]
    return [Result(r.text.upper() + colour) for r, colour in zip(requests, colours, strict=True)]


def fill(table, answer=shout, column="text", photos=None, files=()):
    sheet, output = open_sheet(table, column, photos), table.with_stem("out")
    filling.fill(sheet, table.parent, output, "de", answer, Fingerprint({}, files))
    return output


def grey(value):
    Image.new("L", (2, 2), value).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


ODD = "Cafe\u0301 \u2126 \ufeff\u037e"  # composing would make the last one a semicolon
TABLES = {
    "one.csv": ('text\na\n"b, c"\n""\n', 'text,de,review\na,A,\n"b, c","B, C",\n"",,\n'),
    "one german.csv": ("text\na, b\nc, d\n", "text;de;review\na, b;A, B;\nc, d;C, D;\n"),
    "one.tsv": ("text\na, b\n", "text\tde\treview\na, b\tA, B\t\n"),
    "trailing.csv": ("n,text\n1,a,\n2,b,\n", "n,text,,de,review\n1,a,,A,\n2,b,,B,\n"),
    "ragged.csv": ("text,n\na\nb,2,\n,\n", "text,n,,de,review\na,,,A,\nb,2,,B,\n,,,,\n"),
    "namesake.csv": (
        "n,text\n1,text\nn,text\n",
        "n,text,de,review\n1,text,TEXT,\nn,text,TEXT,\n",
    ),
    "case.csv": ("Text,DE\ntext,x\n", "Text,DE,de_2,review\ntext,x,TEXT,\n"),
    "title.csv": ("Text\nn,text\n1,a\n2,b\n", "Text\nn,text,de,review\n1,a,A,\n2,b,B,\n"),
    "hint.csv": ("sep=;\r\ntext\r\na\r\n", "sep=;\r\ntext;de;review\r\na;A;\r\n"),
    "mac.csv": ("n,text\r1,a\r2,b\n", "n,text,de,review\r1,a,A,\r2,b,B,\n"),
    "lines.csv": ('text\n"a\r\n\nb"\n', 'text,de,review\n"a\r\n\nb","A\r\n\nB",\n'),
    "odd.csv": (f"file;text\n{ODD};a\n", f"file;text;de;review\n{ODD};a;A;\n"),
    "nested.jsonl": (
        f'\ufeff{{"text": "a", "review": {{"by": "{ODD}"}}, "de": {{}}}}',
        f'\ufeff{{"text": "a", "review": {{"by": "{ODD}"}}, "de": {{}}, "de_2": "A", "review_2": ""}}',
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_comes_back_in_its_dialect_with_each_cell_under_its_header(tmp_path, name):
    before, after = TABLES[name]
    (table := tmp_path / name).write_bytes(before.encode())
    assert fill(table).read_bytes().decode() == after


MARKS = [*"ab =,;|\t\"'\n", "\r\n", "\u2028", "\x85", "text", "{", "}", "\\", *ODD]
CELL = st.lists(st.sampled_from(MARKS), max_size=5).map("".join)
ROWS = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.lists(CELL, min_size=width, max_size=width), min_size=1, max_size=5)
)


def header_of(rows):
    return [*(f"c{i}" for i in range(len(rows[0]) - 1)), "text"]


def numbering(requests):
    return [Result(f'{r.number},\n"{r.number}";', notes=("a", "b")) for r in requests]


@settings(max_examples=300)
@given(
    rows=ROWS,
    delimiter=st.sampled_from(",;|\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_no_other_cell_of_a_delimited_table_changes(
    tmp_path_factory, rows, delimiter, ending, quoting, mark
):
    if len(rows[0]) == 1 and delimiter in ";|":  # nothing in one column would show these
        delimiter = ","
    rows = [header_of(rows), *([*row[:-1], f"a{row[-1]}"] for row in rows)]
    dialect = {"delimiter": delimiter, "lineterminator": ending, "quoting": quoting}
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    table = tmp_path_factory.mktemp("table") / ("in.tsv" if delimiter == "\t" else "in.csv")
    table.write_bytes((mark + text.getvalue()).encode())
    try:
        written = fill(table, numbering).read_bytes().decode()
    except InputError as error:  # a cell that looks like several rows
        assert "swallows" in str(error) and list(table.parent.iterdir()) == [table]
        return
    assert written.startswith("\ufeff") == bool(mark)
    after = list(csv.reader(io.StringIO(written.removeprefix(mark), newline=""), **dialect))
    assert [row[:-2] for row in after] == rows
    assert [row[-1] for row in after] == ["review", *["a; b"] * (len(rows) - 1)]


@given(rows=ROWS, escaped=st.booleans())
def test_no_other_cell_of_json_or_parquet_changes(tmp_path_factory, rows, escaped):
    records = [dict(zip(header_of(rows), row, strict=True), review={"de": row}) for row in rows]
    folder = tmp_path_factory.mktemp("table")
    lines = (json.dumps(record, ensure_ascii=escaped) for record in records)
    (folder / "in.jsonl").write_bytes("\n".join(lines).encode())
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), folder / "in.parquet")
    for after in (
        list(map(json.loads, fill(folder / "in.jsonl", numbering).read_bytes().split(b"\n"))),
        pyarrow.parquet.read_table(fill(folder / "in.parquet", numbering)).to_pylist(),
    ):
        assert [dict(list(record.items())[:-2]) for record in after] == records
        assert {record["review_2"] for record in after} == {"a; b"}


def test_timestamps_beyond_pythons_are_copied(tmp_path):
    far = pyarrow.array([2**55], pyarrow.timestamp("ms"))
    nested = pyarrow.StructArray.from_arrays([far], ["at"])
    lists = pyarrow.ListArray.from_arrays([0, 1], far)
    before = pyarrow.table({"text": ["a"], "far": far, "nested": nested, "lists": lists})
    pyarrow.parquet.write_table(before, table := tmp_path / "in.parquet")
    assert pyarrow.parquet.read_table(fill(table)).select(before.column_names).equals(before)
    (review,) = pyarrow.parquet.read_table(fill(table, column="far"))["review"].to_pylist()
    assert review == "not translated: it is timestamp[ms], not text"


@pytest.mark.parametrize(("time", "unit"), [(datetime(9999, 12, 31), "us"), (1_001, "ns")])
def test_sparks_timestamps_keep_their_range_or_their_nanoseconds(tmp_path, time, unit):
    before = pyarrow.table({"text": ["a"], "at": pyarrow.array([time], pyarrow.timestamp(unit))})
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pyarrow.parquet.write_table(before, table := tmp_path / "in.parquet", **spark)
    assert pyarrow.parquet.read_table(fill(table))["at"].equals(before["at"])


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: {"bytes": data, "path": None}])
def test_photos_embedded_in_parquet_are_used(tmp_path, wrap):
    photos = [wrap(grey(7)), None, wrap(b"no photo"), wrap(grey(9))]
    before = pyarrow.table({"text": list("abcd"), "photo": photos})
    pyarrow.parquet.write_table(before, table := tmp_path / "in.parquet")
    after = pyarrow.parquet.read_table(fill(table, photos="photo"))
    assert after["de"].to_pylist() == ["A 7", "B", "C", "D 9"]
    assert "cannot be read" in after["review"][2].as_py()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out.parquet"]


@pytest.mark.parametrize(
    ("change", "again", "expected"),
    [
        ({}, ["c"], "A 1, B, C"),
        ({"a.png": grey(2)}, ["a", "c"], "A 2, B, C"),
        ({"terms.txt": b"b"}, ["a", "b", "c"], "A 1, B, C"),
        ({"in.csv": b"text,photo\nx,\nb,\nc,"}, ["x", "c"], "X, B, C"),
        ({"in.csv": b"text,photo\nc,\na,a.png\nb,"}, ["c", "a", "b"], "C, A 1, B"),
    ],
    ids=["nothing", "a photo", "the glossary", "a cell", "the order"],
)
def test_an_interrupted_table_resumes_but_for_what_changed(
    tmp_path, monkeypatch, change, again, expected
):
    def attempt(files, answer):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        return fill(tmp_path / "in.csv", answer, photos="photo", files=[tmp_path / "terms.txt"])

    monkeypatch.setattr(filling, "CHUNK", 1)
    files = {"in.csv": b"text,photo\na,a.png\nb,\nc,", "a.png": grey(1), "terms.txt": b"a"}
    with pytest.raises(KeyboardInterrupt):
        attempt(files, lambda rows: interrupt() if rows[0].text == "c" else shout(rows))
    assert not (tmp_path / "out.csv").exists()
    asked = []
    output = attempt(change, lambda rows: asked.append(rows[0].text) or shout(rows))
    assert (
        ", ".join(row["de"] for row in csv.DictReader(output.read_text().split("\n"))) == expected
    )
    assert asked == again and not (tmp_path / "out.csv.resume").exists()


def test_a_second_run_with_the_same_output_is_refused(tmp_path):
    def meanwhile(*arguments):
        with pytest.raises(InputError, match=r"another run is writing .*out\.csv"):
            fill(other)
        return shout(*arguments)

    (table := tmp_path / "in.csv").write_text("text\na\n")
    (other := tmp_path / "other.csv").write_text("text\nb\n")
    assert fill(table, meanwhile).read_text() == "text,de,review\na,A,\n"


def test_an_input_that_is_saved_in_mid_run_is_refused(tmp_path):
    def meanwhile(*arguments):
        table.write_text("text\nb\na\n")
        return shout(*arguments)

    (table := tmp_path / "in.csv").write_text("text\na\nb\n")
    with pytest.raises(InputError, match=r"in\.csv was changed during the run"):
        fill(table, meanwhile)
    assert not (tmp_path / "out.csv").exists()


def test_a_corrected_output_is_kept_beside_the_new_one(tmp_path, capsys):
    (table := tmp_path / "in.csv").write_text("text\na\n")
    fill(table)
    fill(table).write_text("corrected")
    assert capsys.readouterr().out == ""
    fill(table).write_text("corrected again")
    assert f"is kept as {tmp_path}/out.old1.csv" in capsys.readouterr().out
    fill(table)
    assert [path.read_text() for path in sorted(tmp_path.glob("out*"))] == [
        "text,de,review\na,A,\n",
        "corrected",
        "corrected again",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("n,text\n1,a, b\n", "line 2: 3 cells where 2"), ("text,text\na,b\n", "2 columns 'text'")],
)
def test_a_table_whose_text_is_in_doubt_is_refused(tmp_path, text, message):
    (table := tmp_path / "in.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        fill(table)


def test_a_wrong_column_is_named(run, tmp_path):
    (table := tmp_path / "in.csv").write_text(f"id,caption\n1,{CAT}\n")
    with pytest.raises(InputError, match="has no column 'captoin'"):
        run(table, "captoin")


def test_a_change_is_noted_and_explained(tmp_path, capsys):
    (table := tmp_path / "in.csv").write_text("text\na\n")
    bird = Meaning("Kranich", "a bird", 0.1, 0.9)
    result = Result("A", choices=(Choice("crane", "Kran", "Kranich", (bird,), "decides"),))
    sheet, output = open_sheet(table, "text", None), tmp_path / "out.csv"
    filling.fill(
        sheet, tmp_path, output, "de", lambda _: [result], Fingerprint({}, []), explain=True
    )
    assert output.read_text().endswith("A,the photo changed Kran to Kranich\n")
    explained = "row 1: crane: Kran -> Kranich, the photo decides: Kranich 10% -> 90% (a bird)"
    assert explained in capsys.readouterr().err


def test_a_table_given_as_lines_is_said():
    assert not looks_like_a_table([CAT, "2,500 men, a dog."])
    assert looks_like_a_table(["id,text", f"1,{CAT}"])
