"""What the corpus stage adds to a corpus, and what it says about one."""

import json
import random
from pathlib import Path

import pytest
from PIL import Image

from pipeline.corpora.checks import first_foreign, first_shifted
from pipeline.corpora.locating import unwatched_state
from pipeline.corpora.sample import caption, random_scene
from pipeline.corpora.split import Split
from pipeline.planning.presets import compose
from pipeline.preflight import _check_corpus
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines, write_lines
from pipeline.vision.inventory import Inventory

from ..helpers import ROOT, SHARED, contents, needs_shared, run_stages, settings

CORPUS = Path("data/corpus")
TEXT = {
    "train.en": ["A dog.", "A cat.", "The bird."],
    "train.de": ["Ein Hund.", "Eine Katze.", "Der Vogel."],
    "train.images": ["dog.png", "cat.png", ""],
    "val.en": ["A cow."],
    "val.de": ["Eine Kuh."],
    "val.images": ["cow.png"],
    "test.en": ["A hen."],
    "test.de": ["Ein Huhn."],
    "test.images": ["hen.png"],
}


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Runs the checks and the stage on TEXT with some files changed, and gives what was found."""
    monkeypatch.chdir(tmp_path)
    Path("inputs/none").mkdir(parents=True)
    Path("photos").mkdir()
    for name in ("dog", "cow", "hen"):
        Image.new("RGB", (2, 2)).save(f"photos/{name}.png")

    def run(files, *arguments, stages=("corpus",)):
        for name, lines in (TEXT | files).items():
            if lines is not None:
                write_lines(tmp_path / "text" / name, lines)
        given = "folder", f"corpus.path={tmp_path}/text", f"corpus.images={tmp_path}/photos"
        Path("params.yaml").write_text(compose(ROOT, [*given, *arguments]))
        _check_corpus(settings(*given, *arguments))
        run_stages(tmp_path, *stages)
        return read_json(CORPUS / "found.json")

    return run


def test_a_clean_corpus_is_counted_without_a_warning(stage, capsys):
    found = stage({})
    assert found["warnings"] == []
    assert found["splits"]["train"] == {
        "pairs": 3,
        "words": {"en": {"mean": 2, "most": 2}, "de": {"mean": 2, "most": 2}},
        "image_named": 2,
        "image_found": 1,
    }
    assert "1 with an image (33%)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"val.de": ["Eine K@@ uh."]}, "val.de has subword marks"),
        ({"test.images": None}, "test names no images"),
        ({"val.images": ["ox.png"]}, "val: none of its images was found, such as ox.png"),
    ],
)
def test_each_fault_has_its_warning(stage, capsys, files, warning):
    (stored,) = stage(files)["warnings"]
    assert stored.startswith(warning) and stored in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.de": ["Ein H@@ und.", "Eine Kat@@ ze.", "Der"]}, "train.de .* give the raw text"),
        ({"train.de": ["犬。", "猫。", "鳥。"]}, "the Moses tokeniser does not suit"),
        ({"val.de": ['<seg id="1">Eine Kuh.</seg>']}, "val.de, line 1: text in <seg> tags"),
        ({"train.images": list("abc")}, "vmmt_f needs images, and .*photos has none .* a, b, c"),
        ({"train.images": None}, "vmmt_f needs images, and no training pair names one"),
        ({"val.en": ["en", "A cow."], "val.de": ["Eine Kuh.", ""]}, "val.en has 2, .*val.de has 1"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_before_anything_is_written(stage, files, message):
    with pytest.raises(InputError, match=message):
        stage(files)
    assert not CORPUS.exists()


def test_near_names_and_blank_ends_read_like_the_clean_files(stage):
    stage({})
    clean = contents(CORPUS)
    for name in ("test.images", "val.de"):
        Path("text", name).unlink()
    renamed = {"test.images": None, "test.images.txt": ["\u202ahen.png", ""], "val.de": None}
    stage(renamed | {"Val.DE.txt": ["Eine K\xaduh.", "", "\u200b", " "], "val.en": ["A cow.", ""]})
    assert contents(CORPUS) == clean


@pytest.mark.parametrize(
    "corpus", [[], ["corpus.name=sample", "sample.pictures=2", "sample.held_out=1"]]
)
def test_a_test_set_of_ones_own_changes_nothing_that_training_reads(stage, tmp_path, corpus):
    def training():
        files = contents(Path("data")).items()
        return {path: data for path, data in files if "training" in path.as_posix()}

    stage({}, *corpus, stages=("corpus", "tokenize"))
    before = training()
    for name, line in (("mine.en", "An ox."), ("mine.de", "Ein Ochse."), ("mine.images", "ox.png")):
        write_lines(Path("extra", name), [line])
    Image.new("RGB", (2, 2)).save("extra/ox.png")
    extra = f"corpus.extra_tests={tmp_path}/extra", "corpus.tests=[mine]"
    stage({}, *corpus, *extra, stages=("corpus", "tokenize"))
    assert training() == before
    assert read_lines(Path("data/tokens/tests/mine.de")) == ["ein ochse ."]
    assert Inventory.load(CORPUS / "inventory/tests.json").photo("ox.png").samefile("extra/ox.png")
    Path("extra/mine.de").unlink()
    with pytest.raises(InputError, match=r"corpus\.extra_tests: .* has no mine\.de"):
        stage({}, *corpus, *extra)


CAPTIONS = {
    "dog.png": "Ein Hund\nbellt.",
    "cow.png": "Eine Kuh.",
    "hen.png": "Ein Huhn.",
    "ox.png": "Ochse",
}
COCO = {
    "images": [{"id": i, "file_name": name} for i, name in enumerate(CAPTIONS)],
    "annotations": [{"image_id": i, "caption": text} for i, text in enumerate(CAPTIONS.values())],
}
KARPATHY = {
    "images": [
        {"filename": name, "split": split, "sentences": [{"raw": text}]}
        for (name, text), split in zip(
            [*CAPTIONS.items(), ("ass.png", "Esel")],
            ["train", "train", "train", "restval", "test"],
            strict=True,
        )
    ]
}


@pytest.mark.parametrize("tests", ["[test]", "[]"])
@pytest.mark.parametrize(
    ("name", "lines", "images"),
    [
        ("captions.txt", ["Ein Hund bellt.", "", "Ochse"], ["", ""]),
        ("coco.json", [json.dumps(COCO)], ["dog.png", "ox.png"]),
        ("karpathy.json", [json.dumps(KARPATHY)], ["dog.png", "ox.png"]),
    ],
)
def test_monolingual_captions_of_training_images(stage, tmp_path, name, lines, images, tests):
    mono = f"corpus.mono={tmp_path}/text/{name}"
    stage({name: lines}, mono, "pretrain.epochs=1", f"corpus.tests={tests}")
    assert Split.read(CORPUS / "training", "mono", ("en", "de")) == Split(
        ["", ""], ["Ein Hund bellt.", "Ochse"], images
    )


def test_json_of_another_kind_is_named(stage, tmp_path):
    instances = json.dumps({**COCO, "annotations": [{"image_id": 0, "bbox": []}]})
    with pytest.raises(InputError, match=r"a\.json: 'caption' is missing"):
        stage({"a.json": [instances]}, f"corpus.mono={tmp_path}/text/a.json")


def test_only_sentencepiece_takes_any_language(stage):
    turkish = {f"{name}.tr": TEXT[f"{name}.de"] for name in ("train", "val", "test")}
    with pytest.raises(
        InputError, match=r"does not know tr; set corpus\.tokenizer to sentencepiece"
    ):
        stage(turkish, "corpus.target=tr")
    stage(
        turkish, "corpus.target=tr", "corpus.tokenizer=sentencepiece", stages=("corpus", "tokenize")
    )
    assert read_lines(Path("data/tokens/training/train.tr")) == TEXT["train.de"]


def shifted(split, line):
    """As if the target's `line` had been deleted, and another added at the end."""
    return Split(split.source, [*split.target[: line - 1], *split.target[line:], "x"], split.images)


