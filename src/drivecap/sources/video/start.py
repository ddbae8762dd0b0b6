"""When a video starts: by a file of the user's, by its name, by its metadata, or by its GPS track."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.scene.world import WallClock
from drivecap.sources.tabular.headers import snake_case
from drivecap.sources.time_zones import time_zone
from drivecap.sources.video.header import header_of, named_time_s
from drivecap.sources.yaml_files import read_yaml

_log = logging.getLogger(__name__)

_SHARED_NAMES = ("start.yml", "start.yaml")
_TIME_ZONES_S = np.arange(-12, 14.5, 0.5) * 3600
_ZONE_STEP_S = 900
# A camera's clock that is this near to a zone's time is set to that zone.
_DRIFT_S = 180
_SAME_MOMENT_S = 5


class StartFile(Settings):
    """What a user states of a video's start, in a file beside it."""

    start: str | None = None
    offset_s: float | None = Field(default=None, gt=-1e9, lt=1e9)  # added to the start that is found
    stamp: Literal["start", "end"] | None = None  # what the time in its name or metadata marks
    timezone: str | None = None  # of the camera's clock, and of a `start` without an offset

    @field_validator("start")
    @classmethod
    def _is_a_time(cls, text: str | None) -> str | None:
        with suppress(ValueError):
            if text is None or (":" in text and 1970 < WallClock.parse(text).start.year < 2200):
                return text
        raise ValueError("write it as 2025-06-15 14:00:00, with Z or an offset such as +02:00 if you know it")

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is not None:
            time_zone(name)
        return name


def start_file_of(video: Path) -> Path | None:
    """Return the video's own start file, or else its folder's, or None."""
    own = (f"{stem}.{name}" for stem in (video.name, video.stem) for name in _SHARED_NAMES)
    # A name that is too long for the disk names no file.
    with suppress(OSError):
        return next(filter(Path.is_file, map(video.with_name, (*own, *_SHARED_NAMES))), None)
    return None


@dataclass(frozen=True)
class VideoStart:
    """All that a video and its start file tell of its first frame."""

    path: Path
    duration_s: float
    stated: StartFile
    readings: tuple[WallClock, ...]  # the most trusted first

    @classmethod
    def of(cls, path: Path, duration_s: float) -> "VideoStart":
        """Read a video's name, metadata and start file. A faulty start file raises an InputError."""
        stated = _stated(path)
        readings = [WallClock.parse(stated.start)] if stated.start else _camera_readings(path)
        is_sure = stated.offset_s is not None or stated.stamp is not None
        shift_s = (stated.offset_s or 0) - duration_s * (stated.stamp == "end" and not stated.start)
        readings = [_in_zone(each, stated).shifted(shift_s) for each in readings]
        return cls(
            path,
            duration_s,
            stated,
            tuple(replace(it, guessed_from="") if is_sure else it for it in readings),
        )

    @property
    def without_gps(self) -> WallClock | None:
        """The start, where no track tells it."""
        return next(iter(self.readings), None)

    def on_track(self, own_start_s: float | None, first_s: float, last_s: float) -> tuple[float, str]:
        """Return the first frame's time on a GPS track's clock, and what that was guessed from.

        `own_start_s` is given if the track was recorded with the video. A camera's clock is often minutes off
        and in local time, so it is asked only if the track was not.
        """
        is_dated = WallClock.of_unix(first_s) is not None
        if own_start_s is not None and not (self.stated.start and is_dated):
            return own_start_s + (self.stated.offset_s or 0), ""
        for reading in self.readings:
            read_s = reading.start.replace(tzinfo=reading.start.tzinfo or UTC).timestamp()
            is_exact = reading.start.tzinfo is not None and (reading.is_local or self.stated.start)
            zones_s = np.zeros(1) if is_exact else _TIME_ZONES_S
            starts_s = read_s - zones_s
            overlap_s = np.minimum(starts_s + self.duration_s, last_s) - np.maximum(starts_s, first_s)
            zones_s = zones_s[overlap_s >= (0 if is_exact else min(self.duration_s, last_s - first_s) / 2)]
            # Metadata claims to be in UTC, and a name claims nothing.
            if len(zones_s) == 1 or (0 in zones_s and reading.start.tzinfo):
                zone_s = 0.0 if 0 in zones_s else float(zones_s[0])
                if reading.guessed_from:
                    self._warn(reading, "" if is_exact else f", taken as UTC{zone_s / 3600:+g}")
                return read_s - zone_s, reading.guessed_from
        told = "start in its start file" if self.stated.start else "creation time or name"
        raise InputError(
            f"it lasts {last_s - first_s:,.0f} s and the video {self.duration_s:,.0f} s, and the video's "
            f"{told} does not say where in the track it lies; state `start` or `timezone` in "
            f"{self._file_name}"
        )

    def by_gps(self, start_s: float, guessed_from: str = "") -> WallClock | None:
        """Return the start for a Unix time from GPS, in the camera's zone if that can be told."""
        if (clock := WallClock.of_unix(start_s)) is None:
            return self.without_gps
        clock = replace(clock, guessed_from=guessed_from)
        if self.stated.timezone:
            return _at_offset(clock, clock.start.astimezone(time_zone(self.stated.timezone)))
        for reading in (each for each in self.readings if each.is_local):
            ahead_s = reading.start.replace(tzinfo=UTC).timestamp() - start_s
            zone_s = round(ahead_s / _ZONE_STEP_S) * _ZONE_STEP_S
            if abs(ahead_s - zone_s) <= _DRIFT_S and _TIME_ZONES_S[0] <= zone_s <= _TIME_ZONES_S[-1]:
                return _at_offset(clock, clock.start.astimezone(timezone(timedelta(seconds=zone_s))))
        return clock

    @property
    def _file_name(self) -> str:
        return f"{self.path.stem}.{_SHARED_NAMES[0]}"

    def _warn(self, reading: WallClock, zone: str) -> None:
        _log.warning(
            "%s and its GPS track differ in length, so its start is guessed from its %s%s. If the camera's "
            "clock is off, or marks the video's end, events are misplaced or missed; then write `offset_s: "
            "SECONDS`, `stamp: end` or `start: TIME` in %s beside it.",
            self.path,
            reading.guessed_from,
            zone,
            self._file_name,
        )


