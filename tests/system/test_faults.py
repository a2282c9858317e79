"""Kills, Ctrl-C and a full disk lose nothing, and leave nothing half written."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pipeline.decoding import search as searching
from pipeline.planning.presets import write_params
from pipeline.support.files import read_json
from pipeline.training.step import Step

from ..helpers import TINY, contents, make_workspace, run_stages, shell, stage_commands

SETTINGS = [*TINY, "systems=[vmmt_c]", "training.batch_size=30", "training.checkpoint_seconds=0"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = make_workspace(tmp_path_factory.mktemp("faults") / "x", *SETTINGS)
    run_stages(folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def start(folder, command, **options):
    """With -B, since a limit on file sizes would leave Python's bytecode cache cut short."""
    name, *arguments = command.split()
    return subprocess.Popen(
        [sys.executable, "-B", "-m", f"stages.{name}", *arguments],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def dying_at(last):
    call = Step.__call__

    def mortal(self, rows, update, rate):
        if update == last:
            raise KeyboardInterrupt
        return call(self, rows, update, rate)

    return mortal


def listing(folder):
    """Unlike `rglob`, `os.walk` passes over a folder that a running stage has just renamed."""
    found = ((parent, name) for parent, dirs, files in os.walk(folder) for name in dirs + files)
    return {(parent, name) for parent, name in found if ".dvc" not in Path(parent).parts}


LIVE = Path("runs/evaluation/curves.json")  # training rewrites it, until `evaluate` runs


def outputs(folder):
    """All but the logs of the curves, and drafts, which DVC ignores."""
    files = {
        path: data
        for part in ("data", "runs", "metrics", "report")
        for path, data in ((part / p, d) for p, d in contents(folder / part).items())
    }
    return {
        path: data
        for path, data in files.items()
        if "curves" not in path.parts and ".partial" not in str(path)
    }


def test_every_stage_killed_at_a_random_moment_ends_with_the_same_files(finished, tmp_path):
    folder, rng, whole = tmp_path / "x", random.Random(0), outputs(finished)
    shell(tmp_path, "git", "clone", finished, folder)  # the report names the commit
    write_params(folder, SETTINGS)
    for command in stage_commands(folder):
        before = listing(folder)
        with start(folder, command) as process:
            while process.poll() is None and not listing(folder) - before:
                time.sleep(0.005)  # until it has begun to write
            time.sleep(rng.random() ** 3 * 0.5)
            process.kill()
        assert all(
            whole[path] == data
            for path, data in outputs(folder).items()
            if "photos" not in path.parts and path != LIVE
        )
        run_stages(folder, command)
    assert outputs(folder) == whole


def test_ctrl_c_ends_quietly_and_training_resumes(finished, copy, capsys):
    def listen():  # a shell's background jobs inherit an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    shutil.rmtree(copy / "runs/models")
    with start(copy, "finetune vmmt_c-1", preexec_fn=listen) as process:
        while (
            process.poll() is None and not (copy / ".resume/finetune/vmmt_c-1/checkpoint").exists()
        ):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("interrupted\n", 130)
    assert not (copy / "runs/models/vmmt_c-1").exists()
    run_stages(copy, "finetune vmmt_c-1")
    assert "resuming after update" in capsys.readouterr().out
    run_stages(copy, "evaluate")
    assert outputs(copy) == outputs(finished)
    assert not contents(copy / ".resume")


@pytest.mark.parametrize("command", ["corpus", "features training", "finetune vmmt_c-1", "report"])
def test_a_full_disk_is_reported_and_spoils_nothing(finished, copy, command):
    def limit():  # writes past this size fail, as they do on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    with start(copy, command, preexec_fn=limit) as process:
        error = process.stderr.read()
    assert process.returncode == 1
    assert error.splitlines()[-1].startswith(("error: [Errno 27] File too large: '", "error: disk"))
    assert "Traceback" not in error
    assert not list(copy.rglob("*.partial"))
    assert outputs(copy) == outputs(finished)


@pytest.mark.parametrize("change", ["phase.lr", "the data"])
def test_after_a_change_an_interrupted_run_starts_clean_and_says_why(
    copy, monkeypatch, capsys, change
):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Step, "__call__", dying_at(25))
        run_stages(copy, "finetune vmmt_c-1")
    if change == "the data":
        shutil.copy(copy / "data/bpe/val.en", copy / "data/bpe/val.de")
    else:
        write_params(copy, [*SETTINGS, "finetune.lr=0.001"])
    run_stages(copy, "configure", "finetune vmmt_c-1")
    out = capsys.readouterr().out
    assert f"starting clean: {change} changed" in out
    assert "resuming" not in out


def test_how_a_run_is_executed_does_not_discard_its_checkpoint(finished, copy, monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Step, "__call__", dying_at(25))
        run_stages(copy, "finetune vmmt_c-1")
    execution = "training.checkpoint_seconds=9", "training.device=cpu", "training.cuda_graphs=false"
    write_params(copy, [*SETTINGS, *execution])
    run_stages(copy, "configure", "finetune vmmt_c-1")
    assert "resuming after update 20" in capsys.readouterr().out
    weights = "runs/models/vmmt_c-1/weights.safetensors"
    assert (copy / weights).read_bytes() == (finished / weights).read_bytes()


def test_a_model_trained_on_a_gpu_is_decoded_without_one(finished, copy, monkeypatch):
    path = copy / "runs/models/vmmt_c-1/model.json"
    path.write_text(path.read_text().replace('"device": "auto"', '"device": "cuda"'))
    write_params(copy, [*SETTINGS, "training.device=cuda"])
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    shutil.rmtree(copy / "runs/translations/vmmt_c-1")
    run_stages(copy, "configure", "translate vmmt_c-1")
    decoded = contents(copy / "runs/translations/vmmt_c-1")
    assert decoded[Path("test.txt")].strip()
    assert decoded == contents(finished / "runs/translations/vmmt_c-1")


@pytest.mark.parametrize("module", ["stages.finetune", "pipeline"])
def test_ctrl_c_during_the_imports_ends_quietly(copy, module):
    imported = "torch" if module != "pipeline" else "typer"
    (copy / f"{imported}.py").write_text("import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(9)")
    done = subprocess.run(
        [sys.executable, "-m", module, "vmmt_c-1"],
        cwd=copy,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.stderr, done.returncode) == (b"interrupted\n", 130)


def test_back_translation_resumes(finished, copy, monkeypatch):
    search, sizes = searching.search, []

    def mortal(system, pairs, *arguments, **options):
        sizes.append(len(pairs))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return search(system, pairs, *arguments, **options)

    monkeypatch.setattr(searching, "CHUNK", 30)
    monkeypatch.setattr(searching, "search", mortal)
    with pytest.raises(KeyboardInterrupt):
        run_stages(copy, "backtranslate")
    run_stages(copy, "backtranslate")
    assert sizes == [30, sizes[1], sizes[1]]
    assert outputs(copy) == outputs(finished)


def test_curves_can_be_plotted_and_the_time_left_is_given_before_a_run_ends(
    copy, monkeypatch, capsys
):
    monkeypatch.setattr("pipeline.support.progress.LOG_EVERY", 0)
    shutil.rmtree(copy / "runs/evaluation", ignore_errors=True)
    run_stages(copy, "finetune vmmt_c-1")
    rows = read_json(copy / "runs/evaluation/curves.json")
    assert any(row["model"] == "finetune/vmmt_c-1" and row["kl"] for row in rows)
    assert re.search(r"training vmmt_c: 2 of \d+, about \d+ min left", capsys.readouterr().err)
