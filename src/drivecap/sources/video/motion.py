"""Giving a video the ego's motion, from a GPS file beside it or from a GoPro's own track."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import Scene, Tracks
from drivecap.scene.tracks import clock
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.parts.gps import Fixes, has_fix, poses_from_fixes
from drivecap.sources.video.gpmf import read_gpmf
from drivecap.sources.video.sidecars import Sidecar, read_sidecar, sidecar_of, unix_time_s

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

_log = logging.getLogger(__name__)

# A track that lasts as long as its video, to within this, was recorded with it.
_SAME_LENGTH_S = 3.0
# Fixes this far beyond the video's ends still help to smooth its first and last seconds.
_MARGIN_S = 20.0
_TIME_ZONES_S = np.arange(-12, 14.5, 0.5) * 3600


def with_gps(scene: Scene, path: Path) -> Scene:
    """Return a video's scene with poses if it has a GPS track. Its times stay those of the first frame.

    A track that cannot be used is named with the cause, and the scene is then returned as it is.
    """
    sidecar = sidecar_of(path)
    for name, read in ((sidecar and sidecar.name, _beside), ("its embedded GPS track", _embedded)):
        try:
            if name and (fixes := read(path, scene.duration_s)):
                poses = poses_from_fixes(_during(fixes, scene.duration_s), source=path)
                # The receiver is in the camera, which is near the middle of the car.
                ego = Tracks.of_ego(poses, clock(scene.duration_s), center_ahead_m=0.0)
                return replace(scene, poses=poses, ego=ego)
        except InputError as error:
            _log.warning("%s is read without %s: %s.", path, name, error.message.rstrip("."))
    return scene


def _during(fixes: Fixes, duration_s: float) -> Fixes:
    """Return the fixes in and around a video's time, unless they cannot tell how the car moved."""
    is_fixed = has_fix(fixes.latitude_deg, fixes.longitude_deg)
    if (is_fixed & (fixes.time_s >= 0) & (fixes.time_s <= duration_s)).sum() < 2:
        raise InputError("it has no GPS fix while the video runs")
    rows = is_fixed & (fixes.time_s >= -_MARGIN_S) & (fixes.time_s <= duration_s + _MARGIN_S)
    fixes = Fixes(**{name: values[rows] for name, values in vars(fixes).items() if values is not None})
    places_deg = np.column_stack([fixes.latitude_deg, fixes.longitude_deg])
    is_driving = fixes.speed_mps is not None and (fixes.speed_mps > 3).sum() > 2
    if not np.ptp(places_deg, axis=0).any() and (is_driving or not (places_deg[0] % 1).any()):
        raise InputError("its coordinates have been blanked, for they never change")
    return fixes


def _beside(path: Path, duration_s: float) -> Fixes | None:
    if (sidecar_path := sidecar_of(path)) is None:
        return None
    sidecar = read_sidecar(sidecar_path)
    fixes = sidecar.fixes
    # What is wrong with the fixes themselves is said before what is wrong with their times.
    _during(replace(fixes, time_s=np.zeros(len(fixes.time_s))), duration_s)
    return replace(fixes, time_s=fixes.time_s - _video_start_s(path, sidecar, duration_s))


def _video_start_s(path: Path, sidecar: Sidecar, duration_s: float) -> float:
    """Return the time of the video's first frame on the track's clock.

    A camera's clock is often minutes off and in local time, so it is asked only if the lengths differ.
    """
    if sidecar.video_start_s is not None:
        return sidecar.video_start_s
    first_s = float(np.nanmin(sidecar.fixes.time_s))
    last_s = float(np.nanmax(sidecar.fixes.time_s))
    if abs(last_s - first_s - duration_s) <= _SAME_LENGTH_S:
        return first_s
    with opened_stream(path) as (container, stream):
        created_s = unix_time_s((stream.metadata | container.metadata).get("creation_time", ""))
    starts_s = created_s - _TIME_ZONES_S
    overlap_s = np.minimum(starts_s + duration_s, last_s) - np.maximum(starts_s, first_s)
    fits = overlap_s >= min(duration_s, last_s - first_s) / 2
    zones_s = [0.0] if fits[_TIME_ZONES_S == 0] else _TIME_ZONES_S[fits].tolist()
    if len(zones_s) != 1:
        raise InputError(
            f"it lasts {last_s - first_s:,.0f} s and the video {duration_s:,.0f} s, and the video's creation "
            "time does not say where in the track it lies; cut the track to fit, or set that time in UTC"
        )
    _log.warning(
        "%s and its GPS track differ in length, so they are aligned by the video's creation time, taken as "
        "UTC%+g. Events are off by as much as the camera's clock is.",
        path,
        zones_s[0] / 3600,
    )
    return created_s - zones_s[0]


def _embedded(path: Path, _duration_s: float) -> Fixes | None:
    if path.suffix.lower() not in (".mp4", ".mov", ".lrv"):
        return None
    with opened_stream(path) as (container, video):
        for stream in container.streams.data:
            if "GoPro MET" in stream.metadata.get("handler_name", ""):
                start_s = float((video.start_time or 0) * (video.time_base or 0))
                return read_gpmf(_payloads(container, stream, start_s))
    return None


def _payloads(
    container: "InputContainer", stream: "Stream", video_start_s: float
) -> Iterator[tuple[float, float, bytes]]:
    from av.stream import Discard

    # Without this, gigabytes of pictures would be read on the way.
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    for packet in container.demux(stream):
        if packet.pts is not None and packet.duration and packet.time_base:
            start_s = float(packet.pts * packet.time_base) - video_start_s
            yield start_s, float(packet.duration * packet.time_base), bytes(packet)