@pytest.mark.parametrize("seed", range(5))
def test_a_shift_is_found_where_it_starts_and_unrelated_lengths_are_no_shift(seed):
    rng = random.Random(seed)
    lengths = [rng.randint(20, 120) for _ in range(600)]
    source, target = (["x" * (n + rng.randint(-15, 15)) for n in lengths] for _ in range(2))
    split = Split(source, target, [""] * 600)
    line, shift = first_shifted(shifted(split, 400))
    assert abs(line - 400) <= 8 and shift == -1
    assert first_shifted(split) is None
    assert first_shifted(Split(source, rng.sample(target, 600), split.images)) is None


@needs_shared
@pytest.mark.parametrize("name", ["train", "val", "test_2017_mscoco"])
def test_real_text_is_suspected_only_when_it_is_shifted_or_swapped(name):
    raw = SHARED / "multi30k/data/task1/raw"
    source, target = (read_lines(raw / f"{name}.{language}.gz") for language in ("en", "de"))
    split, line = Split(source, target, [""] * len(source)), len(source) - 100
    assert first_shifted(split) is None and not first_foreign(source, "en")
    assert abs(first_shifted(shifted(split, line))[0] - line) <= 8
    assert first_foreign(source, "de") == (1, "en") and not first_foreign(source, "xx")


