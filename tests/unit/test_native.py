"""Building and caching the kernels, with one small source in place of the real ones."""

import platform
from pathlib import Path

import pytest

from pipeline.ops import native
from pipeline.ops.precision import resolve

from ..helpers import CPU, needs_kernels, plain_torch

load = native.library.__wrapped__


@pytest.fixture
def source(tmp_path, monkeypatch):
    (tmp_path / "kernels").mkdir()
    monkeypatch.delenv("VMMT_KERNELS", raising=False)
    monkeypatch.setattr(native, "SOURCES", tmp_path / "kernels")
    monkeypatch.setattr(native, "user_cache_path", lambda name: tmp_path / "cache")
    (file := tmp_path / "kernels" / "one.cpp").write_text('extern "C" int one() { return 1; }')
    return file


def test_without_a_compiler_there_is_a_note_and_the_plain_path(source, monkeypatch, capsys):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert load() is None
    assert "using plain torch" in capsys.readouterr().err
    with plain_torch():
        assert resolve("auto", CPU) in ("fp32", "bf16")


@needs_kernels
def test_the_compilers_error_is_shown_and_the_build_is_not_tried_again(source, capsys, monkeypatch):
    source.write_text("int one() { return not_declared; }")
    assert load() is None
    assert "not_declared" in capsys.readouterr().err
    monkeypatch.setattr(native, "_build", lambda *_: pytest.fail("built again"))
    assert load() is None
    assert ".failed" in capsys.readouterr().err


@needs_kernels
def test_a_compiler_without_openmp_builds_them_too(source, tmp_path, monkeypatch):
    refusing = 'case " $* " in *" -fopenmp "*) exit 1;; esac; exec c++ "$@"'
    (compiler := tmp_path / "c++").write_text(f"#!/bin/sh\n{refusing}\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    shares = Path(native.__file__).with_name("kernels") / "shares.h"
    source.write_text(
        f'#include "{shares}"\nextern "C" int rows() {{ int n = 0; '
        "for_each_strip<4, 8>(99, 999, 8, [&](auto, auto h, auto, auto) { n += h; }); return n; }"
    )
    assert load().rows() == 99


@needs_kernels
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:5000], lambda data: data[:999] + b"oops" + data[1003:]],
)
def test_a_damaged_library_is_built_again_and_a_whole_one_is_not(source, damage, capsys):
    command, built = native.recipe()
    native._build(command, built)
    built.write_bytes(damage(built.read_bytes()))
    assert load().one() == 1
    assert "does not match its checksum" in capsys.readouterr().err
    inode = built.stat().st_ino
    assert load().one() == 1
    assert (built.stat().st_ino, capsys.readouterr().err) == (inode, "")


def test_the_cached_file_is_named_by_source_compiler_and_libc(source, tmp_path, monkeypatch):
    (compiler := tmp_path / "c++").write_text("#!/bin/sh\necho 9.5\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    files = [native.recipe()[1]]
    assert native.recipe()[1] == files[0]
    for change in (
        lambda: compiler.write_text("#!/bin/sh\necho 12.2\n"),
        lambda: monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "1.0")),
        lambda: source.write_text(""),
    ):
        change()
        files.append(native.recipe()[1])
    assert len(set(files)) == 4
