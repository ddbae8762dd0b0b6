"""The code of earlier releases, from the project's history."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]


def run_with_release(commit, script, home, *arguments):
    """Run a script of this folder in `home`, where it imports that release's package and test helpers."""
    archive = ["git", "archive", "-o", home / "old.tar", commit, "src", "conf", "tests"]
    if subprocess.run(archive, cwd=PROJECT).returncode:
        (pytest.fail if os.environ.get("DRIVECAP_REQUIRE_SHARED") else pytest.skip)(
            "needs the project's history"
        )
    with tarfile.open(home / "old.tar") as tar:
        tar.extractall(home / "old", filter="tar")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(home / "old/src"), str(home / "old")])}
    env.pop("MLFLOW_TRACKING_URI", None)
    subprocess.run(
        [sys.executable, Path(__file__).with_name(script), *arguments], cwd=home, env=env, check=True
    )
