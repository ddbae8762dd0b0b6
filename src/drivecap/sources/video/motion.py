"""Giving a video the ego's motion, from its own GPS file, a shared one, or a GoPro's embedded track."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import Scene, Tracks
from drivecap.scene.tracks import clock
from drivecap.scene.world import Route, WallClock
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.gps_files.recognition import report_embedded_track
from drivecap.sources.parts.gps import Fixes, has_fix, poses_from_fixes
from drivecap.sources.video.gpmf import gpmf_start_s, read_gpmf
from drivecap.sources.video.shared_track import shared_track, sharing_notes
from drivecap.sources.video.sidecars import Sidecar, read_sidecar, sidecar_of
from drivecap.sources.video.start import VideoStart

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

_log = logging.getLogger(__name__)

# A track that lasts as long as its video, to within this, was recorded with it.
_SAME_LENGTH_S = 3.0
# Fixes this far beyond the video's ends still help to smooth its first and last seconds.
_MARGIN_S = 20.0
_SAME_FIX_S = 0.02

_Aligned = tuple[Fixes, float, WallClock | None]  # the fields of a `_Track` after its name


class _Track(NamedTuple):
    """A video's fixes on its own clock, and its start on the receiver's clock, which may be NaN."""

    name: str
    fixes: Fixes
    start_s: float
    wall_clock: WallClock | None


def with_gps(scene: Scene, path: Path) -> Scene:
    """Return a video's scene with its start, and poses if it has a GPS track. Its times stay as they are.

    A track that cannot be used is named with the cause, and the scene is then returned without poses.
    """
    for track in _tracks(path, scene.duration_s):
        try:
            return replace(with_fixes(scene, track.fixes, path), wall_clock=track.wall_clock)
        except InputError as error:
            _say_unused(path, track.name, error)
    report_embedded_track(path)
    return replace(scene, wall_clock=VideoStart.of(path, scene.duration_s).without_gps)


def with_fixes(scene: Scene, fixes: Fixes, source: Path | str = "the GPS track") -> Scene:
    """Return a video's scene with the poses of fixes that are on its clock."""
    fixes = _during(fixes, scene.duration_s)
    poses = poses_from_fixes(fixes, source=source)
    # The receiver is in the camera, which is near the middle of the car.
    ego = Tracks.of_ego(poses, clock(scene.duration_s), center_ahead_m=0.0)
    return replace(
        scene, poses=poses, ego=ego, route=Route.of(fixes.time_s, fixes.latitude_deg, fixes.longitude_deg)
    )


def gps_across(
    earlier: tuple[Path, float], later: tuple[Path, float], offset_s: float
) -> tuple[Fixes, float] | None:
    """Return the fixes of two consecutive videos and the later one's start, on the earlier one's clock.

    Each video comes with its duration. The receiver's clock corrects `offset_s`, which is the camera's. The
    result is None if neither has GPS, and one that lacks it is refused.
    """
    first, second = (next(_tracks(*video), None) for video in (earlier, later))
    if not (first and second):
        if first or second:
            raise InputError("only one of the two videos has a GPS track")
        return None
    if abs(second.start_s - first.start_s - offset_s) <= _SAME_LENGTH_S:
        offset_s = second.start_s - first.start_s
    before, after = (
        np.array(
            [np.full(len(fixes.time_s), np.nan) if each is None else each for each in vars(fixes).values()]
        )
        for fixes in (first.fixes, replace(second.fixes, time_s=second.fixes.time_s + offset_s))
    )
    return Fixes(*np.hstack([before, after[:, after[0] > before[0].max() + _SAME_FIX_S]])), offset_s


def _tracks(path: Path, duration_s: float) -> Iterator[_Track]:
    """Yield a video's tracks, the best first. Each that does not fit it is named."""
    sidecar, shared, start = sidecar_of(path), shared_track(path), VideoStart.of(path, duration_s)
    for note in sharing_notes(path):
        _say_once(note)
    readers = []
    if sidecar and not shared:
        readers.append((sidecar.name, partial(_beside, sidecar, start)))
    readers.append(("its embedded GPS track", partial(_embedded, start)))
    if shared:
        readers.append((shared[0].name, partial(_shared, shared[1], start)))
    for name, read in readers:
        try:
            if found := read():
                yield _Track(name, _during(found[0], duration_s), *found[1:])
        except InputError as error:
            _say_unused(path, name, error)


def _say_unused(path: Path, name: str, error: InputError) -> None:
    _say_once(f"{path} is read without {name}: {error.message.rstrip('.')}.")


@lru_cache(maxsize=256)
def _say_once(message: str) -> None:
    """Warn, though not again when a video's track is read for its neighbors."""
    _log.warning("%s", message)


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


def _beside(path: Path, start: VideoStart) -> _Aligned | None:
    sidecar = read_sidecar(path)
    fixes = sidecar.fixes
    # What is wrong with the fixes themselves is said before what is wrong with their times.
    _during(replace(fixes, time_s=np.zeros(len(fixes.time_s))), start.duration_s)
    first_s, last_s = float(np.nanmin(fixes.time_s)), float(np.nanmax(fixes.time_s))
    own_start_s = sidecar.video_start_s
    if own_start_s is None and abs(last_s - first_s - start.duration_s) <= _SAME_LENGTH_S:
        own_start_s = first_s
    return _aligned(fixes, start, *start.on_track(own_start_s, first_s, last_s))


def _shared(sidecar: Sidecar, start: VideoStart) -> _Aligned | None:
    assert sidecar.video_start_s is not None
    return _aligned(sidecar.fixes, start, sidecar.video_start_s, start.readings[0].guessed_from)


def _aligned(fixes: Fixes, start: VideoStart, start_s: float, guessed_from: str) -> _Aligned:
    return replace(fixes, time_s=fixes.time_s - start_s), start_s, start.by_gps(start_s, guessed_from)


def _embedded(start: VideoStart) -> _Aligned | None:
    if start.path.suffix.lower() not in (".mp4", ".mov", ".lrv"):
        return None
    with opened_stream(start.path) as (container, video):
        for stream in container.streams.data:
            if "GoPro MET" in stream.metadata.get("handler_name", ""):
                start_s = float((video.start_time or 0) * (video.time_base or 0))
                payloads = list(_payloads(container, stream, start_s))
                clock = start.without_gps if start.stated.start else start.by_gps(gpmf_start_s(payloads))
                return (fixes, np.nan, clock) if (fixes := read_gpmf(payloads)) else None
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
