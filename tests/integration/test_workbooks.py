"""An .xlsx file in, the same one out. openpyxl writes and reads them, as another program would."""

from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from openpyxl.drawing.image import Image as Drawing
from openpyxl.styles import Font
from openpyxl.xml.constants import SHARED_STRINGS
from PIL import Image

from pipeline.sheets.filling import Fingerprint, fill
from pipeline.sheets.formats import open_sheet
from pipeline.support.errors import InputError
from pipeline.translating.records import Result

SHEET = "xl/worksheets/sheet2.xml"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


@pytest.fixture
def book(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    book = openpyxl.Workbook()
    book.active.append(["notes", "=1+1"])
    sheet = book.create_sheet("captions")
    for row in [["A title"], ["photo", "Text", "n"], ["a.png", "=dog", "=1+2"], [], [None, 1.5]]:
        sheet.append(row)
    sheet["B3"].data_type = "s"
    sheet["C2"].font = sheet["E3"].font = sheet["H3"].font = Font(bold=True)
    sheet.add_image(Drawing(tmp_path / "a.png"), "K1")
    book.save(path := tmp_path / "in.xlsx")
    return path


def run(path, photos=None, column="text"):
    def answer(requests):
        return [Result(r.text and f"{r.text.upper()}{'+photo' * bool(r.photo)}") for r in requests]

    output = path.with_stem("out")
    fill(open_sheet(path, column, photos), path.parent, output, "de", answer, Fingerprint({}, []))
    return output


def parts(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_part(path, name, data):
    changed = parts(path) | {name: data}
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for each in changed.items():
            archive.writestr(*each)


def test_two_columns_are_added_and_all_else_survives(book):
    output = run(book, "photo")
    assert parts(output) | {SHEET: b""} == parts(book) | {SHEET: b""}
    sheet = openpyxl.load_workbook(output)["captions"]
    assert [row[:5] for row in sheet.values] == [
        ("A title", None, None, None, None),
        ("photo", "Text", "n", "de", "review"),
        ("a.png", "=dog", "=1+2", "=DOG+photo", None),
        (None,) * 5,
        (None, 1.5, None, None, "not translated: it is a number, not text"),
    ]
    assert (sheet["C3"].data_type, sheet["D3"].data_type) == ("f", "s")
    assert sheet["D2"].font.bold and sheet["E3"].font.bold and len(sheet._images) == 1
    run(book, "photo")
    assert not list(book.parent.glob("*.old*"))


def test_cells_as_other_programs_write_them(book):
    rows = [
        '<c t="s"><v>1</v></c>',
        '<c t="inlineStr"><is><r><t>a </t></r><r><t>b_x0001_</t></r>'
        '<rPh sb="0" eb="1"><t>c</t></rPh></is></c>',
        '<c t="str"><f>A2</f><v>stored</v></c><c s="0"/><c s="0"/><c s="0"/><c s="0"/>',
        "<c><f>A2</f></c>",
    ]
    data = "".join(f"<row>{row}</row>" for row in rows)
    merged = '<mergeCells><mergeCell ref="A4:B4"/></mergeCells>'
    sheet = f'<worksheet xmlns="{MAIN}"><sheetData>{data}</sheetData>{merged}</worksheet>'
    replace_part(book, SHEET, sheet)
    strings = f'<sst xmlns="{MAIN}"><si><t>no</t></si><si><t>text</t></si></sst>'
    replace_part(book, "xl/sharedStrings.xml", strings)
    rels, kind = "xl/_rels/workbook.xml.rels", f"{OFFICE}/relationships/sharedStrings"
    link = f'<Relationship Id="s" Type="{kind}" Target="sharedStrings.xml"/></'
    replace_part(book, rels, parts(book)[rels].decode().replace("</", link))
    types = "[Content_Types].xml"
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></'
    replace_part(book, types, parts(book)[types].decode().replace("</", entry))
    values = openpyxl.load_workbook(run(book))["captions"].values
    assert [row[2:4] for row in values] == [
        ("de", "review"),
        ("A B_x0001_", None),
        ("STORED", None),
        (None, "not translated: it is a formula with no stored value, not text"),
    ]


def test_the_open_sheet_comes_first(book, capsys):
    loaded = openpyxl.load_workbook(book)
    loaded.active = loaded.create_sheet("third")
    loaded.active.append(["text"])
    loaded.save(book)
    assert list(openpyxl.load_workbook(run(book))["third"].values) == [("text", "de", "review")]
    assert "2 sheets" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("part", "data", "message"),
    [
        (SHEET, "<worksheet><sheetData>", "not a readable workbook"),
        (SHEET, '<!DOCTYPE w [<!ENTITY a "b">]><w>&a;</w>', "DOCTYPE"),
        (SHEET, "<worksheet/>", "has no column 'text'"),
        (SHEET, " " * 10**7, "expands more than"),
        ("_xmlsignatures/sig1.xml", "<a/>", "is signed"),
        (None, "text\na", "not a readable workbook"),
    ],
    ids=range(6),
)
def test_a_bad_workbook_is_refused_by_name(book, part, data, message):
    replace_part(book, part, data) if part else book.write_text(data)
    with pytest.raises(InputError, match=rf"in\.xlsx.*{message}"):
        run(book)
    assert not book.with_stem("out").exists()
