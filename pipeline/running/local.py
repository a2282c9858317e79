"""Jobs on this machine, each with its share of the cores and one GPU."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from joblib import cpu_count

GRACE = 10  # seconds for a job to end after Ctrl-C


class Process:
    def __init__(self, command: str, env: dict[str, str], log: Path) -> None:
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command,
                shell=True,
                env=os.environ | env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=0,
            )

    def succeeded(self) -> bool | None:
        return None if (status := self.process.poll()) is None else status == 0

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE)
            os.killpg(self.process.pid, signal.SIGKILL)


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
