"""Every benchmark imports and has its command, so a rename in the package cannot break one unseen."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import benchmarks
from benchmarks.__main__ import NAMES
from tests.running import run_benchmark


@pytest.mark.parametrize("name", NAMES)
def test_each_benchmark_explains_itself(name):
    result = run_benchmark(name, "--help")
    assert result.exit_code == 0
    assert result.stdout.startswith(f"Usage: main {name} [OPTIONS]")


def test_every_module_imports_and_every_command_is_listed():
    names = [each.name for each in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    with_command = {
        name.removeprefix("benchmarks.") for name in names if hasattr(import_module(name), "main")
    }
    assert with_command - {"__main__"} == {name.replace("-", "_") for name in NAMES}


def test_bad_input_gives_one_sentence_from_a_checkout(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "mapless", tmp_path]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"Error: There is no labels.csv in {tmp_path}.\n")
