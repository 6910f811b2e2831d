"""What a command costs."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:6.2f} s CPU {self.wall:6.2f} s wall {self.megabytes:5.0f} MB"

    def against(self, other: "Cost") -> str:
        memory = self.megabytes / other.megabytes
        return f"{self.cpu / other.cpu:.2f} x CPU, {self.wall / other.wall:.2f} x wall, {memory:.2f} x memory"


def measure(command: list[str | Path], env: dict[str, str], output: Path, allowed: tuple[int, ...] = (0,)) -> Cost:
    """With the cost of the processes that it starts."""
    errors = output.with_suffix(".err")
    with output.open("wb") as out, errors.open("wb") as err:
        start = time.monotonic()
        process = subprocess.Popen(command, env={**os.environ, **env}, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in allowed:
        sys.exit(f"{command[0]} failed:\n{errors.read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)
