"""Starts each stage once its inputs are made. DVC decides what has changed, and records the result."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.rwlock import rwlock
from dvc.stage.cache import RunCacheNotFoundError
from joblib import cpu_count

from ..support.errors import InputError
from ..support.files import read_json
from .lifeline import Lifeline
from .squeue import require_no_leftovers

LOGS, PLANS = Path("runs/logs"), Path("runs/settings")
POLL = 0.05  # seconds


class Job(Protocol):
    def succeeded(self) -> bool | None:
        """None while it runs."""

    def stop(self) -> None: ...


class Executor(Protocol):
    slots: int

    def start(self, name: str, command: str, env: dict[str, str], log: Path, slot: int) -> Job: ...


def run_graph(executor: Executor, targets: list[str], dry: bool = False) -> None:
    """The working directory is the workspace. A failure stops only what depends on it."""
    logging.getLogger("dvc").setLevel(logging.WARNING)  # it tells of each write to dvc.lock
    try:
        with Repo(_wait_for_lock=True) as repo:
            scheduler = Scheduler(repo, executor, targets)
            scheduler.announce() if dry else scheduler.run()
    except DvcException as error:
        raise InputError(str(error)) from None


class Scheduler:
    def __init__(self, repo: Any, executor: Executor, targets: list[str]) -> None:
        self.repo, self.executor = repo, executor
        graph = repo.index.graph  # an edge leads from a stage to one that it needs
        self.needs = {stage: set(graph.successors(stage)) for stage in repo.index.stages}
        asked = {stage for name in targets for stage in repo.stage.collect(name)} or set(graph)
        wanted = asked.union(*(networkx.descendants(graph, stage) for stage in asked))
        self.waiting = [stage for stage in repo.index.stages if stage in wanted]
        self.running: dict[int, tuple[Any, Job, float]] = {}  # by slot
        self.done: set[Any] = set()
        self.failed: list[Any] = []
        self.ran = 0

    def announce(self) -> None:
        """Which of these will run is known only once those before them have."""
        with lock_repo(self.repo):
            for stage in self.waiting:
                print(
                    stage.addressing, "has changed" if stage.changed() else "is up to date so far"
                )

    def run(self) -> None:
        with self._reserved():
            require_no_leftovers()
            try:
                while self._start_next() or self.running:
                    if not self._collect():
                        time.sleep(POLL)
            finally:
                for _, job, _ in self.running.values():
                    job.stop()
        if self.failed:
            logs = "; ".join(f"{stage.addressing}, see {_log(stage)}" for stage in self.failed)
            raise InputError(f"failed: {logs}. {len(self.waiting)} later stages were not run")
        print(f"{self.ran} stages ran, and {len(self.done) - self.ran} were up to date")

    @contextmanager
    def _reserved(self) -> Iterator[None]:
        """DVC's own lock on the outputs. A second run would delete them and the checkpoints."""
        repo, outputs = self.repo, [out.fs_path for stage in self.waiting for out in stage.outs]
        command = " ".join(sys.argv)  # as DVC names the holder, so that its own calls here pass
        hardlink = repo.config["core"].get("hardlink_lock", False)
        with ExitStack() as held:
            with lock_repo(repo):  # so a command that only looks at the outputs is waited for
                held.enter_context(rwlock(repo.tmp_dir, repo.fs, command, [], outputs, hardlink))
            yield

    def _start_next(self) -> bool:
        free = next((i for i in range(self.executor.slots) if i not in self.running), None)
        stage = next((each for each in self.waiting if self.needs[each] <= self.done), None)
        if free is None or stage is None:
            return False
        self.waiting.remove(stage)
        LOGS.mkdir(parents=True, exist_ok=True)
        with self._failing_alone(stage):
            if not self._reuse(stage):
                self._start(stage, free)
        return True

    def _reuse(self, stage: Any) -> bool:
        """Whether DVC has the stage's outputs. If not, the old ones are cleared away."""
        with lock_repo(self.repo):
            if stage.frozen or not stage.cmd or not stage.changed():
                self.done.add(stage)
                return True
            stage.remove_outs(ignore_remove=False, force=False)
            try:
                self.repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                stage.save_deps()
                return False
            self._record(stage)
            return True

    def _start(self, stage: Any, slot: int) -> None:
        _tell(stage, f"started {stage.addressing}")
        env = {"DVC_ROOT": self.repo.root_dir, "DVC_STAGE": stage.addressing}
        job = self.executor.start(stage.addressing, stage.cmd, env, _log(stage), slot)
        self.running[slot] = stage, job, time.monotonic()

    def _collect(self) -> bool:
        """Whether any job has ended."""
        ended = {slot: job.succeeded() for slot, (_, job, _) in self.running.items()}
        for slot in [slot for slot, succeeded in ended.items() if succeeded is not None]:
            stage, _, start = self.running.pop(slot)
            if not ended[slot]:
                self._fail(stage)
                continue
            with self._failing_alone(stage), lock_repo(self.repo):
                self._record(stage)
                self.ran += 1
                _tell(stage, f"finished {stage.addressing} in {time.monotonic() - start:.0f} s")
        return len(ended) > len(self.running)

    @contextmanager
    def _failing_alone(self, stage: Any) -> Iterator[None]:
        """What DVC finds wrong with one stage, such as a missing output, stops no other job."""
        try:
            yield
        except (DvcException, FileNotFoundError) as error:
            with _log(stage).open("a", encoding="utf-8") as log:
                print(f"error: {error}", file=log)
            self._fail(stage)

    def _fail(self, stage: Any) -> None:
        self.failed.append(stage)
        print(f"{stage.addressing} failed; its log is {_log(stage)}", flush=True)

    def _record(self, stage: Any) -> None:
        """As `dvc repro` does, which keeps a run only if it can bring back all its outputs."""
        whole = all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs)
        stage.save(run_cache=whole)
        stage.commit()
        stage.dump(update_pipeline=False)
        self.done.add(stage)


