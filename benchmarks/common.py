"""Helpers that the benchmarks share: a scratch library, and measures of time and memory."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from drivecap.errors import InputError
from drivecap.library.folder import Library
from drivecap.library.opening import open_or_start

_Result = TypeVar("_Result")


class CommandCost(NamedTuple):
    """The time and memory of a command, its start-up included."""

    wall_s: float
    cpu_s: float
    peak_memory_mb: int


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
    return CommandCost(time.monotonic() - started_s, usage.ru_utime + usage.ru_stime, peak_memory_mb(usage))


def settings_arguments(env: str | None, params: Sequence[str]) -> list[str]:
    """Return the arguments that pass --env and --params on to another process."""
    return [*([f"--env={env}"] if env else []), *(f"--params={each}" for each in params)]


def peak_memory_mb(usage: resource.struct_rusage) -> int:
    """Return the peak resident memory, which macOS counts in bytes and Linux in kibibytes."""
    return round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def timed(work: Callable[..., _Result], *arguments: object) -> tuple[_Result, float]:
    """Call `work`, and return its result and the seconds that it took."""
    started_s = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - started_s


@contextmanager
def scratch_library() -> Iterator[Library]:
    """Yield an empty library that is deleted when the block ends."""
    with TemporaryDirectory() as folder:
        yield open_or_start(Path(folder))
