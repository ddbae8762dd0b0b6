"""Labels outlive the loss of their file."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from drivecap.library.folder import Library
from drivecap.library.notes import read_notes
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from tests.logs import write_monday
from tests.running import drivecap, search


def empty(path):
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("DELETE FROM labels")
        sql.execute("DELETE FROM saved_moments")


def overwrite_a_page(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"x" * 4096 + content[8192:])


LOSSES = [
    ("gone", lambda path: path.unlink()),
    ("empty", lambda path: path.write_bytes(b"")),
    ("empty", empty),
    ("damaged", lambda path: path.write_text("This is no database, though it is long enough. " * 50)),
    ("damaged", lambda path: path.write_bytes(path.read_bytes()[:9000])),
    ("damaged", overwrite_a_page),
]


@pytest.fixture
def notes(index, reviewer, library, tmp_path):
    """The file of a library with a rejected cut-in and a saved stretch."""
    index(write_monday(tmp_path / "monday"))
    reviewer.judge("monday", "cut_in", "rejected")
    reviewer.save("monday", 4, 7)
    return library.root / "notes.db"


def verdicts(root):
    return read_notes(Store(open_or_start(root))).labels["verdict"].tolist()


def test_a_lost_file_is_restored_with_the_newest_label(notes, reviewer, library, caplog):
    for number, (fault, lose) in enumerate(LOSSES):
        reviewer.add("monday", "stop", 2 * number)
        lose(notes)
        lost = notes.read_bytes() if fault == "damaged" else None
        assert search(library.root, "--kind", "cut_in") == []
        said = f"was {fault}, so its {3 + number} notes (labels and saved stretches) came back"
        assert said in caplog.text and said in reviewer.client.get("/api/library").json()["notices"][-1]
        assert not lost or max(library.root.glob("notes-damaged-*.db")).read_bytes() == lost
    assert verdicts(library.root) == ["rejected"] + ["accepted"] * len(LOSSES)
    assert reviewer.saved() == [("monday", 4, 7)]


@pytest.mark.parametrize("command", ["labels", "index"])
def test_each_command_says_so(command, notes, library, caplog):
    notes.unlink()
    assert drivecap(command, "--library", library.root).exit_code == 0
    assert "notes.db was gone" in caplog.text and notes.exists()


def test_notes_that_were_deleted_in_the_app_stay_deleted(notes, reviewer, library, caplog):
    reviewer.client.delete(f"{reviewer.address('monday')}/labels/1").raise_for_status()
    reviewer.client.delete("/api/saved/1").raise_for_status()
    assert verdicts(shutil.copytree(library.root, library.root.with_name("copy"))) == []
    notes.unlink()
    assert verdicts(library.root) == [] and "notes.db" not in caplog.text


def test_a_library_without_a_usable_backup_gets_one(notes, library):
    for _, lose in LOSSES:
        lose(library.root / "notes-backup.db")
        assert verdicts(library.root) == ["rejected"]
        notes.unlink()
        assert verdicts(library.root) == ["rejected"]


def test_an_older_copy_is_used_and_the_newer_backup_is_kept(notes, reviewer, library, caplog):
    older = notes.read_bytes()
    reviewer.add("monday", "stop", 9)
    notes.write_bytes(older)
    assert verdicts(library.root) == ["rejected"] and "lacks 1 note of its backup" in caplog.text
    (earlier,) = library.root.glob("notes-backup-earlier-*.db")
    shutil.copy(earlier, notes)
    assert verdicts(library.root) == ["rejected", "accepted"]


def test_a_read_only_library_is_read_from_its_backup(notes, library, monkeypatch, caplog):
    notes.unlink()
    monkeypatch.setattr(Library, "is_writable", False)
    assert verdicts(library.root) == ["rejected"]
    assert "is gone, so the read-only library shows the 2 notes" in caplog.text and not notes.exists()


def test_a_damaged_file_without_a_backup_is_left_as_it_is(notes, library):
    (library.root / "notes-backup.db").unlink()
    overwrite_a_page(notes)
    damaged = notes.read_bytes()
    assert "is damaged and has no usable backup" in drivecap("labels", "--library", library.root).stderr
    assert notes.read_bytes() == damaged and not (library.root / "notes-backup.db").exists()
