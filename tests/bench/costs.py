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
    # A child's peak memory starts at its parent's, so a new, small process starts the command.
    launcher = [sys.executable, "-S", __file__, output, errors, *command]
    status, *cost = subprocess.run(launcher, env={**os.environ, **env}, stdout=subprocess.PIPE, check=True).stdout.split()
    if int(status) not in allowed:
        sys.exit(f"{command[0]} failed:\n{errors.read_text()}")
    return Cost(*map(float, cost))


def launch(output: str, errors: str, *command: str) -> None:
    with open(output, "wb") as out, open(errors, "wb") as err:
        start = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err).pid, 0)
    wall = time.monotonic() - start
    print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


if __name__ == "__main__":
    launch(*sys.argv[1:])