def captions(count, seed=0):
    rng = random.Random(seed)
    drawn = {(c := caption(random_scene(rng), rng))["en"]: c["de"] for _ in range(count)}
    return list(drawn), list(drawn.values())


ENGLISH, GERMAN = captions(200)
SOUND = {"train.en": ENGLISH, "train.de": GERMAN, "train.images": ["dog.png"] * len(GERMAN)}
GARBLED = [line.encode().decode("cp1252") for line in GERMAN]


@pytest.mark.parametrize(
    ("fault", "files", "message"),
    [
        ("overlap", {"dev2.en": ENGLISH[:2], "dev2.de": GERMAN[:2]}, "dev2: 2 of 2 .* line 1"),
        ("shifted", {"train.de": GERMAN[:50] + GERMAN[51:] + ["Ende."]}, r"about line [45]\d"),
        ("language", {"train.en": GERMAN, "train.de": ENGLISH}, "de, not en, .* line 1 .* swapped"),
        ("language", {"mono.de": captions(50, 1)[0]}, "mono.de .* en, not de"),
        ("encoding", {"train.de": GARBLED}, r"train.de .* wrong encoding .* line \d"),
        (
            "copies",
            {"train.de": [(ENGLISH if i % 3 else GERMAN)[i] for i in range(len(GERMAN))]},
            "line 2",
        ),
    ],
)
def test_a_broken_corpus_stops_unless_that_is_accepted(stage, fault, files, message):
    with pytest.raises(InputError, match=rf"(?s){message}.*add {fault} to corpus\.accept"):
        stage(SOUND | files)
    assert not CORPUS.exists()
    stage(SOUND | files, f"corpus.accept=[{fault}{',language' * (fault == 'copies')}]")
    assert len(read_lines(CORPUS / "training/train.de")) == len(GERMAN) - 2 * (fault == "overlap")


@pytest.mark.parametrize("tests", ["[]", "[other]"])
def test_held_out_data_never_trains_whether_it_is_listed_or_not(stage, tmp_path, capsys, tests):
    english, german = captions(20, seed=5)
    english[0], german[0] = "It's a dog, Tom.", "Das ist ein Hund, Tom."
    other = {"other.en": english, "other.de": german}
    other["other.images"] = ["COCO_val2014_000000000042.jpg"] * len(german)
    train = {
        "train.en": [*ENGLISH, "it &apos;s a  DOG , tom ."],
        "train.de": [*GERMAN, "das ist ein hund , tom ."],
        "train.images": ["dog.png"] * (len(GERMAN) + 1),
    }
    mono = {"mono.de": [german[1].upper(), "Ein Foto.", "Ein Esel."]}
    mono["mono.images"] = ["", "val2017/000000000042.jpg", ""]
    write_lines(tmp_path / "teach.txt", ["a cow .", english[2], "A mule."])
    teaching = "pretrain.epochs=1", "teacher.epochs=1", f"teacher.captions={tmp_path}/teach.txt"
    found = stage(train | other | mono, f"corpus.tests={tests}", *teaching)
    assert read_lines(CORPUS / "training/train.de") == GERMAN
    assert read_lines(CORPUS / "training/mono.de") == ["Ein Esel."]
    assert read_lines(next(CORPUS.glob("sources/mono.en"))) == ["A mule."]
    assert [sum(counts.values()) for counts in found["removed"].values()] == [1, 2, 2]
    assert "Left out of train, as held-out pairs: 1." in capsys.readouterr().out


