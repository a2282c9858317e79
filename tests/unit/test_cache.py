"""What is kept between runs is never used unless it is whole, and stays within its room."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from pipeline.ops.int8 import Int8Weight, kept_int8
from pipeline.support import cache
from pipeline.vision import text_vectors
from pipeline.vision.text_vectors import TextVectors

from ..helpers import ROOT, needs_int16


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for module in (cache, text_vectors):
        monkeypatch.setattr(module, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "vmmt"


def start(home, program):
    prelude = (
        "import os, pathlib, numpy; from pipeline.support import cache;"
        "from pipeline.vision import text_vectors;"
        f"cache.user_cache_path = text_vectors.user_cache_path = lambda _: pathlib.Path({str(home)!r})\n"
    )
    return subprocess.Popen([sys.executable, "-c", prelude + program], cwd=ROOT)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b"7" + b[1:]])
def test_a_value_is_made_once_and_again_if_its_file_is_damaged(damage):
    assert [cache.remembered("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
    (path,) = cache.folder().iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [cache.remembered("key", lambda n=n: n) for n in (3, 4)] == [3, 3]


def test_a_killed_writer_leaves_nothing_that_is_used_or_that_stays(home):
    writing = "lambda value, path: (path.write_text('1'), os._exit(9))"
    assert start(home, f"cache.kept('key', int, {writing}, print)").wait() == 9
    (draft,) = cache.folder().iterdir()
    os.utime(draft, (0, 0))
    assert cache.remembered("key", lambda: 2) == 2
    assert not draft.exists()


def test_processes_may_write_at_once(home):
    program = (
        "for i in range(40):\n"
        "    assert cache.remembered(i, lambda: [i] * 9999) == [i] * 9999\n"
        "    text_vectors.TextVectors(0).write({str(i): numpy.full(8, i)})"
    )
    assert [each.wait() for each in [start(home, program) for _ in range(3)]] == [0] * 3
    assert [cache.remembered(i, list)[0] for i in range(40)] == list(range(40))
    assert [v[0] for v in TextVectors(0).read(map(str, range(40))).values()] == list(range(40))


def test_what_was_used_longest_ago_makes_room(monkeypatch):
    monkeypatch.setattr(cache, "ROOM", 2 * cache.LEAST)
    for key in "ab":
        cache.remembered(key, lambda: "old")
    for path in cache.folder().iterdir():
        os.utime(path, (0, 0))
    assert [cache.remembered(key, lambda: "new") for key in "acab"] == ["old", "new", "old", "new"]


def test_a_folder_that_cannot_be_written_costs_only_time(home):
    home.write_text("a file in the way")
    assert [cache.remembered("key", lambda n=n: n) for n in (1, 2)] == [1, 2]
    TextVectors(0).write({"a": np.ones(4)})
    assert TextVectors(0).read(["a"]) == {}


@needs_int16
def test_mapped_matrices_multiply_as_fresh_ones_do():
    weight, x = torch.randn(20, 30), torch.randn(3, 30)
    (fresh,), (mapped,) = kept_int8("key", lambda: [Int8Weight.of(weight)]), kept_int8("key", list)
    assert torch.equal(mapped(x), fresh(x))


def test_vectors_belong_to_their_maker_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr(text_vectors, "MOST", 2)
    texts = ["one", "'); DROP TABLE vectors; --", "\ud800"]
    for i, text in enumerate(texts):
        TextVectors("int8").write({text: np.full(4, i)})
    assert {t: v[0] for t, v in TextVectors("int8").read(texts).items()} == {
        texts[1]: 1,
        texts[2]: 2,
    }
    assert TextVectors("fp32").read(texts) == {}


@pytest.mark.parametrize("part", [b"SQLite format", np.full(8, 3, "<f2").tobytes()])
def test_damaged_vectors_are_not_used_and_can_be_written_again(part):
    stored, vectors = TextVectors(0), {"a": np.full(8, 3)}
    stored.write(vectors)
    stored.path.write_bytes(stored.path.read_bytes().replace(part, bytes(len(part))))
    assert stored.read("a") == {}
    stored.write(vectors)
    assert stored.read("a")["a"].tolist() == [3] * 8