class CameraTime(NamedTuple):
    """A video's start by its camera's clock alone."""

    shown_s: float  # the most trusted reading, as a Unix time if it has no zone and the clock showed UTC
    utc_s: float | None  # if a reading claims to be in UTC, which many cameras do falsely

    @property
    def time_s(self) -> float:
        """The Unix time if that is claimed, and else what the clock showed."""
        return self.shown_s if self.utc_s is None else self.utc_s


def camera_time(path: Path) -> CameraTime | None:
    """Return when a video starts, or None. A header in UTC counts if it agrees with the name."""
    try:
        starts = [
            each.start for each in VideoStart.of(path, np.nan_to_num(header_of(path).duration_s)).readings
        ]
    except InputError:
        return None  # Reading the video names the cause.
    if not starts:
        return None
    shown_s = starts[0].replace(tzinfo=starts[0].tzinfo or UTC).timestamp()
    for stamp_s in (each.timestamp() for each in starts if each.tzinfo):
        ahead_s = (stamp_s - shown_s + _SAME_MOMENT_S) % _ZONE_STEP_S - _SAME_MOMENT_S
        if ahead_s <= _SAME_MOMENT_S and abs(stamp_s - shown_s) < 15 * 3600:
            return CameraTime(shown_s, stamp_s - ahead_s)
    return CameraTime(shown_s, None)


def _stated(video: Path) -> StartFile:
    if (path := start_file_of(video)) is None:
        return StartFile()
    values = read_yaml(path, as_text=True) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path.name} must hold lines such as `start: 2025-06-15 14:00:00`")
    keys = {"offset": "offset_s", "time_zone": "timezone"}
    values = {keys.get(snake_case(key), snake_case(key)): value for key, value in values.items() if value}
    if isinstance(values.get("stamp"), str):
        values["stamp"] = values["stamp"].lower()
    try:
        stated = StartFile.parse(values)
    except InputError as error:
        raise InputError(f"{path.name}: {error.message}") from error
    if stated.start and path.name in _SHARED_NAMES:
        raise InputError(
            f"{path.name} is for all videos of its folder; put `start` in {video.stem}.{path.name}"
        )
    return stated


def _camera_readings(path: Path) -> list[WallClock]:
    """Return the times that the camera wrote. Many stamp the metadata at the end, so the name comes first."""
    readings = []
    for text in header_of(path).created:
        with suppress(ValueError):
            readings.append(WallClock.parse(text, "creation time"))
    if (named_s := named_time_s(path.stem)) is not None:
        readings.append(
            WallClock(datetime.fromtimestamp(named_s, UTC).replace(tzinfo=None), True, "file name")
        )
    real = (each for each in readings if WallClock.of_unix(each.start.replace(tzinfo=UTC).timestamp()))
    return sorted(real, key=lambda each: not each.is_local)


def _in_zone(reading: WallClock, stated: StartFile) -> WallClock:
    """Return a reading in the stated zone. A camera that has a zone writes its time there, even under `Z`."""
    if not stated.timezone or (reading.is_local and reading.start.tzinfo):
        return reading
    zone = time_zone(stated.timezone)
    is_utc = stated.start and reading.start.tzinfo
    return _at_offset(
        reading, reading.start.astimezone(zone) if is_utc else reading.start.replace(tzinfo=zone)
    )


def _at_offset(clock: WallClock, local: datetime) -> WallClock:
    return WallClock(
        local.replace(tzinfo=timezone(local.utcoffset() or timedelta())), True, clock.guessed_from
    )
