"""A GPS file that covers several of the videos in its folder, and each video's stretch of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.parts.gps import has_fix
from drivecap.sources.video.header import Header, header_of
from drivecap.sources.video.listing import names_in
from drivecap.sources.video.series import front_videos
from drivecap.sources.video.sidecars import Sidecar, read_sidecar, sidecar_of
from drivecap.sources.video.start import CameraTime, camera_time

_SUFFIXES = (".nmea", ".gps", ".nma", ".gpx")
# Civil time is this many hours ahead of the sun's, summer time included.
_AHEAD_OF_THE_SUN_H = (-1.5, 3.5)
# The longitudes that have zones of half hours: Newfoundland, and Iran to Australia.
_HALF_HOURS_DEG = ((-65, -50), (44, 160))

_Version = tuple[Path, int, int]  # a file, with its size and its time


@dataclass(frozen=True)
class _Sharing:
    """How a folder's GPS files fit its videos."""

    headers: dict[str, Header]  # of the videos, when this was worked out
    places: dict[str, tuple[_Version, float]]  # each covered video's track, and its start on that clock
    notes: tuple[str, ...]


def shared_track(video: Path) -> tuple[Path, Sidecar] | None:
    """Return the GPS file that a video shares with others, and its readings with the video's start."""
    sharing = _sharing_at(video)
    if not (sharing and (place := sharing.places.get(video.name))):
        return None
    version, start_s = place
    return version[0], replace(_read(version), video_start_s=start_s)


def sharing_notes(video: Path) -> tuple[str, ...]:
    """Return a sentence for each GPS file that a video might share: how it is aligned, or why it is not."""
    return sharing.notes if (sharing := _sharing_at(video)) else ()


def shared_fixes_digest(video: Path) -> str:
    """Return a digest of a video's own stretch of a shared track, which stays as that track grows."""
    if not (shared := shared_track(video)):
        return ""
    fixes = shared[1].fixes
    rows = np.column_stack([fixes.time_s - shared[1].video_start_s, fixes.latitude_deg, fixes.longitude_deg])
    return digest(rows[(rows[:, 0] >= 0) & (rows[:, 0] <= header_of(video).duration_s)].tobytes().hex())


def _sharing_at(video: Path) -> _Sharing | None:
    names = names_in(video.parent)
    tracks = _candidates(video.parent, names)
    if not tracks or video.name not in front_videos(names) or sidecar_of(video) not in (None, *tracks):
        return None
    try:
        versions = tuple((path, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in tracks)
    except OSError:
        return None
    # A video that was still being written has another header by now.
    if _sharing(names, versions).headers[video.name] != header_of(video):
        _sharing.cache_clear()
    return _sharing(names, versions)


@lru_cache(maxsize=64)
def _candidates(folder: Path, names: frozenset[str]) -> list[Path]:
    """Return the GPS files that are no video's own. A folder's only one may be named after its first."""
    tracks = {folder / name for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."}
    if len(tracks) > 1:
        tracks -= {sidecar_of(folder / name) for name in names if is_video(name)}
    return sorted(tracks)


@lru_cache(maxsize=16)
def _sharing(names: frozenset[str], tracks: tuple[_Version, ...]) -> _Sharing:
    videos = [tracks[0][0].with_name(name) for name in sorted(front_videos(names))]
    headers = {video.name: header_of(video) for video in videos}
    starts = {video.name: start for video in videos if (start := camera_time(video))}
    owned = {sidecar_of(video) for video in videos}
    places: dict[str, tuple[_Version, float]] = {}
    notes = []
    for track in tracks:
        is_owned = track[0] in owned
        if is_owned and len(starts) < 2:
            continue
        try:
            zone_s, covered = _best_zone(track, starts, headers, fewest=2 if is_owned else 1)
        except InputError as error:
            notes += [] if is_owned else [f"{track[0]} is left out: {error.message.rstrip('.')}."]
            continue
        places = {name: (track, starts[name].time_s - zone_s) for name in covered} | places
        notes.append(
            f"{track[0]} is the GPS track of {len(covered):,} of {counted(len(videos), 'video')}, by their "
            f"clocks, taken as UTC{zone_s / 3600:+g}. Events are off by as much as the camera's clock is."
        )
    return _Sharing(headers, places, tuple(notes))


def _best_zone(
    track: _Version, starts: dict[str, CameraTime], headers: dict[str, Header], fewest: int
) -> tuple[float, list[str]]:
    """Return the time zone in which a track covers the most videos, at least `fewest`, and those videos."""
    if not starts:
        raise InputError("it has no video's name, and no video's name or creation time tells its start")
    first_s, last_s, longitude_deg = _extent(track)
    starts_s = np.array([start.time_s for start in starts.values()])
    durations_s = np.array([headers[name].duration_s for name in starts])
    shares = {
        zone_s: (np.minimum(starts_s - zone_s + durations_s, last_s) - np.maximum(starts_s - zone_s, first_s))
        / durations_s
        for zone_s in _zones_s(longitude_deg)
    }
    counts = {zone_s: int((its >= 0.5).sum()) for zone_s, its in shares.items()}
    best_s = [zone_s for zone_s, count in counts.items() if count == max(counts.values())]
    if counts[best_s[0]] < fewest:
        raise InputError("it has no video's name, and covers no video's time")
    if 0 in best_s and not all(start.utc_s is None for start in starts.values()):
        best_s = [0.0]
    if len(best_s) > 1:
        raise InputError(
            "it fits the videos' clocks in several time zones; state their `timezone` in start.yml"
        )
    return best_s[0], [name for name, share in zip(starts, shares[best_s[0]], strict=True) if share > 0]


def _zones_s(longitude_deg: float) -> Iterator[float]:
    """Yield UTC, and the zones that a clock at this longitude may be set to."""
    step_h = 0.5 if any(west <= longitude_deg <= east for west, east in _HALF_HOURS_DEG) else 1.0
    for zone_h in np.arange(-12, 14.5, step_h).tolist():
        ahead_h = (zone_h - longitude_deg / 15 + 12) % 24 - 12
        if not zone_h or _AHEAD_OF_THE_SUN_H[0] <= ahead_h <= _AHEAD_OF_THE_SUN_H[1]:
            yield zone_h * 3600


@lru_cache(maxsize=4096)
def _extent(track: _Version) -> tuple[float, float, float]:
    """Return the first and last time of a track's fixes, and their first longitude."""
    fixes = _read(track).fixes
    rows = has_fix(fixes.latitude_deg, fixes.longitude_deg) & np.isfinite(fixes.time_s)
    if not rows.any():
        raise InputError("it has no GPS fix")
    return float(fixes.time_s[rows].min()), float(fixes.time_s[rows].max()), fixes.longitude_deg[rows][0]


@lru_cache(maxsize=4)
def _read(track: _Version) -> Sidecar:
    return read_sidecar(track[0])
