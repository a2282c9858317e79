"""A corpus as one table, or as a folder of them."""

import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from pipeline.corpora import table
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError

from ..helpers import settings

PAIRS = Split(
    ['A "stop" sign, red; old.', "null", "007", "A dog."],
    ["Ein Schild, rot.", "NA", "1e5", "Ein Hund läuft."],
    ["a.jpg", "", "c.jpg", "d.jpg"],
)
SPLITS = ["train", "train", "val", "test"]
CLEAN = {"train": PAIRS.keep([0, 1]), "val": PAIRS.keep([2]), "test": PAIRS.keep([3])}
ROWS = list(zip(PAIRS.source, PAIRS.target, PAIRS.images, SPLITS, strict=True))
CSV = """en,de,image,split
"A ""stop"" sign, red; old.","Ein Schild, rot.",a.jpg,train
null,NA,,train
007,1e5,c.jpg,val
A dog.,Ein Hund läuft.,d.jpg,test
"""
HEADLESS = "".join("\t".join(row) + "\n" for row in ROWS)
NESTED = [{"translation": {"en": s, "de": t}, "image": i, "split": p} for s, t, i, p in ROWS]
JSONL = "".join(json.dumps(row) + "\n" for row in NESTED)
NUMBERS = [
    f"corpus.columns.{r}={n}" for n, r in enumerate(("source", "target", "image", "split"), 1)
]


def parquet(rows, **more):
    data, table = io.BytesIO(), pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(pyarrow.table({n: table[n] for n in rows[0]} | more), data)
    return data.getvalue()


def numbered(count, start=0):
    """Three captions for each image."""
    return "en,de,image\n" + "".join(
        f"dog {i},Hund {i},{i // 3}.jpg\n" for i in range(start, start + count)
    )


@pytest.fixture
def read(tmp_path):
    def read(files, *arguments):
        for name, data in files.items():
            path = tmp_path / "text" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data if isinstance(data, bytes) else data.encode())
        given = path if len(files) == 1 else tmp_path / "text"
        params = settings("table", f"corpus.path={given}", *arguments)
        table.check(params)
        return table.read(params, tmp_path / "photos")

    return read