@pytest.mark.parametrize(
    "lines",
    [
        ["image,caption", 'a.jpg,"Ein Hund, ""Rex""."', "b.jpg,Eine Maus."],
        [
            "image_name| comment_number| comment",
            'a.jpg| 0| Ein Hund, "Rex".',
            "b.jpg| 1| Eine Maus.",
        ],
        ['a.jpg#0\tEin Hund, "Rex".', "b.jpg#1\tEine Maus."],
    ],
)
def test_monolingual_captions_after_their_photos(stage, tmp_path, lines):
    write_lines(path := tmp_path / "captions.token", lines)
    stage({}, f"corpus.mono={path}")
    mono = Split.read(CORPUS / "training", "mono", ("en", "de"))
    assert (mono.target, mono.images) == (['Ein Hund, "Rex".', "Eine Maus."], ["a.jpg", "b.jpg"])
    write_lines(path, [*lines, "Ein Esel.,c.jpg"])
    with pytest.raises(InputError, match=f"line {len(lines) + 1}: not a photo's name"):
        stage({}, f"corpus.mono={path}")


def test_an_unknown_karpathy_split_is_refused(stage, tmp_path):
    image = {"filename": "a.jpg", "split": "trian", "sentences": [{"raw": "Ein Hund."}]}
    (tmp_path / "k.json").write_text(json.dumps({"images": [image]}))
    with pytest.raises(InputError, match=r"a\.jpg has the split 'trian'"):
        stage({}, f"corpus.mono={tmp_path}/k.json")


@pytest.mark.parametrize("way", ["folder", "link", "list", "table"])
def test_photos_that_dvc_does_not_watch_are_watched(stage, tmp_path, way):
    (outside := tmp_path / "outside").mkdir()
    stage({})
    given = ["folder", f"corpus.path={tmp_path}/text", f"corpus.images={tmp_path}/photos"]
    if way == "folder":
        given += [f"corpus.images=[photos,{outside}]"]
    elif way == "link":
        Path("photos/more").symlink_to(outside)
    elif way == "list":
        write_lines(Path("text/val.images"), [f"{outside}/new.png"])
    else:
        write_lines(Path("pairs.csv"), ["en,de,image", f"A cow.,Eine Kuh.,{outside}/new.png"])
        given += ["corpus.name=table", f"corpus.path={tmp_path}/pairs.csv"]
    states = {unwatched_state(corpus := settings(*given).corpus)}
    for colour in ("red", "blue"):
        Image.new("RGB", (2, len(colour)), colour).save(outside / "new.png")
        states |= {unwatched_state(corpus), unwatched_state(corpus)}
    assert len(states) == 3


def test_several_folders_may_overlap_and_cocos_later_names_are_found(stage):
    Path("more").mkdir()
    for name in ("dog.png", "cat.png", "000000000042.jpg"):
        Image.new("RGB", (3, 3)).save(f"more/{name}")
    stage({"test.images": ["COCO_val2014_000000000042.jpg#7"]}, "corpus.images=[photos,more]")
    parts = (Inventory.load(CORPUS / f"inventory/{part}.json") for part in ("training", "tests"))
    found = {Path(photo["path"]).parts[-2:] for part in parts for photo in part.photos.values()}
    assert found == {
        *(("photos", name) for name in ("dog.png", "cow.png")),
        *(("more", name) for name in ("cat.png", "000000000042.jpg")),
    }
