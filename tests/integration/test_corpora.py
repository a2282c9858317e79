"""Each corpus, from the files that users have."""

import gzip
import hashlib
import shutil

import pytest

from pipeline.corpora import folder, iapr_tc12, multi30k
from pipeline.corpora.additions import check_sources, read_sources
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError

from ..helpers import SHARED, needs_shared, settings

TESTS = "corpus.tests=[test_2018_flickr]"


def read(corpus, params):
    """These corpora hold no images of their own."""
    return corpus.read(params, None)


def write_multi30k(root):
    """Two lines in every file, which say where they come from."""
    texts = [
        f"task1/raw/{split}.{language}.gz"
        for split in ("train", "val", "test_2018_flickr")
        for language in multi30k.ALL
    ]
    texts += [
        f"task2/raw/{split}.{i}.{language}.gz"
        for split in ("train", "val")
        for i in range(1, 6)
        for language in ("en", "de")
    ]
    lists = [f"task1/image_splits/{split}.txt" for split in ("train", "val", "test_2018_flickr")]
    for name in (*texts, *lists, "task2/image_splits/train_images.txt"):
        path = root / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            gzip.compress(f"{name} a\n{name} b\n".encode())
            if name in texts
            else b"a.jpg#367178\nb.jpg\n"
        )
    return root


@pytest.mark.parametrize(
    ("source", "target"), [("en", "de"), ("de", "en"), ("en", "fr"), ("cs", "de")]
)
def test_multi30k_pairs_and_directions(tmp_path, source, target):
    params = settings(
        "multi30k",
        TESTS,
        f"corpus.path={write_multi30k(tmp_path)}",
        f"corpus.source={source}",
        f"corpus.target={target}",
        "pretrain.epochs=0",
    )
    multi30k.check(params)
    splits = read(multi30k, params)
    lines = [
        [f"task1/raw/test_2018_flickr.{language}.gz {end}" for end in "ab"]
        for language in (source, target)
    ]
    assert splits["test_2018_flickr"] == Split(*lines, ["a.jpg", "b.jpg"])
    if target != "fr":
        assert splits["mono"].target == [
            f"task2/raw/train.{i}.{target}.gz {end}" for i in range(1, 6) for end in "ab"
        ]
        assert splits["mono"].images == ["a.jpg", "b.jpg"] * 5


def test_teachers_get_task_2s_training_captions_and_no_others(tmp_path):
    arguments = "multi30k", TESTS, f"corpus.path={write_multi30k(tmp_path)}"
    assert not len(read_sources(settings(*arguments)))
    captions = read_sources(params := settings(*arguments, "teacher.epochs=1"))
    assert captions.target == [
        f"task2/raw/train.{i}.en.gz {end}" for i in range(1, 6) for end in "ab"
    ]
    assert captions.images == ["a.jpg", "b.jpg"] * 5
    (tmp_path / "data/task2/raw/train.3.en.gz").unlink()
    with pytest.raises(InputError, match=r"has no data/task2/raw/train\.3\.en"):
        multi30k.check(params)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no captions in en alone"),
        (["multi30k", "corpus.source=fr"], "no captions in fr alone"),
        (["teacher.captions=missing.txt"], "missing.txt is not a file"),
    ],
)
def test_teachers_need_captions(arguments, message):
    with pytest.raises(InputError, match=message):
        check_sources(settings("teacher.epochs=1", *arguments))


@pytest.fixture
def upstream(mirror, tmp_path, monkeypatch):
    root = write_multi30k(mirror / "multi30k/dataset" / multi30k.COMMIT)
    checksums = {
        path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.rglob("*.*")
    }
    monkeypatch.setattr(multi30k, "CHECKSUMS", checksums)
    monkeypatch.setattr("pipeline.support.download.user_cache_path", lambda name: tmp_path)
    yield root
    shutil.rmtree(root, ignore_errors=True)


def test_the_download_equals_a_clone_and_is_kept(upstream):
    cloned = read(multi30k, settings("multi30k", TESTS, f"corpus.path={upstream}"))
    assert read(multi30k, settings("multi30k", TESTS)) == cloned
    shutil.rmtree(upstream)
    assert read(multi30k, settings("multi30k", TESTS)) == cloned


