"""vmmt run: stages side by side, with DVC as the only record."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from dvc.repo import Repo

from pipeline.running.graph import Local, run_graph
from pipeline.running.slurm import Slurm

from ..helpers import TINY, make_workspace, shell, until

# Each of a and b waits for the other, so they finish only if they run at the same time.
MEET = (
    "touch {0}.up; for i in $(seq 600); do test -e {1}.up && exec touch {0}; sleep 0.1; done; false"
)
STAGES = {
    "a": (MEET.format("a", "b"), []),
    "b": (MEET.format("b", "a"), []),
    "bad": ("echo the reason; test -e mended && touch bad", ["a"]),
    "after_bad": ("touch after_bad", ["bad"]),
    "after_b": ("echo $OMP_NUM_THREADS > after_b", ["b"]),
}
WAIT = "echo $$ >> a; for i in $(seq 1200); do test -e go && exit; sleep 0.1; done; false"
needs_slurm = pytest.mark.skipif(
    not os.environ.get("VMMT_TEST_SLURM"), reason="needs the cluster of .ci/slurm"
)
EXECUTORS = ["--jobs=2", pytest.param("--slurm", marks=needs_slurm)]


def workspace_of(folder, stages):
    make_workspace(folder)
    lines = (
        f"  {name}: {{cmd: {command!r}, deps: {deps}, outs: [{name}]}}\n"
        for name, (command, deps) in stages.items()
    )
    (folder / "dvc.yaml").write_text("stages:\n" + "".join(lines))
    (folder / "dvc.lock").unlink(missing_ok=True)
    (folder / "slurm.yaml").write_text("cpus_per_task: 1\ntime: 5\n")
    return folder


@contextmanager
def waiting_run(folder, *options):
    """`vmmt run` and its one job's shell, which goes on until there is a file named go."""
    output = workspace_of(folder, {"a": (WAIT, [])}) / "a"
    with subprocess.Popen(["vmmt", "run", *options], cwd=folder) as runner:
        try:
            until(lambda: output.exists() and output.read_text())
            yield runner, psutil.Process(int(output.read_text()))
        finally:
            (folder / "go").touch()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def slurm_job(folder):
    (job,) = (folder / "runs/slurm").glob("[0-9]*")
    return job.name


def attempt(folder, *options):
    return subprocess.run(["vmmt", "run", *options], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_failure_stops_only_what_depends_on_it(tmp_path, executor):
    folder = workspace_of(tmp_path / "work", STAGES)
    options = [executor] if executor == "--slurm" else [executor, "--threads=1"]
    assert "bad has changed" in attempt(folder, "--dry").stdout
    assert not (folder / "a").exists()
    first = attempt(folder, *options)
    assert (first.returncode, "runs/logs/bad.log" in first.stderr) == (1, True)
    assert "the reason" in (folder / "runs/logs/bad.log").read_text()
    assert (folder / "after_b").read_text() == "1\n"
    assert not (folder / "after_bad").exists()
    (folder / "mended").touch()
    assert "2 stages ran, and 3 were up to date" in attempt(folder, *options).stdout
    assert "up to date" in shell(folder, "dvc", "status").stdout


def test_a_missing_input_or_output_stops_no_other_stage(tmp_path):
    stages = {"a": ("true", []), "b": ("touch b", ["absent"]), "c": ("touch c", [])}
    folder = workspace_of(tmp_path / "work", stages)
    assert attempt(folder).returncode == 1
    assert "'a' does not exist" in (folder / "runs/logs/a.log").read_text()
    assert "absent" in (folder / "runs/logs/b.log").read_text()
    assert "touch c" in (folder / "dvc.lock").read_text()


def test_the_run_waits_for_dvcs_lock(tmp_path, monkeypatch):
    """The lock is taken as the job starts, and held for many more tries than DVC's usual seven."""
    monkeypatch.chdir(workspace_of(tmp_path / "work", {"a": ("touch a", [])}))
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0)
    other, tries = Repo().lock, []
    start, try_lock = Local.start, type(other)._do_lock

    def counted(lock):
        if other.is_locked:
            tries.append(lock)
            if len(tries) == 50:
                other.unlock()
        try_lock(lock)

    monkeypatch.setattr(Local, "start", lambda *a: other.lock() or start(*a))
    monkeypatch.setattr(type(other), "_do_lock", counted)
    run_graph(Local(1, 1, []), [])
    assert len(tries) == 50
    assert "touch a" in (tmp_path / "work/dvc.lock").read_text()


@pytest.mark.parametrize("executor", EXECUTORS)
def test_jobs_die_with_a_runner_that_is_killed(tmp_path, executor):
    with waiting_run(folder := tmp_path / "work", executor) as (runner, job):
        runner.kill()
        until(lambda: has_ended(job))
    assert "1 stages ran" in attempt(folder).stdout


