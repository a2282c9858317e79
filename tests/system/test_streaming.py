"""vmmt translate reads as it goes, and refuses what does not line up."""

import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from pipeline import InputError
from pipeline.cli import app
from pipeline.cli import translate as command
from pipeline.cli.inputs import Partner, read_checked
from pipeline.support import progress
from pipeline.support.files import decode, split_lines

from ..helpers import ROOT
from ..integration.test_translate import LONG, MODEL, SENTENCE, TRANSLATION


def run(*arguments, stdin=""):
    return CliRunner().invoke(
        app, ["translate", *map(str, arguments)], stdin, catch_exceptions=False
    )


def read(data, *partners, size=4096):
    chunks, total = read_checked(io.BytesIO(data), "in", partners, size)
    lines = [line for chunk in chunks for line in chunk.lines]
    assert total == len(lines)
    return lines


def test_a_line_is_answered_while_the_input_is_open():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [sys.executable, "-m", "pipeline", "translate", MODEL]
    with subprocess.Popen(arguments, cwd=ROOT, encoding="utf-8", **pipes) as process:
        for _ in range(2):
            print(SENTENCE, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{TRANSLATION}\n"
        out, error = process.communicate("word " * 300)
    assert (process.returncode, out) == (1, "")
    assert error.startswith("error: standard input, line 3: over the limit")


@given(st.lists(st.text("aä \t", max_size=6), max_size=30), st.sampled_from(["\n", "\r\n"]))
def test_chunks_hold_the_lines_of_the_whole_file(lines, end):
    data = end.join(lines).encode("utf-8-sig")
    assert read(data, size=20) == split_lines(decode(data, "in"), "in")


@pytest.mark.parametrize(
    ("bad", "message"),
    [(b"\xff\n", "not UTF-8"), (b"a " * 300, "over the limit"), (b"a" * 10**6, "over the limit")],
    ids=["bytes", "words", "endless"],
)
def test_a_file_is_refused_before_its_first_chunk(bad, message):
    with pytest.raises(InputError, match=f"in, line 5001: {message}"):
        read_checked(io.BytesIO(b"fine\n" * 5000 + bad), "in", [], 4096)


def test_a_pipe_is_read_no_further_than_needed():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as file, os.fdopen(writer, "wb", buffering=0) as pipe:
        chunks, total = read_checked(file, "in", [Partner(Path("list"), 2, 2)], 4096)
        pipe.write(b"a\nb")
        assert (total, next(chunks).lines) == (None, ["a"])
        pipe.write(b"\nc\n")
        with pytest.raises(
            InputError, match=r"line 3 has no partner.*in has at least 3, list has 2"
        ):
            next(chunks)


@pytest.mark.parametrize(
    ("data", "entries", "filled", "of_text", "refused"),
    [
        (b"a\nb\n\n\n", 2, 2, False, None),
        (b"a\nb\n", 5, 1, False, None),
        (b"\n\n", 2, 2, False, None),  # a description model needs photos alone
        (b"a\nb\n", 1, 1, False, "line 2 .* in has 2, list has 1"),
        (b"a\nb\n", 4, 3, False, "line 3 .* in has 2, list has 3"),
        (b"a\nb\n\n", 3, 3, True, "line 3 .* in has 2, list has 3"),  # a header in the list
    ],
)
def test_blank_lines_at_the_end_need_no_partner(data, entries, filled, of_text, refused):
    partner = Partner(Path("list"), entries, filled, of_text)
    if refused:
        with pytest.raises(InputError, match=refused):
            read(data, partner)
    else:
        assert len(read(data, partner)) == data.count(b"\n")


def test_blank_lines_at_the_end_change_no_score(tmp_path):
    (tmp_path / "clean").write_text(TRANSLATION, "utf-8")
    (tmp_path / "blank").write_text(f"{TRANSLATION}\n\n\u200b\n", "utf-8")
    clean = run(MODEL, "--score", tmp_path / "clean", stdin=SENTENCE).stdout
    assert -1 < float(clean) / 10 < 0
    assert run(MODEL, "--score", tmp_path / "blank", stdin=f"{SENTENCE}\n\n").stdout == clean
    with pytest.raises(InputError, match="standard input has 2"):
        run(MODEL, "--score", tmp_path / "blank", stdin=f"header\n{SENTENCE}\n")


def test_chunking_changes_nothing_and_shows_progress(tmp_path, monkeypatch):
    (tmp_path / "in.gz").write_bytes(gzip.compress(f"{LONG}\n\n".encode() * 4))
    arguments = MODEL, "--input", tmp_path / "in.gz", "--sample", "--nbest", 1
    whole = run(*arguments)
    monkeypatch.setattr(command, "CHUNK", 100)
    monkeypatch.setattr(progress, "LOG_EVERY", 0)
    parts = run(*arguments)
    ours, theirs = ([row.split("\t") for row in r.stdout.splitlines()] for r in (whole, parts))
    assert [row[0] for row in theirs] == list("12345678")
    assert [float(r[1]) for r in ours] == pytest.approx([float(r[1]) for r in theirs], abs=2e-4)
    assert len({row[1] for row in ours[::2]}) > 1  # each line has a z of its own
    assert (whole.stderr, parts.stderr.splitlines()[-1]) == ("", "lines: 8 of 8")