@pytest.mark.parametrize("fault", ["missing", "cut off", "altered"])
def test_a_failed_download_says_what_to_put_where_and_leaves_nothing(upstream, tmp_path, fault):
    served = upstream / "data/task1/raw/val.de.gz"
    if fault == "missing":
        served.unlink()
    else:
        (served if fault == "altered" else served.with_suffix(".gz.cut")).write_bytes(b"other")
    with pytest.raises(
        InputError, match=r"val.de.gz.*Clone github.com/multi30k/dataset and set corpus.path"
    ):
        read(multi30k, settings("multi30k", TESTS))
    assert {path.name for path in tmp_path.rglob("raw/*")} == {"train.en.gz", "train.de.gz"}


@needs_shared
def test_the_checksums_are_the_real_files_and_there_are_145000_captions():
    for name, checksum in multi30k.SHA256.items():
        assert hashlib.sha256((SHARED / "multi30k" / name).read_bytes()).hexdigest() == checksum
    splits = read(multi30k, settings("multi30k", f"corpus.path={SHARED / 'multi30k'}"))
    assert [len(split) for split in splits.values()] == [29000, 1014, 1000, 1000, 461, 145000]
    assert splits["mono"].images == splits["train"].images * 5


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.de": "x\n"}, r"train.en has 2, .*train.de has 1"),
        ({"val.images": "1.jpg\n2.jpg\n3.jpg\n"}, r"val.de has 2, .*val.images has 3"),
        ({"test.en": "a\n" + "word " * 251}, r"test.en, line 2: over the limit of 250 words"),
        ({"val.en": "", "val.de": ""}, "val.de has no sentences"),
    ],
)
def test_a_folders_faults_are_named(tmp_path, files, message):
    clean = {
        f"{split}.{language}": "a\nb\n"
        for split in ("train", "val", "test")
        for language in ("en", "de")
    }
    for name, text in (clean | files).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(folder, settings("folder", f"corpus.path={tmp_path}"))


def test_blank_lines_at_the_end_are_dropped_unless_they_hide_a_missing_line(tmp_path):
    (tmp_path / "train.en").write_text("a\nb\n")
    (tmp_path / "train.de").write_text("c\nd\n\n \n")
    params = settings("folder", f"corpus.path={tmp_path}")
    assert read(folder, params)["train"] == Split(["a", "b"], ["c", "d"], ["", ""])
    (tmp_path / "train.de").write_text("d\n\n\n")
    with pytest.raises(InputError, match=r"train.de has 1"):
        read(folder, params)


def test_iapr_records(tmp_path):
    for code, text in (
        ("eng", "a R&B band {}; a second clause;"),
        ("ger", "ein großes Gebäude {};"),
    ):
        records = tmp_path / f"annotations_complete_{code}" / "00"
        records.mkdir(parents=True)
        for i in range(23 if code == "eng" else 22):
            description = "" if i > 19 else text.format(i)
            (records / f"{i}.{code}").write_text(
                f"<DOC>\n<DESCRIPTION>{description}</DESCRIPTION>\n</DOC>", "latin-1"
            )
    splits, again, other = (
        read(iapr_tc12, settings("iapr_tc12", f"corpus.path={tmp_path}", f"corpus.seed={seed}"))
        for seed in (1, 1, 2)
    )
    assert splits == again != other
    assert {name: len(split) for name, split in splits.items()} == {
        "train": 16,
        "val": 2,
        "test": 2,
    }
    rows = {
        row
        for split in splits.values()
        for row in zip(split.source, split.target, split.images, strict=True)
    }
    assert rows == {
        (f"a R&B band {i}", f"ein großes Gebäude {i}", f"00/{i}.jpg") for i in range(20)
    }


@needs_shared
def test_a_real_iapr_record():
    record = SHARED / "iapr/annotations_complete_ger/00/25.ger"
    assert (
        iapr_tc12.first_description(record) == "ein gelbes Gebäude mit weißen Säulen im Hintergrund"
    )
