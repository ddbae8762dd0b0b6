"""This module runs a drivecap command in a process of its own, to measure what it takes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from drivecap.errors import InputError
from drivecap.library.folder import Library


class CommandCost(NamedTuple):
    """Holds what a command took, its start-up included."""

    wall_s: float
    cpu_s: float
    peak_memory_mb: float


def run_measured(arguments: Sequence[str], program: Path | None = None) -> CommandCost:
    """Run `drivecap` with these arguments. `program` is the command of another installation."""
    command = [str(program), *arguments] if program else [sys.executable, "-m", "drivecap", *arguments]
    started_s = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        messages = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        cause = messages.strip().rpartition("\n")[2] or f"its exit status is {process.returncode}"
        raise InputError(f"`drivecap {arguments[0]}` failed in the benchmark ({cause.rstrip('.')}).")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return CommandCost(time.monotonic() - started_s, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


@contextmanager
def scratch_library() -> Iterator[Library]:
    """Yield an empty library that is deleted when the block ends."""
    with TemporaryDirectory() as folder:
        yield Library.open(Path(folder))
