"""Cleans up after this process even if SIGKILL ends it, when none of its own code gets to run."""

import subprocess


class Lifeline:
    """A shell that leads a new process group, and runs `script` if its pipe from here breaks."""

    def __init__(self, script: str) -> None:
        self.shell = subprocess.Popen(
            f"trap '' HUP INT TERM; read line || {{ {script}; }}",
            shell=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.group = self.shell.pid

    def release(self) -> None:
        """The script is no longer needed."""
        if self.shell.returncode is None:
            self.shell.communicate(b"\n")
