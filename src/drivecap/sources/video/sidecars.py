"""Finding and parsing the GPS file that lies beside a video."""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, reduce
from operator import xor
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.gps_files.recognition import TABLE_SUFFIXES, holds_gps
from drivecap.sources.gps_files.subtitles import read_subtitles
from drivecap.sources.gps_files.tables import read_gps_table
from drivecap.sources.parts.gps import Fixes
from drivecap.sources.video.listing import names_in

# Of several files, the first counts. NMEA comes first because it states the speed.
_SUFFIXES = (".nmea", ".gps", ".nma", ".gpx", ".srt", *TABLE_SUFFIXES)
_MAX_BYTES = 1_000_000_000
# BlackVue names a video by its start, mode and camera, and the GPS file by the first two.
_BLACKVUE_FRONT = re.compile(r"(\d{8}_\d{6}_[a-z])f")
_SENTENCE = re.compile(r"(?:\[(\d{10,13})\])?\$([A-Z]{2}(?:RMC|GGA),[^*$\r\n]*)(?:\*([0-9A-Fa-f]{2}))?")
_KNOT_MPS = 1852 / 3600
_DAY_S = 86400


@dataclass(frozen=True)
class Sidecar:
    """A file's readings, with or without a fix. Their times are Unix times if it states a date."""

    fixes: Fixes
    video_start_s: float | None = None  # on the fixes' clock, if the file tells


def sidecar_of(video: Path) -> Path | None:
    """Return the GPS file that has the video's name, in any letter case, or None."""
    names = _gps_names(names_in(video.parent))
    stem = video.stem.lower()
    wanted = [stem + suffix for suffix in _SUFFIXES] + [video.name.lower() + suffix for suffix in _SUFFIXES]
    if match := _BLACKVUE_FRONT.fullmatch(stem):
        wanted.append(f"{match[1]}.gps")
    return next(filter(holds_gps, (video.parent / names[name] for name in wanted if name in names)), None)


def read_sidecar(path: Path) -> Sidecar:
    """Parse a GPS file. Messages speak of the file as "it"."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"it has over {_MAX_BYTES / 1e9:g} GB")
        if path.suffix.lower() == ".srt":
            return Sidecar(read_subtitles(path), video_start_s=0.0)
        if path.suffix.lower() in TABLE_SUFFIXES:
            return Sidecar(*read_gps_table(path))
        return _read_gpx(path) if path.suffix.lower() == ".gpx" else _read_nmea(path)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror})") from error


def unix_time_s(text: str) -> float:
    """Return an ISO 8601 time as a Unix time, or NaN if it is none. Without a zone it is in UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return np.nan


@lru_cache(maxsize=64)
def _gps_names(names: frozenset[str]) -> dict[str, str]:
    """Return the GPS files among a folder's names, by their lowercase names."""
    return {name.lower(): name for name in sorted(names) if name.lower().endswith(_SUFFIXES)}


def _number(text: str | None) -> float:
    try:
        value = float(text or "nan")
    except ValueError:
        return np.nan
    return value if abs(value) < 1e15 else np.nan


def _read_gpx(path: Path) -> Sidecar:
    from defusedxml import ElementTree

    rows = array("d")
    try:
        for _, element in ElementTree.iterparse(path):
            if element.tag.rpartition("}")[2] == "trkpt":
                # Speed and course are elements in GPX 1.0, and lie among the extensions in 1.1.
                texts = {part.tag.rpartition("}")[2].lower(): part.text or "" for part in element.iter()}
                latitude_deg = np.nan if texts.get("fix") == "none" else _number(element.get("lat"))
                rows.extend((unix_time_s(texts.get("time", "")), latitude_deg, _number(element.get("lon"))))
                rows.extend((_number(texts.get("speed")), _number(texts.get("course"))))
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not readable GPX ({error})") from error
    fixes = Fixes(*np.reshape(rows, (-1, 5)).T)
    if np.isnan(fixes.time_s).all():
        raise InputError("it has no track points with times")
    return Sidecar(fixes)


def _sentences(path: Path) -> Iterator[tuple[bool, float, list[str]]]:
    """Yield for each RMC or GGA sentence whether its checksum holds, the camera's time and its fields."""
    with path.open(encoding="latin-1") as file:
        while line := file.readline(4096):
            for camera_ms, body, checksum in _SENTENCE.findall(line):
                is_intact = bool(checksum) and reduce(xor, body.encode("latin-1")) == int(checksum, 16)
                yield is_intact, _number(camera_ms) / 1000, body[2:].split(",") + [""] * 12


def _degrees(value: str, hemisphere: str) -> float:
    """Return the degrees that NMEA writes as degrees and minutes in one number."""
    degrees, minutes = divmod(_number(value), 100)
    return (degrees + minutes / 60) * (-1 if hemisphere in ("S", "W") else 1)


def _read_nmea(path: Path) -> Sidecar:
    rows = {"RMC": array("d"), "GGA": array("d")}
    date = ""
    date_row = 0
    # Where no checksum holds, the file was edited or written without them, and is not damaged.
    is_checked = any(is_intact for is_intact, *_ in _sentences(path))
    for is_intact, camera_s, (kind, clock, *fields) in _sentences(path):
        hours, rest = divmod(_number(clock), 10000)
        time_s = 3600 * hours + 60 * (rest // 100) + rest % 100
        motion = (np.nan, np.nan)
        if kind == "RMC":
            is_fixed = fields.pop(0) == "A"
            motion = (_number(fields[4]) * _KNOT_MPS, _number(fields[5]))
            if is_fixed and (is_intact or not is_checked) and not date and np.isfinite(time_s):
                date = fields[6]
                date_row = len(rows[kind]) // 6
        else:
            is_fixed = _number(fields[4]) > 0
        is_fixed &= is_intact or not is_checked
        place = (_degrees(*fields[:2]), _degrees(*fields[2:4])) if is_fixed else (np.nan, np.nan)
        rows[kind].extend((camera_s, time_s, *place, *motion))
    camera_s, time_s, *values = np.reshape(rows["RMC"] or rows["GGA"], (-1, 6)).T
    fixed = np.flatnonzero(np.isfinite(time_s + values[0]))
    if len(fixed) < 2:
        raise InputError("it has no GPS fix" if len(time_s) else "it has no RMC or GGA sentence")
    # Until its first fix a receiver writes no time or a wrong one, but it writes its rows at the usual pace.
    known_s = np.unwrap(time_s[fixed], period=_DAY_S)
    period_s = float(np.median(np.diff(known_s) / np.diff(fixed)))
    time_s = np.interp(np.arange(len(time_s)), fixed, known_s)
    time_s += period_s * (np.arange(len(time_s)) - np.arange(len(time_s)).clip(fixed[0], fixed[-1]))
    with suppress(ValueError):
        midnight_s = datetime.strptime(date, "%d%m%y").replace(tzinfo=UTC).timestamp()
        time_s += midnight_s - time_s[date_row] // _DAY_S * _DAY_S
    return Sidecar(Fixes(time_s, *values), _start_by_name_s(path, camera_s[fixed], time_s[fixed]))


def _start_by_name_s(path: Path, camera_s: np.ndarray, time_s: np.ndarray) -> float | None:
    """Return when a BlackVue video starts. Its name and each row both give the camera's own time."""
    try:
        named_s = datetime.strptime(path.name[:15], "%Y%m%d_%H%M%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
    if not -5 < camera_s[0] - named_s < 600:
        return None
    return named_s - float(np.nanmedian(camera_s - time_s))
