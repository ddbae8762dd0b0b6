"""What a killed writer leaves is cleared away, and nothing else is."""

import os
import subprocess
import sys

import pytest

from drivecap.files import remove_abandoned, remove_partial_files, staged
from drivecap.library.store import Store
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap

WRITER = """
import pathlib, sys
from drivecap.files import staged
with staged(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    print(flush=True)
    input()
"""


def kill_a_writer(path, while_alive=lambda: None):
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        while_alive()
        writer.kill()
    assert list(path.parent.glob(f".partial-*/*/{path.name}"))


@pytest.mark.parametrize("area", ["01_raw/uploads", "index/previews"])
@pytest.mark.parametrize("by_the_app", [True, False])
def test_a_killed_upload_or_preview_goes_and_a_live_one_stays(area, by_the_app, library, colors, tmp_path):
    drivecap("index", write_monday(tmp_path / "monday"), "--library", library.root)
    (recording_id,) = Store(library).recordings()

    def clear():
        return Reviewer(library.root) if by_the_app else drivecap("index", "--library", library.root)

    kill_a_writer(library.root / area / recording_id / "a.mp4", while_alive=clear)
    clear()
    assert list((library.root / area).iterdir()) == []


def test_the_next_export_clears_away_a_killed_one(library, colors, tmp_path):
    drivecap("index", write_monday(tmp_path / "monday"), "--library", library.root)
    kill_a_writer(tmp_path / "out" / "first")
    arguments = ("--format", "openlabel", "--out", tmp_path / "out" / "second", "--library", library.root)
    assert drivecap("export", "--kind", "cut_in", *arguments).exit_code == 0
    assert os.listdir(tmp_path / "out") == ["second"]  # noqa: PTH208


def test_scratch_without_a_lock_goes_only_when_it_is_old_and_ours(tmp_path):
    mine = [".partial-notes.txt", ".partial-results_/a.csv"]
    ours = [f".partial-{'a' * 32}.mp4", ".partial-x1y2z3_a/export/clip0001.mp4"]
    for name in mine + ours:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert not remove_abandoned(tmp_path)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1000, 1000))
    with staged(tmp_path / "live.csv") as scratch:
        scratch.touch()
        remove_partial_files(tmp_path)
    assert [name for name in (*mine, *ours, "live.csv") if (tmp_path / name).exists()] == [*mine, "live.csv"]
