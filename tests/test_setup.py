"""`make setup` and the CI script, with stand-ins for the programs that install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
# It lists the packages that it is asked for, and reaches the CPU builds only if there is a file `online`.
UV = """
case "$*" in
  *"--torch-backend cpu"*) test -e online && sed 's/==.*/+cpu/' ;;
  *"-r - "* | *"-r -") sed 's/==.*//' ;;
  *) sed 's/==.*//' requirements.lock ;;
esac >> installed
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("cuda", "is_online", "expected"),
    [
        ("no", True, {"numpy", "torch+cpu"}),
        ("no", False, {"numpy", "torch", "nvidia-cublas", "triton"}),
        ("yes", True, {"numpy", "torch", "nvidia-cublas", "triton"}),
    ],
)
def test_cuda_is_installed_only_for_a_gpu_or_for_want_of_a_cpu_build(cuda, is_online, expected, tmp_path):
    (tmp_path / "conf").mkdir()
    for name in ("Makefile", "pyproject.toml", "requirements.lock", "conf/venv_defaults.pth"):
        shutil.copy(PROJECT / name, tmp_path / name)
    write_program(tmp_path / ".venv/bin/python", "echo .venv")
    write_program(tmp_path / ".venv/bin/uv", UV)
    if is_online:
        (tmp_path / "online").touch()
    command = ["make", "setup", f"CUDA={cuda}", f"PYTHON={sys.executable}"]
    subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)
    installed = set((tmp_path / "installed").read_text().split())
    assert installed & {"numpy", "torch", "torch+cpu", "nvidia-cublas", "triton"} == expected


@pytest.mark.parametrize("has_shared", [False, True])
def test_ci_requires_the_shared_folder_only_where_it_exists(has_shared, tmp_path):
    shutil.copytree(PROJECT / ".ci", tmp_path / "clone" / ".ci")
    write_program(tmp_path / "bin/make", 'echo "$DO_NOT_TRACK,$DRIVECAP_REQUIRE_SHARED,$DRIVECAP_MODELS"')
    write_program(tmp_path / "bin/apt-get", "exit 100")
    if has_shared:
        (tmp_path / "shared" / "models").mkdir(parents=True)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    said = subprocess.check_output([tmp_path / "clone/.ci/run"], env=env, text=True).splitlines()
    assert said == 2 * [f"1,1,{tmp_path / 'shared' / 'models'}" if has_shared else "1,,"]
