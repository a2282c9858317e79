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

from ..config.params import parse_yaml, validated
from ..config.types import Section, Size
from ..support.errors import InputError
from ..support.files import read_text

FOLDER = Path("runs/slurm")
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
            time.sleep(
                KILL_WAIT
            )  # Slurm is taking the job away: leave no result that says it failed
        return done.returncode == 0


class Submitted:
    def __init__(self, job: "submitit.Job[bool]", log: Path) -> None:
        self.job, self.log = job, log

    def succeeded(self) -> bool | None:
        if not self.job.done():
            return None
        if error := self.job.exception():
            with self.log.open("a", encoding="utf-8") as file:
                print(error, file=file)
        return not error and self.job.result()

    def stop(self) -> None:
        self.job.cancel(check=False)


class Slurm:
    def __init__(self, slots: int, path: Path) -> None:
        if not shutil.which("sbatch"):
            raise InputError(
                "--slurm needs sbatch on the PATH; run this on the cluster's login node"
            )
        values = parse_yaml(read_text(path), path) if path.exists() else None
        self.slots, self.path, self.resources = (
            slots,
            path,
            validated(Resources, values or {}, path),
        )

    def start(
        self, name: str, command: str, env: dict[str, str], log: Path, slot: int
    ) -> Submitted:
        own = self.resources.stages.get(name.partition("@")[0], {})
        options = self.resources.model_dump(exclude={"stages"}) | own
        env = env | {"OMP_NUM_THREADS": str(options["cpus_per_task"]), "PYTHONUNBUFFERED": "1"}
        executor = submitit.SlurmExecutor(FOLDER / "%j", max_num_timeout=REQUEUES)
        log.write_bytes(b"")
        try:
            executor.update_parameters(**{"job_name": name} | options)
            return Submitted(executor.submit(Command(), command, env, log.absolute()), log)
        except (ValueError, submitit.core.utils.FailedJobError) as error:
            raise InputError(f"{self.path}: {name} could not be submitted: {error}") from None