FORMS = {
    "plain.csv": CSV,
    "windows.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "zipped.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "title.csv": "Our captions, 2024\n\n" + CSV.replace("en,de,image", " EN , De,Image") + ",,,\n",
    "break.csv": CSV.replace("sign, red", "sign,\nred").replace("A dog", "A d\xadog"),
    "twice.csv": CSV.replace("007", "en,de,image,split\n007").replace(",val", ",Validation."),
    "semicolons.csv": 'sep=;\nen;de;image;split\n"A ""stop"" sign, red; old.";Ein Schild, rot.;'
    "a.jpg;train\n" + CSV[CSV.index("null") :].replace(",", ";"),
    "bare.tsv": "en\tde\timage\tsplit\n" + HEADLESS,
    "quoted.tsv": CSV.replace(",", "\t").replace("\t ", ", "),
    "rows.jsonl": JSONL.replace('"007"', '"007" ').replace('"1e5"', "1e5") + "\n",
    "array.json": json.dumps(NESTED, indent=1),
    "rows.parquet": parquet([{**row, "image": row["image"] or None} for row in NESTED]),
    "dated.parquet": parquet(NESTED, at=pyarrow.array([2**55] * 4, pyarrow.timestamp("ms"))),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(read, name):
    assert read({name: FORMS[name]}) == CLEAN


@pytest.mark.parametrize(
    ("header", "arguments"),
    [
        ("", NUMBERS),
        ("en\tde\timage\tsplit\n", NUMBERS),
        ("english\tgerman\tfile\tset\n", NUMBERS),
        ("In English\tb\timage\tsplit\n", ["corpus.columns.source=in english", NUMBERS[1]]),
    ],
)
def test_columns_by_number_or_header(read, header, arguments):
    assert read({"a.tsv": header + HEADLESS}, *arguments) == CLEAN


def test_hindi_visual_genome_as_it_is_published(read):
    def rows(*captions):
        return "".join(f"{i}\t5\t6\t70\t80\t{c}\tसंकेत {i}\n" for i, c in enumerate(captions, 11))

    prefix = "hindi-visual-genome-"
    splits = read(
        {
            f"{prefix}train.txt": rows('"an open quote', "a, b", 'a pizza of 12"'),
            f"{prefix}dev.txt.gz": gzip.compress(rows('"stop" sign').encode()),
            f"{prefix}test.txt": rows("a court"),
            f"{prefix}challenge-test-set.txt": rows("a bat"),
            "README.txt": "About these files",
        },
        "corpus.target=hi",
        "corpus.tests=[test,challenge-test-set]",
    )
    assert splits["train"] == Split(
        ['"an open quote', "a, b", 'a pizza of 12"'],
        ["संकेत 11", "संकेत 12", "संकेत 13"],
        ["11", "12", "13"],
    )
    assert [splits[name].source for name in ("val", "test", "challenge-test-set")] == [
        ['"stop" sign'],
        ["a court"],
        ["a bat"],
    ]


def test_parquet_shards_with_embedded_images(read, tmp_path):
    def shard(*colours):
        rows = []
        for colour in colours:
            Image.new("RGB", (2, 2), colour).save(data := io.BytesIO(), "PNG")
            image = {"bytes": data.getvalue(), "path": "../same.png"}
            rows.append({"en": colour, "de": "Farbe", "image": image})
        return parquet(rows)

    splits = read(
        {
            "data/train-00000-of-00002.parquet": shard("red", "blue"),
            "data/train-00001-of-00002.parquet": shard("red"),
            "data/validation-00000-of-00001.parquet": shard("lime"),
        },
        "corpus.tests=[]",
    )
    pixels = {
        name: [Image.open(tmp_path / "photos" / image).getpixel((0, 0)) for image in split.images]
        for name, split in splits.items()
    }
    assert pixels == {"train": [(255, 0, 0), (0, 0, 255), (255, 0, 0)], "val": [(0, 255, 0)]}
    assert len(list((tmp_path / "photos").iterdir())) == 3


def test_drawn_splits_keep_an_images_captions_together_whatever_is_tested(read):
    files = {"a.csv": numbered(300) + f"{'long ' * 300},lang,0.jpg\n"}
    splits = read(files)
    assert {name: len(split) for name, split in splits.items()} == {
        "train": 235,
        "val": 33,
        "test": 33,
    }
    held_out = [set(splits[name].images) for name in ("val", "test")]
    assert [len(images) for images in held_out] == [11, 11] and not held_out[0] & held_out[1]
    assert read(files, "corpus.tests=[]") == splits != read(files, "corpus.seed=2")


def test_a_given_test_split_is_kept_and_only_val_is_drawn(read):
    splits = read({"train.csv": numbered(30), "test.csv": numbered(6, 30)})
    assert [len(splits[name]) for name in ("train", "val", "test")] == [27, 3, 6]


FAULTS = [
    ("a.csv", CSV.replace("en,de", "english,de"), r"no column en; .*english \| de \| image"),
    ("a.csv", CSV.replace("image", "EN"), "has 2 columns en"),
    ("a.csv", CSV.replace("A dog.", "A dog, big."), "line 5: 5 cells where 4 are due"),
    ("a.csv", CSV.replace("null", '"null'), "line 3: a quotation mark is not closed"),
    ("a.csv", CSV + "4 rows\n", "line 6: too few cells"),
    ("a.csv", CSV.replace(",val", ","), "line 4: the split is empty"),
    ("a.csv", CSV.replace(",test", ",val"), "has no test split test; its splits are train, val"),
    ("a.csv", CSV.replace(",train", ",0"), "no training pairs; its splits are 0, val, test"),
    ("a.csv", CSV.replace("A dog.", "dog " * 251), "line 5: over the limit"),
    ("a.csv", CSV.encode("cp1252"), "line 5: not UTF-8"),
    ("a.csv", numbered(6), "too few pairs or images to draw val and test"),
    ("a.csv", "en,de\n", "has no rows"),
    ("a.csv", "en,de\na,\nb,\n", "column 2, the target, is empty"),
    ("a.xlsx", "PK", "save a spreadsheet as CSV"),
    ("a.jsonl", JSONL[:-9], "line 4: damaged JSON"),
    ("a.jsonl", '{"en": ["a", "b"], "de": "c"}', "line 1: a cell holds no text but list"),
    ("a.parquet", parquet(NESTED)[:-20], "not a readable Parquet file"),
    ("a.parquet", parquet([{"en": "a", "de": "b", "image": b"x"}]), "row 1: the embedded image"),
]


@pytest.mark.parametrize(("name", "data", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_a_tables_faults_are_named(read, name, data, message):
    with pytest.raises(InputError, match=message):
        read({name: data})


def test_one_split_in_two_formats_is_not_read_twice(read):
    with pytest.raises(InputError, match=r"train\.csv and .*train\.jsonl are both train"):
        read({"train.csv": CSV, "train.jsonl": JSONL})


def lines_of(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "files",
    [
        {"train.csv": CSV, "README.txt": "My captions.\n", "dataset_infos.json": "{}"},
        {"train.csv": CSV, "notes.txt": "Made in May.\n"},
        {"pairs.csv": CSV.replace("image,split", "filename,set")},
        {"pairs.csv": CSV.replace("A dog.", "A\rdog.")},
    ],
)
def test_the_tables_own_splits_decide(read, files):
    assert read(files) == CLEAN


def test_unused_columns_are_named(read, capsys):
    read({"pairs.csv": CSV.replace("image", "picture")})
    assert "not used: picture" in capsys.readouterr().out


def test_indonesian_is_not_the_row_number(read):
    rows = (
        {"id": n, "translation": {"en": s, "id": t}, "image": i, "split": p}
        for n, (s, t, i, p) in enumerate(ROWS)
    )
    assert read({"pairs.jsonl": lines_of(*rows)}, "corpus.target=id") == CLEAN


def test_a_hugging_face_image_folder(read):
    files = {
        f"{name}/metadata.jsonl": lines_of({"file_name": "1.jpg", "en": name, "de": f"{name}!"})
        for name in ("train", "validation", "test")
    }
    splits = read(files)
    assert splits["val"] == Split(["validation"], ["validation!"], ["validation/1.jpg"])
    assert splits["test"].images == ["test/1.jpg"]


@pytest.mark.parametrize("cells", [('"A cat', 'Eine Katze"'), ('"Stop"', '"Halt"')])
def test_a_scripts_quotation_marks_are_text(read, cells):
    rows = ["en\tde\tsplit", "\t".join([*cells, "train"]), "A\tB\tval", "C\tD\ttest"]
    train = read({"pairs.tsv": "\n".join(rows)})["train"]
    assert (*train.source, *train.target) == cells


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CSV + "A cow.,e.jpg,train\n", "line 6: too few cells"),
        ("a.csv", CSV + "de,en,image,split\n", "line 6: a second header"),
        ("a.csv", 'en,de\n"A cat,Katze\nA dog,Hund\nA TV 40",Fernseher\n', "line 2: .* swallows"),
        ("a.jsonl", JSONL + lines_of({"english": "A", "german": "B"}), "line 5: no translation.en"),
        ("a.csv", "en,de\n" + "".join(f"dog,{i}\n" for i in range(9)), "holds only numbers"),
        ("a.jsonl", JSONL + '{"a":' * 1000 + "1" + "}" * 1000, "line 5: JSON nested deeper"),
        ("a.jsonl", JSONL + lines_of({"en": "a, " * 400_000}), "line 5: over the limit"),
        ("a.csv", CSV + "a" * (2**20 + 1), "line 6: over the limit"),
        ("a.csv.gz", gzip.compress(b"a,b\n" * 2**22), "expands more than 50 times"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_would_be_misread_or_is_past_a_limit_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read({name: text})


@pytest.mark.parametrize("seed", range(3))
def test_a_pair_under_two_photos_is_drawn_to_one_side(read, seed):
    rows = "".join(
        f"{dog} {i},Hund {i},{dog}{i}.jpg\n" for i in range(60) for dog in ("Cur", "cur")
    )
    splits = read({"pairs.csv": f"en,de,image\n{rows}"}, f"corpus.seed={seed}")
    assert sum(len(set(split.target)) for split in splits.values()) == 60


@pytest.mark.parametrize("seed", range(3))
def test_a_photo_under_several_names_is_drawn_to_one_side(read, tmp_path, seed):
    (photos := tmp_path / "mine").mkdir()
    rows = ["en,de,image"]
    for i in range(30):
        for k, name in enumerate((f"{i}.png", f"./{i}.png", f"copy {99 - i}.png")):
            Image.new("L", (1, 1), i).save(photos / name)
            rows.append(f"dog {i} {'abc'[k]},Hund {i},{name}")
    splits = read({"a.csv": "\n".join(rows)}, f"corpus.seed={seed}", f"corpus.images={photos}")
    assert [len(set(splits[name].target)) for name in ("train", "val", "test")] == [24, 3, 3]


def test_a_few_labels_under_many_photos_can_be_drawn_from(read):
    rows = "".join(f"{['Blue', 'Red'][i % 2]} mug,Tasse,{i}.jpg\n" for i in range(200))
    splits = read({"a.csv": f"en,de,image\n{rows}"})
    assert [len(splits[name]) for name in ("train", "val", "test")] == [160, 20, 20]


@pytest.mark.parametrize(
    ("cells", "sizes"),
    [
        (["train", *["dog", "bus", "cat"] * 6, "dog"], {"train": 16, "val": 2, "test": 2}),
        (["test2016", "val", *["train"] * 18], {"train": 18, "val": 1, "test2016": 1}),
    ],
)
def test_a_whole_column_decides_whether_it_names_splits(read, cells, sizes):
    rows = "".join(f"dog {i},Hund {i},{cell}\n" for i, cell in enumerate(cells))
    splits = read({"a.csv": f"en,de,kind\n{rows}"}, "corpus.tests=[]")
    assert {name: len(split) for name, split in splits.items()} == sizes
