"""Synthetic drives on disk, with the truth about each."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.files import force_to_disk, force_tree_to_disk, make_folder, read_json, write_json
from drivecap.parallel import map_logs
from drivecap.rendering.driver_view import DriverView
from drivecap.scene import EGO
from drivecap.scene.scene import FRONT
from drivecap.sources.av2.anchor import ANCHOR, Anchor
from drivecap.sources.av2.writer import write_camera_images, write_sensor_log
from drivecap.sources.conventions import SYNTHETIC_MARK
from drivecap.sources.sample.drives import ACTOR, MANEUVERS, SyntheticDrive, draw_drive, draw_varied_drive
from drivecap.sources.sample.world import build_world

_MONDAY = datetime(2025, 6, 9, tzinfo=UTC)
# Latitudes and longitudes in the open Atlantic.
_AT_SEA_DEG = (0.005, 0.015)


class SampleSettings(Settings):
    """The number of synthetic drives, their seed, their frame rate and their sort."""

    seed: int = Field(default=0, ge=0)
    train_logs: int = Field(default=7, ge=1, le=10_000)
    val_logs: int = Field(default=7, ge=1, le=10_000)
    frame_rate_hz: float = Field(default=5.0, ge=2, le=10)
    varied: bool = False
    dated: bool = False


def write_sample(folder: Path, settings: SampleSettings) -> None:
    """Write the sample's drives into the subfolders `train` and `val` of `folder`."""
    draw = draw_varied_drive if settings.varied else draw_drive
    drives = [draw(settings.seed, index) for index in range(settings.train_logs + settings.val_logs)]
    splits = {"train": drives[: settings.train_logs], "val": drives[settings.train_logs :]}
    write_drives(folder, splits, settings.frame_rate_hz)
    for split, its_drives in splits.items():
        for drive in its_drives:
            path = folder / split / drive.name / ANCHOR
            if not settings.dated:
                path.unlink(missing_ok=True)
            elif not path.exists():
                write_json(path, _anchor(drive).model_dump(mode="json"))


def write_drives(folder: Path, splits: Mapping[str, list[SyntheticDrive]], frame_rate_hz: float) -> None:
    """Make `folder` hold these drives and no other synthetic ones; those already there are left alone."""
    wanted = {folder / split / drive.name: drive for split, drives in splits.items() for drive in drives}
    for mark in sorted(folder.glob(f"*/*/{SYNTHETIC_MARK}")):
        if mark.parent not in wanted or read_json(mark) != _record(wanted[mark.parent], frame_rate_hz):
            _remove_drive(mark.parent)
    missing = [(path, drive) for path, drive in wanted.items() if not path.exists()]
    work = partial(_write_drive, frame_rate_hz=frame_rate_hz)
    for (path, _), outcome in map_logs(work, missing, "Drawing synthetic drives"):
        if outcome.error:
            raise InputError(f"The synthetic drive {path} could not be written: {outcome.error}.")


def read_drive(log_folder: Path) -> SyntheticDrive:
    """Return the description from which a synthetic log was generated."""
    return SyntheticDrive(**read_json(log_folder / SYNTHETIC_MARK)["drive"])


def true_events(drives: Mapping[str, SyntheticDrive]) -> pd.DataFrame:
    """Return the cut or lane change of each drive, as a table of labels with the actor's color."""
    rows = [
        (log_id, drive.maneuver, ACTOR, drive.side, drive.time_s, True, drive.color)
        if drive.maneuver != "lane_change"
        else (log_id, drive.maneuver, EGO, drive.side, drive.time_s, True, "")
        for log_id, drive in drives.items()
        if drive.side and (drive.maneuver, drive.side) in MANEUVERS
    ]
    return pd.DataFrame(rows, columns=["log_id", "kind", "track_id", "side", "time_s", "clear", "color"])


def _anchor(drive: SyntheticDrive) -> Anchor:
    """Make up a time in one week that suits the drive's light, and a place where no real road is."""
    rng = np.random.default_rng([drive.seed, 1])
    first_h, last_h = {"dusk": (18, 18.5), "night": (21, 24)}.get(drive.light, (7, 17))
    start = _MONDAY + timedelta(days=int(rng.integers(7)), minutes=int(rng.uniform(first_h, last_h) * 60))
    latitude_deg, longitude_deg = rng.uniform(*_AT_SEA_DEG, 2).round(5)
    return Anchor(start=start, latitude_deg=latitude_deg, longitude_deg=longitude_deg)


def _record(drive: SyntheticDrive, frame_rate_hz: float) -> dict[str, object]:
    fields = {name: value for name, value in asdict(drive).items() if name != "is_varied" or value}
    return {"drive": fields, "frame_rate_hz": frame_rate_hz}


def _write_drive(job: tuple[Path, SyntheticDrive], frame_rate_hz: float) -> None:
    path, drive = job
    scratch = _cleared_scratch(path)
    scene, look = build_world(drive)
    write_sensor_log(scene, scratch)
    times_s = np.unique(np.arange(0, drive.duration_s + 1e-6, 1 / frame_rate_hz).round(1)).tolist()
    camera = scene.cameras[FRONT]
    side_px = max(camera.width_px, camera.height_px)
    write_camera_images(DriverView(scene, camera, look).frames(times_s, side_px), scratch, FRONT)
    write_json(scratch / SYNTHETIC_MARK, _record(drive, frame_rate_hz))
    force_tree_to_disk(scratch)
    scratch.rename(path)
    force_to_disk(path.parent)


def _remove_drive(path: Path) -> None:
    """Hide a drive before deleting it, so that an interruption cannot leave part of it as a log."""
    scratch = path.rename(_cleared_scratch(path))
    force_to_disk(path.parent)
    shutil.rmtree(scratch)


def _cleared_scratch(path: Path) -> Path:
    """Return an unused place for a drive's files. It is hidden, so it is never read as a log."""
    scratch = path.parent / ".partial" / path.name
    shutil.rmtree(scratch, ignore_errors=True)
    make_folder(scratch.parent)
    return scratch
