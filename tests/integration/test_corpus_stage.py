"""What the corpus stage adds to a corpus, and what it says about one."""

import hashlib
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from babel import Locale
from PIL import Image

from pipeline.corpora.checks import first_foreign, first_shifted
from pipeline.corpora.locating import unwatched_state
from pipeline.corpora.sample import caption, random_scene
from pipeline.corpora.seen import Seen
from pipeline.corpora.sentences import is_long
from pipeline.corpora.split import Split
from pipeline.models.stored import TrainedModel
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


def draw(path, subject=None):
    """Photos are equal if their subjects are, which by default are their names."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = hashlib.sha256((subject or Path(path).stem).encode()).digest()
    Image.frombytes("L", (8, 4), pixels).save(path)


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Runs the checks and the stage on TEXT with some files changed, and gives what was found."""
    monkeypatch.chdir(tmp_path)
    Path("inputs/none").mkdir(parents=True)
    Path("photos").mkdir()
    for name in ("dog", "cow", "hen"):
        draw(f"photos/{name}.png")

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
    draw("extra/ox.png")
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
    for name in ("dog.png", "cat.png", "000000000042.jpg"):
        draw(f"more/{name}")
    stage({"test.images": ["COCO_val2014_000000000042.jpg#7"]}, "corpus.images=[photos,more]")
    parts = (Inventory.load(CORPUS / f"inventory/{part}.json") for part in ("training", "tests"))
    found = {Path(photo["path"]).parts[-2:] for part in parts for photo in part.photos.values()}
    assert found == {
        *(("photos", name) for name in ("dog.png", "cow.png")),
        *(("more", name) for name in ("cat.png", "000000000042.jpg")),
    }


def split_of(name, english, german, images=None):
    return {f"{name}.en": english, f"{name}.de": german, f"{name}.images": images}


def trained(suffix="de"):
    return read_lines(CORPUS / f"training/train.{suffix}")


NO_PHOTOS = "systems=[nmt]"
LONG = ["A brown hen picks up grain."], ["Ein braunes Huhn pickt Körner auf."]


def test_one_long_side_of_a_held_out_pair_keeps_a_pair_from_training(stage):
    english = [LONG[0][0].upper(), "A hen eats.", "A cow.", "A cow."]
    german = ["Ein braunes Huhn frisst Körner auf.", *LONG[1], "Eine Kuh.", "Ein Rind."]
    train = split_of("train", english + ENGLISH, german + GERMAN)
    found = stage(train | split_of("test", *LONG), NO_PHOTOS, "corpus.accept=[overlap]")
    assert trained() == ["Ein Rind.", *GERMAN]
    assert list(found["removed"]["train"].values()) == [1, 2, 0]


@pytest.mark.parametrize(
    ("line", "long"),
    [
        *((line, False) for line in ("Blue mug", "&quot; a dog , tom . &quot;", "青いマグカップ")),
        *((line, True) for line in ("A dog runs on grass", "茶色の犬が草の上を走っている。")),
    ],
)
def test_words_make_a_sentence_long_and_signs_do_not(line, long):
    assert is_long(line) == long


def test_a_held_out_photo_does_not_train_under_any_name(stage):
    draw("photos/hen (1).png", "hen")
    draw("photos/other/hen.png", "another hen")
    names = ["./hen.png", "hen (1).png", "GONE.JPG", "other/hen.png", "N/A", "x/gone.jpg"]
    images = [*names, *["dog.png"] * (len(GERMAN) - len(names))]
    test = split_of("test", *[["a", "b", "c"]] * 2, ["hen.png", "gone.jpg", "N/A"])
    mono = {"mono.de": ["Eins.", "Zwei."], "mono.images": ["hen (1).png", "other/hen.png"]}
    found = stage(split_of("train", ENGLISH, GERMAN, images) | test | mono)
    assert trained("images") == images[3:]
    assert found["removed"]["train"]["pairs with a held-out photo"] == 3
    assert read_lines(CORPUS / "training/mono.de") == ["Zwei."]


def test_losing_most_of_the_training_pairs_stops(stage):
    files = {"train.images": ["hen.png", "hen.png", "dog.png"]}
    with pytest.raises(InputError, match="3 pairs, of which 2 pairs with a held-out photo"):
        stage(files)
    stage(files, "corpus.accept=[overlap]")
    assert trained() == ["Der Vogel."]


def test_dejavus_sentences_and_photos_are_held_out(stage, tmp_path):
    write_lines(Path("set/senses.tsv"), ["word\timage\tde", "bat\ta.png\tx", "bat\tb.png\ty"])
    for name in "ab":
        draw(f"set/images/{name}.png")
    draw("photos/copy.png", "a")
    images = ["copy.png", *["dog.png"] * len(GERMAN)]
    train = split_of("train", [*ENGLISH, "Why is the bat here?"], [*GERMAN, "Warum?"], images)
    stage(train, f"evaluate.contrasts=[{tmp_path}/set]")
    assert trained() == GERMAN[1:]


