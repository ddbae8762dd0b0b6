"""GPS tracks in SubRip subtitles, as DJI's cameras and dashcams write them."""

import logging
import re
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.gps_files.coordinates import at_receivers_rate, degrees
from drivecap.sources.parts.gps import Fixes, has_fix
from drivecap.sources.tabular.delimited import read_text

_log = logging.getLogger(__name__)

_CUE = re.compile(r"(?m)^[ \t]*(\d{1,3}):(\d\d?):(\d\d?(?:[.,]\d+)?) *-->.*$")
_DECIMAL = r"(?<![\d.])[-+]?\d{1,5}\.\d{3,15}"
_ANGLE = (
    rf"""(?:(?<!\d)\d{{1,3}}° ?\d\d?(?:\.\d+)?['\N{{PRIME}}](?: ?\d\d?(?:\.\d+)?["\N{{DOUBLE PRIME}}])?"""
    rf"|{_DECIMAL}°?)"
)
_LABELLED = rf"[ :=]{{0,4}}((?:[NSEW] ?)?(?:{_ANGLE}|[-+]?\d{{1,3}}[.,]\d+)(?: ?[NSEW]\b(?![:=]))?)"
# Each way of marking which number is which, as a pattern for the latitude and one for the longitude.
_MARKED = [
    [re.compile(pattern, re.IGNORECASE) for pattern in pair]
    for pair in (
        (rf"\blat(?:itude)?{_LABELLED}", rf"\b(?:lon|lng|long|longt?itude){_LABELLED}"),
        (r"(?:RMC,[\d.]*,A|GGA,[\d.]*),([\d.]+,[NS]),", r",[NS],([\d.]+,[EW]),(?!0,)"),
        (rf"(?<![A-Z])([NS][ :]{{0,2}}{_ANGLE})", rf"(?<![A-Z])([EW][ :]{{0,2}}{_ANGLE})"),
        (rf"({_ANGLE}[ ,]?[NS])\b", rf"({_ANGLE}[ ,]?[EW])\b"),
    )
]
_DJI_PAIR = re.compile(rf"(?:GPS|RTK) ?\( ?({_DECIMAL}), ?({_DECIMAL})(, ?[-\d.]+M)?")
_PAIR = re.compile(r"(?<![\d.])([-+]?\d{1,3}\.\d{4,15})°?[,; \t/]{1,3}([-+]?\d{1,3}\.\d{4,15})")
_HOME = re.compile(r"HOME ?\([^)]{0,80}\)|<[^<>]{0,80}>")
_RMC_MOTION = re.compile(r"RMC,[\d.]*,A,(?:[^,]*,){4}(\d+\.?\d*),(\d+\.?\d*)?")
_SPEED = re.compile(r"(?<!V\.S )(?<![\d.,-])(\d{1,3}(?:[.,]\d+)?) ?(km/?h|kph|mph|m/s)", re.IGNORECASE)
_UNITS_MPS = {"m/s": 1.0, "mph": 0.44704}
_KNOT_MPS = 1852 / 3600
_DEGREE_M = 111_200
# One order of two bare numbers is right if its speeds are nearer to the stated ones by this share.
_CLEARLY_NEARER = 0.03


def has_place(text: str) -> bool:
    """Return whether subtitles state a position."""
    return _place(_HOME.sub(" ", text)) is not None


def read_subtitles(path: Path) -> Fixes:
    """Return the fixes of an SRT file, on the video's own clock."""
    _, *parts = _CUE.split(read_text(path))
    rows = []
    is_bare = is_dji = False
    for hours, minutes, seconds, cue in zip(*(parts[start::4] for start in range(4)), strict=True):
        text = _HOME.sub(" ", cue[:2000])
        first, second, order = _place(text) or ("", "", "")
        is_bare |= bool(order)
        is_dji |= order == "longitude"
        time_s = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        rows.append((time_s, degrees(first), degrees(second), *_motion(text)))
    time_s, first_deg, second_deg, speed_mps, course_deg = np.reshape(rows, (-1, 5)).T
    orders = [
        at_receivers_rate(Fixes(time_s, *place_deg, speed_mps, course_deg))
        for place_deg in ((first_deg, second_deg), (second_deg, first_deg))
    ]
    if not np.isfinite(first_deg).any():
        raise InputError("it has no GPS fix")
    if not is_bare:
        return orders[0]
    misfits = [_misfit(fixes) for fixes in orders]
    if abs(misfits[0] - misfits[1]) > _CLEARLY_NEARER:
        return orders[int(np.argmin(misfits))]
    _log.warning(
        "%s does not say which number is the latitude, so the %s is taken for it. If that is wrong, so are "
        "places, speeds and the sides of turns; give the track as CSV or GPX instead.",
        path,
        "second" if is_dji else "first",
    )
    return orders[is_dji]


def _place(text: str) -> tuple[str, str, str] | None:
    """Return the latitude and the longitude, or two bare numbers and what the first of them usually is."""
    for latitude, longitude in _MARKED:
        if (north := latitude.search(text)) and (east := longitude.search(text)):
            return north[1], east[1], ""
    if pair := _DJI_PAIR.search(text):
        # The models that give the height a unit put the latitude first.
        return pair[1], pair[2], "latitude" if pair[3] else "longitude"
    return (pair[1], pair[2], "latitude") if (pair := _PAIR.search(text)) else None


def _motion(text: str) -> tuple[float, float]:
    """Return the speed and the course that a cue states, or NaN."""
    if rmc := _RMC_MOTION.search(text):
        return float(rmc[1]) * _KNOT_MPS, float(rmc[2] or "nan")
    if speed := _SPEED.search(text):
        return float(speed[1].replace(",", ".")) * _UNITS_MPS.get(speed[2].lower(), 1 / 3.6), np.nan
    return np.nan, np.nan


def _misfit(fixes: Fixes) -> float:
    """Return the share by which fixes miss their stated speeds: at most 1, or infinity if off the Earth."""
    if (np.abs(fixes.latitude_deg) > 90).sum() > np.isfinite(fixes.latitude_deg).sum() / 2:
        return np.inf
    assert fixes.speed_mps is not None
    rows = np.flatnonzero(has_fix(fixes.latitude_deg, fixes.longitude_deg) & np.isfinite(fixes.speed_mps))
    if len(rows) < 2:
        return 1.0
    time_s = fixes.time_s[rows]
    speed_mps = fixes.speed_mps[rows]
    travel_m = np.append(0, np.cumsum(np.diff(time_s) * (speed_mps[1:] + speed_mps[:-1]) / 2))
    # Over this much travel, jitter and rounding matter little.
    marks = np.unique(travel_m // 30, return_index=True)[1]
    if len(marks) < 3:
        return 1.0
    north_deg, east_deg = fixes.latitude_deg[rows[marks]], fixes.longitude_deg[rows[marks]]
    moved_m = _DEGREE_M * np.hypot(np.diff(north_deg), np.diff(east_deg) * np.cos(np.radians(north_deg[1:])))
    return float(np.abs(moved_m / np.diff(travel_m[marks]) - 1).clip(max=1).mean())
