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
from drivecap.scene.world import Route, WallClock
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.parts.gps import Fixes, has_fix, poses_from_fixes
from drivecap.sources.video.gpmf import gpmf_start_s, read_gpmf
from drivecap.sources.video.sidecars import read_sidecar, sidecar_of
from drivecap.sources.video.start import VideoStart

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

_log = logging.getLogger(__name__)

# A track that lasts as long as its video, to within this, was recorded with it.
_SAME_LENGTH_S = 3.0
# Fixes this far beyond the video's ends still help to smooth its first and last seconds.
_MARGIN_S = 20.0


def with_gps(scene: Scene, path: Path) -> Scene:
    """Return a video's scene with its start, and poses if it has a GPS track. Its times stay as they are.

    A track that cannot be used is named with the cause, and the scene is then returned without poses.
    """
    sidecar, start = sidecar_of(path), VideoStart.of(path, scene.duration_s)
    for name, read in ((sidecar and sidecar.name, _beside), ("its embedded GPS track", _embedded)):
        try:
            if name and (track := read(path, start)):
                fixes = _during(track[0], scene.duration_s)
                poses = poses_from_fixes(fixes)
                # The receiver is in the camera, which is near the middle of the car.
                ego = Tracks.of_ego(poses, clock(scene.duration_s), center_ahead_m=0.0)
                route = Route.of(fixes.time_s, fixes.latitude_deg, fixes.longitude_deg)
                return replace(scene, poses=poses, ego=ego, wall_clock=track[1], route=route)
        except InputError as error:
            _log.warning("%s is read without %s: %s.", path, name, error.message.rstrip("."))
    return replace(scene, wall_clock=start.without_gps)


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


def _beside(path: Path, start: VideoStart) -> tuple[Fixes, WallClock | None] | None:
    if (sidecar_path := sidecar_of(path)) is None:
        return None
    sidecar = read_sidecar(sidecar_path)
    fixes = sidecar.fixes
    # What is wrong with the fixes themselves is said before what is wrong with their times.
    _during(replace(fixes, time_s=np.zeros(len(fixes.time_s))), start.duration_s)
    first_s, last_s = float(np.nanmin(fixes.time_s)), float(np.nanmax(fixes.time_s))
    own_start_s = sidecar.video_start_s
    if own_start_s is None and abs(last_s - first_s - start.duration_s) <= _SAME_LENGTH_S:
        own_start_s = first_s
    start_s, guessed_from = start.on_track(own_start_s, first_s, last_s)
    return replace(fixes, time_s=fixes.time_s - start_s), start.by_gps(start_s, guessed_from)


def _embedded(path: Path, start: VideoStart) -> tuple[Fixes, WallClock | None] | None:
    if path.suffix.lower() not in (".mp4", ".mov", ".lrv"):
        return None
    with opened_stream(path) as (container, video):
        for stream in container.streams.data:
            if "GoPro MET" in stream.metadata.get("handler_name", ""):
                start_s = float((video.start_time or 0) * (video.time_base or 0))
                payloads = list(_payloads(container, stream, start_s))
                clock = start.without_gps if start.stated.start else start.by_gps(gpmf_start_s(payloads))
                return (fixes, clock) if (fixes := read_gpmf(payloads)) else None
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