def test_contrasts_are_held_out(stage, tmp_path):
    contrasts = {"src.en": [*ENGLISH[:2], "A bat.", "A bat."], "img.order": list("abcd")}
    contrasts |= {"correct.de": [*GERMAN[:2], "Ein Schläger.", "Eine Fledermaus."]}
    for name, lines in (contrasts | {"incorrect.de": ["Falsch."] * 4}).items():
        write_lines(Path("set", name), lines)
    for name in "ab":  # the other pair lacks its photos
        draw(f"set/images/{name}.png")
    draw("photos/copy.png", "a")
    images = ["dog.png", "dog.png", "copy.png", *["dog.png"] * (len(GERMAN) - 2)]
    train = split_of("train", [*ENGLISH, "A bat."], [*GERMAN, "Ein Stock."], images)
    found = stage(train | {"mono.de": ["falsch"]}, f"evaluate.contrasts={tmp_path}/set")
    assert trained() == GERMAN[3:] and found["splits"]["mono"]["pairs"] == 0
    assert list(found["removed"]["train"].values()) == [2, 1, 1]


@pytest.mark.parametrize(
    "files",
    [
        split_of("test", TEXT["val.en"], TEXT["val.de"]),
        split_of("val", *LONG) | split_of("test", LONG[0], ["Ein Huhn."]),
    ],
)
def test_val_may_not_be_the_test_set(stage, files):
    with pytest.raises(InputError, match="test: 1 of 1 pairs are in val too"):
        stage(files, "corpus.accept=[overlap]")
    stage(files, "corpus.tests=[]")


def test_namesakes_in_two_folders_are_refused(stage):
    draw("more/hen.png", "another hen")
    with pytest.raises(InputError, match=r"hen\.png could be photos/hen\.png or more/hen\.png"):
        stage({}, "corpus.images=[photos,more]")


def test_missing_test_photos_are_not_taken_for_moved_training_photos(stage):
    draw("photos/cat.png")
    found = stage(split_of("test", *[["a", "b"]] * 2, ["test/dog.png", "test/cat.png"]))
    assert (found["splits"]["test"]["image_found"], trained()) == (0, TEXT["train.de"])


def test_an_extra_tests_own_photo_may_have_a_training_photos_name(stage, tmp_path):
    for name, lines in split_of("mine", ["An ox."], ["Ein Ochse."], ["dog.png"]).items():
        write_lines(Path("extra", name), lines)
    draw("extra/dog.png", "another dog")
    stage({}, f"corpus.extra_tests={tmp_path}/extra", "corpus.tests=[mine]")
    assert trained() == TEXT["train.de"]


def countries():
    english, german = (Locale(language).territories for language in ("en", "de"))
    return [(english[code], german[code], "") for code in english if code.isalpha()]


def british():
    return [(line, line.replace("street", "road"), "") for line in ENGLISH]


def labels(photos):
    colours = {"Blue": "Blaue", "Red": "Rote", "Green": "Grüne"}
    things = {"mug": "Tasse", "coffee pot": "Kaffeekanne"}
    pairs = [(f"{c} {t}", f"{colours[c]} {things[t]}") for c in colours for t in things]
    return [(*pair, f"{i}.png" * photos) for i, pair in enumerate(pairs * 20)]


@pytest.mark.parametrize(
    ("rows", "source", "target"),
    [
        (countries(), "en", "de"),
        (british(), "en-US", "en-GB"),
        (british(), "us", "gb"),
        (labels(photos=True), "en", "de"),
        (labels(photos=False), "en", "de"),
        (labels(photos=True)[:6] + labels(photos=True)[-2:], "en", "de"),
    ],
    ids=["countries", "variants", "variants by text", "labels", "bare labels", "rare labels"],
)
def test_a_sound_corpus_trains_whole(stage, rows, source, target):
    files, size = dict.fromkeys(TEXT), max(len(rows) // 10, 1)
    parts = {"train": rows[: -2 * size], "val": rows[-2 * size : -size], "test": rows[-size:]}
    for name, part in parts.items():
        for suffix, lines in zip((source, target, "images"), zip(*part, strict=True), strict=True):
            files[f"{name}.{suffix}"] = lines
    for *_, photo in filter(all, rows):
        draw(f"photos/{photo}")
    languages = f"corpus.source={source}", f"corpus.target={target}"
    stage(files, *languages, "corpus.tokenizer=sentencepiece", NO_PHOTOS)
    assert trained(target) == [row[1] for row in parts["train"]]


def test_the_sample_loses_no_training_pair(stage):
    found = stage({}, "corpus.name=sample", "sample.pictures=100", "sample.held_out=30")
    assert not any(found["removed"]["train"].values())


@pytest.mark.parametrize("key", ["finetune.start", "decode.judge"])
def test_a_model_that_has_seen_a_tenth_of_a_test_set_stops_the_run(stage, tmp_path, key):
    def run(lines, *more):
        replace(model, seen=Seen.of(lines)).save(tmp_path / "model")
        test = split_of("test", [*ENGLISH[:19], "A hen."], [*GERMAN[:19], "Ein Huhn."])
        return stage(test, f"{key}={tmp_path}/model", NO_PHOTOS, *more)["notes"]

    model = TrainedModel.load(ROOT / "tests/fixtures/format_1/vmmt_c-1")
    assert "does not record" in run([])[0]
    assert run([ENGLISH[3], "A hen."]) == [
        f"The model in {key} was trained on 1 of the 20 lines of test."
    ]
    with pytest.raises(InputError, match=rf"{key}: .* 2 of the 20 lines of test, first line 4"):
        run([ENGLISH[3].upper(), GERMAN[5]])
    assert "20 lines" in run(ENGLISH, "corpus.accept=[seen]")[0]
