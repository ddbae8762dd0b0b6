import shutil

import pytest

from drivecap.sources import find_sources
from drivecap.sources.sample.drives import draw_drive
from drivecap.sources.sample.writing import write_drives
from tests.disk import DiskLog

DRIVE = draw_drive(0, 0)


def test_a_drive_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    disk = DiskLog(monkeypatch)
    write_drives(tmp_path, {"train": [DRIVE]}, 0.2)
    (source,) = find_sources(tmp_path)
    assert not disk.unforced and disk.name_is_forced(source.path)


def test_an_interrupted_removal_leaves_no_part_of_a_drive(tmp_path, monkeypatch):
    write_drives(tmp_path, {"train": [DRIVE]}, 0.2)
    files = find_sources(tmp_path)[0].files()

    def remove_one_picture(folder, **_):
        for picture in folder.rglob("*.jpg"):
            picture.unlink()
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", remove_one_picture)
        write_drives(tmp_path, {}, 0.2)
    write_drives(tmp_path, {"train": [DRIVE]}, 0.2)
    assert find_sources(tmp_path)[0].files() == files