def _tell(stage: Any, news: str) -> None:
    """Not of a stage that these settings leave idle, for which `configure` plans nothing."""
    own = [path for dep in stage.deps if (path := Path(dep.def_path)).is_relative_to(PLANS)]
    plans = [file for path in own for file in (path, *path.glob("*")) if file.is_file()]
    if not plans or any(map(read_json, plans)):
        print(news, flush=True)


def _log(stage: Any) -> Path:
    return LOGS / f"{stage.addressing}.log"


GRACE = 10  # seconds for a job to end once it is told to


class Process:
    def __init__(self, command: str, env: dict[str, str], log: Path) -> None:
        # SIGTERM comes first, since torchrun must pass it on to workers outside the group.
        self.lifeline = Lifeline(f"kill -TERM 0; sleep {GRACE}; kill -KILL 0")
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command,
                shell=True,
                env=os.environ | env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=self.lifeline.group,
            )

    def succeeded(self) -> bool | None:
        if (status := self.process.poll()) is None:
            return None
        self.lifeline.release()
        return status == 0

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.lifeline.group, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE)
            os.killpg(self.lifeline.group, signal.SIGKILL)
        self.process.wait()
        self.lifeline.release()


class Local:
    def __init__(self, slots: int, threads: int | None, gpus: list[str]) -> None:
        self.slots, self.gpus = slots, gpus
        self.threads = threads or max(cpu_count() // slots, 1)

    def start(self, name: str, command: str, env: dict[str, str], log: Path, slot: int) -> Process:
        env = env | {"OMP_NUM_THREADS": str(self.threads), "PYTHONUNBUFFERED": "1"}
        if self.slots > 1 and self.gpus:
            share = self.gpus[slot % len(self.gpus) :: self.slots]
            env["CUDA_VISIBLE_DEVICES"] = ",".join(share)
        return Process(command, env, log)


def visible_gpus() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return list(filter(None, listed.split(",")))
    return [str(i) for i, _ in enumerate(Path("/proc/driver/nvidia/gpus").glob("*"))]