@needs_slurm
def test_a_slurm_job_that_outlives_its_login_node_is_found(tmp_path):
    with waiting_run(folder := tmp_path / "work", "--slurm") as (runner, _):
        until(lambda: list(folder.glob("runs/slurm/*/unfinished")))
        for process in (*psutil.Process(runner.pid).children(), runner):
            process.kill()
        runner.wait()
        assert f"run `scancel {slurm_job(folder)}`" in attempt(folder).stderr
        shell(folder, "scancel", slurm_job(folder))
    assert "1 stages ran" in attempt(folder).stdout


@needs_slurm
def test_a_cancelled_job_is_noticed_without_accounting(tmp_path):
    with waiting_run(folder := tmp_path / "work", "--slurm") as (runner, _):
        shell(folder, "scancel", slurm_job(folder))
        assert runner.wait(120) == 1
    assert "CANCELLED" in (folder / "runs/logs/a.log").read_text()


@needs_slurm
def test_a_suspended_job_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.chdir(make_workspace(tmp_path))
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    job = Slurm(1, tmp_path / "slurm.yaml").start("a", WAIT, {}, tmp_path / "log", 0)
    until((tmp_path / "a").exists)
    shell(tmp_path, "scontrol", "suspend", job.job.job_id)
    assert job.job.get_info("force") == {"State": "SUSPENDED"}
    assert job.succeeded() is None
    (tmp_path / "go").touch()
    shell(tmp_path, "scontrol", "resume", job.job.job_id)
    until(job.succeeded)


def test_ctrl_c_ends_every_job(tmp_path):
    slow = {name: (f"echo $$ > {name}.pid; exec sleep 600", []) for name in "ab"}
    folder = workspace_of(tmp_path / "work", slow)
    pids = [folder / f"{name}.pid" for name in slow]
    with subprocess.Popen(["vmmt", "run", "--jobs=2"], cwd=folder) as process:
        while process.poll() is None and not all(p.exists() and p.read_text() for p in pids):
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
    for path in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.read_text()), 0)


@pytest.mark.parametrize("second", [["vmmt", "run"], ["dvc", "repro"]])
def test_a_second_run_is_refused_and_leaves_the_first_ones_work(tmp_path, second):
    with waiting_run(folder := tmp_path / "work") as (first, _):
        written = (folder / "a").read_text()
        refused = subprocess.run(second, cwd=folder, capture_output=True, text=True)
    assert f"(PID {first.pid})" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert (first.returncode, refused.returncode != 0) == (0, True)
    assert (folder / "a").read_text() == written
    assert "1 were up to date" in attempt(folder).stdout


def test_gpus_are_shared_out(tmp_path):
    for slot, expected in enumerate(["4,6\n", "5\n"]):
        job = Local(2, 1, ["4", "5", "6"]).start(
            "", "echo $CUDA_VISIBLE_DEVICES", {}, tmp_path / "log", slot
        )
        until(job.succeeded)
        assert (tmp_path / "log").read_text() == expected


def test_the_scores_are_dvc_repros_and_it_then_has_nothing_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    settings = *TINY, "systems=[nmt]", "seeds=[1,2]", "pretrain.epochs=0"
    ours, theirs = (make_workspace(tmp_path / name, *settings) for name in ("ours", "theirs"))
    told = shell(ours, "vmmt", "run", "--jobs=2", "--threads=1").stdout
    assert "started finetune@nmt-2" in told
    assert not re.search("teach|distil|ensemble|chat|describe|pretrain|reverse|lock file", told)
    shell(theirs, "dvc", "repro")
    first, second = ((each / "metrics/val/nmt.json").read_text() for each in (ours, theirs))
    assert first == second
    ran = re.findall("Running stage '(.*)'", shell(ours, "dvc", "repro").stdout)
    assert set(ran) - {"configure"} == set()


def test_a_system_that_imports_from_vmmt_is_scored_by_a_metric_of_ones_own(tmp_path):
    folder = make_workspace(tmp_path / "work")
    source = "from vmmt.models.system import System\n\n\nclass Mine(System):\n    pass\n"
    (folder / "pipeline/models/systems/mine.py").write_text(source)
    metric = "def score(sources, translations, references):\n    return list(map(len, sources))\n"
    (folder / "pipeline/evaluation/own/letters.py").write_text(metric)
    own = "systems=[mine]", "evaluate.metrics=[bleu,letters]", "pretrain.epochs=0"
    shell(folder, "vmmt", "preset", *TINY, *own)
    shell(folder, "vmmt", "run")
    sources = (folder / "data/corpus/training/val.en").read_text().splitlines()
    found = json.loads((folder / "metrics/val/mine.json").read_text())["letters"]
    assert found == pytest.approx(sum(map(len, sources)) / len(sources), abs=0.01)
    assert "letters" in (folder / "report/index.html").read_text()
