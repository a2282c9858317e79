"""Jobs on a Slurm cluster whose nodes share the workspace and its Python."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import submitit
from pydantic import ConfigDict
from submitit.core.core import InfoWatcher

from ..config.params import parse_yaml, validated
from ..config.types import Section, Size
from ..support.errors import InputError
from ..support.files import read_text
from . import squeue
from .lifeline import Lifeline

PROGRAMS = "sbatch", "srun", "squeue", "scancel"
KILL_WAIT = 300  # seconds; by default Slurm's SIGKILL follows its SIGTERM after 30
REQUEUES = 20  # after running out of time


class Resources(Section):
    """Any other key is one of submitit's `SlurmExecutor`, such as `partition` or `gpus_per_node`."""

    model_config = ConfigDict(extra="allow")

    cpus_per_task: Size = 2
    time: Size = 240  # minutes
    stages: dict[str, dict[str, Any]] = {}  # what differs for a stage, by its name before any @


class Command(submitit.helpers.Checkpointable):
    """When Slurm requeues it, it is called again, and the stage resumes from its own checkpoint."""

    def __call__(self, command: str, env: dict[str, str], log: Path) -> bool:
        with log.open("ab") as file:
            done = subprocess.run(
                command, shell=True, env=os.environ | env, stdout=file, stderr=file
            )
        if done.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM):
            time.sleep(KILL_WAIT)  # Slurm is taking the job away: leave no result of failure
        return done.returncode == 0


class QueueWatcher(InfoWatcher):
    """A job lives while it is in the queue. submitit's own needs sacct, and buries a suspended job."""

    GONE = "GONE FROM THE QUEUE"

    def _make_command(self) -> list[str]:
        return squeue.command()

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        states = squeue.states(os.fsdecode(string))
        return {job: {"State": states.get(job, self.GONE)} for job in self._registered}

    def get_state(self, job_id: str, mode: str = "standard") -> str:
        return self.get_info(job_id, mode).get("State", "UNKNOWN")

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        return self.get_state(job_id, mode) == self.GONE


class QueuedJob(submitit.SlurmJob[bool]):
    watcher: Any = QueueWatcher(delay_s=60)


class Submitted:
    def __init__(self, job: "submitit.Job[bool]", log: Path) -> None:
        self.job, self.log = job, log
        self.lifeline = Lifeline(f"scancel {job.job_id}")
        self.mark = job.paths.folder / squeue.UNFINISHED
        self.mark.touch()

    def succeeded(self) -> bool | None:
        if not self.job.done():
            return None
        self.lifeline.release()
        self.mark.unlink(missing_ok=True)
        if error := self.job.exception():
            with self.log.open("a", encoding="utf-8") as file:
                print(error, file=file)
        return not error and self.job.result()

    def stop(self) -> None:
        self.job.cancel(check=False)
        self.lifeline.release()


class Slurm:
    def __init__(self, slots: int, path: Path) -> None:
        if lacking := [name for name in PROGRAMS if not shutil.which(name)]:
            raise InputError(
                f"--slurm needs {lacking[0]} on the PATH; run this on the cluster's login node"
            )
        values = parse_yaml(read_text(path), path) if path.exists() else None
        self.slots, self.path = slots, path
        self.resources = validated(Resources, values or {}, path)

    def start(
        self, name: str, command: str, env: dict[str, str], log: Path, slot: int
    ) -> Submitted:
        own = self.resources.stages.get(name.partition("@")[0], {})
        options = self.resources.model_dump(exclude={"stages"}) | own
        env = env | {"OMP_NUM_THREADS": str(options["cpus_per_task"]), "PYTHONUNBUFFERED": "1"}
        executor = submitit.SlurmExecutor(squeue.FOLDER / "%j", max_num_timeout=REQUEUES)
        executor.job_class = QueuedJob
        log.write_bytes(b"")
        try:
            executor.update_parameters(**{"job_name": name} | options)
            return Submitted(executor.submit(Command(), command, env, log.absolute()), log)
        except (ValueError, submitit.core.utils.FailedJobError) as error:
            raise InputError(f"{self.path}: {name} could not be submitted: {error}") from None
