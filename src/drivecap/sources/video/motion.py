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
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.gps_files.recognition import report_embedded_track
from drivecap.sources.parts.gps import Fixes, has_fix, poses_from_fixes
from drivecap.sources.video.gpmf import read_gpmf
from drivecap.sources.video.shared_track import shared_track, sharing_notes
from drivecap.sources.video.sidecars import Sidecar, read_sidecar, sidecar_of
from drivecap.sources.video.start import header_of

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

_log = logging.getLogger(__name__)

# A track that lasts as long as its video, to within this, was recorded with it.
_SAME_LENGTH_S = 3.0
# Fixes this far beyond the video's ends still help to smooth its first and last seconds.
_MARGIN_S = 20.0
_SAME_FIX_S = 0.02
_TIME_ZONES_S = np.arange(-12, 14.5, 0.5) * 3600


class _Track(NamedTuple):
    """A video's fixes on its own clock, and its start on the receiver's clock, which may be NaN."""

    name: str
    fixes: Fixes
    start_s: float


def with_gps(scene: Scene, path: Path) -> Scene:
    """Return a video's scene with poses if it has a GPS track. Its times stay those of the first frame.

    A track that cannot be used is named with the cause, and the scene is then returned as it is.
    """
    for track in _tracks(path, scene.duration_s):
        try:
            return with_fixes(scene, track.fixes, path)
        except InputError as error:
            _say_unused(path, track.name, error)
    report_embedded_track(path)
    return scene


def with_fixes(scene: Scene, fixes: Fixes, source: Path | str = "a GPS track") -> Scene:
    """Return a video's scene with the poses of fixes that are on its clock."""
    poses = poses_from_fixes(_during(fixes, scene.duration_s), source=source)
    # The receiver is in the camera, which is near the middle of the car.
    return replace(scene, poses=poses, ego=Tracks.of_ego(poses, clock(scene.duration_s), center_ahead_m=0.0))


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
    sidecar, shared = sidecar_of(path), shared_track(path)
    for note in sharing_notes(path):
        _say_once(note)
    readers = []
    if sidecar and not shared:
        readers.append((sidecar.name, partial(_beside, path, sidecar, duration_s)))
    readers.append(("its embedded GPS track", partial(_embedded, path)))
    if shared:
        readers.append((shared[0].name, partial(_aligned, path, shared[1], duration_s)))
    for name, read in readers:
        try:
            if found := read():
                yield _Track(name, _during(found[0], duration_s), found[1])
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


def _beside(path: Path, sidecar_path: Path, duration_s: float) -> tuple[Fixes, float] | None:
    sidecar = read_sidecar(sidecar_path)
    fixes = sidecar.fixes
    # What is wrong with the fixes themselves is said before what is wrong with their times.
    _during(replace(fixes, time_s=np.zeros(len(fixes.time_s))), duration_s)
    return _aligned(path, sidecar, duration_s)


def _aligned(path: Path, sidecar: Sidecar, duration_s: float) -> tuple[Fixes, float] | None:
    start_s = _video_start_s(path, sidecar, duration_s)
    return replace(sidecar.fixes, time_s=sidecar.fixes.time_s - start_s), start_s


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
    created_s = header_of(path).created_s
    starts_s = created_s - _TIME_ZONES_S
    overlap_s = np.minimum(starts_s + duration_s, last_s) - np.maximum(starts_s, first_s)
    fits = overlap_s >= min(duration_s, last_s - first_s) / 2
    zones_s = [0.0] if fits[_TIME_ZONES_S == 0] else _TIME_ZONES_S[fits].tolist()
    if len(zones_s) != 1:
        raise InputError(
            f"it lasts {last_s - first_s:,.0f} s and the video {duration_s:,.0f} s, and the video's creation "
            "time does not say where in the track it lies; cut the track to fit, or set that time in UTC"
        )
    _say_once(
        f"{path} and its GPS track differ in length, so they are aligned by the video's creation time, taken "
        f"as UTC{zones_s[0] / 3600:+g}. Events are off by as much as the camera's clock is."
    )
    return created_s - zones_s[0]


def _embedded(path: Path) -> tuple[Fixes, float] | None:
    if path.suffix.lower() not in (".mp4", ".mov", ".lrv"):
        return None
    with opened_stream(path) as (container, video):
        for stream in container.streams.data:
            if "GoPro MET" in stream.metadata.get("handler_name", ""):
                start_s = float((video.start_time or 0) * (video.time_base or 0))
                fixes = read_gpmf(_payloads(container, stream, start_s))
                return (fixes, np.nan) if fixes else None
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
