"""GPS tracks in CSV files, as loggers, phone apps and spreadsheets save them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.gps_files.coordinates import at_receivers_rate, degrees
from drivecap.sources.parts.gps import Fixes
from drivecap.sources.tabular.tables import CellTable, columns_in, read_table

_PLACE = {
    "latitude_deg": ("lat", "gps_latitude", "gps_lat", "location_latitude", "position_lat", "latitude_n_s"),
    "longitude_deg": (
        *("lon", "lng", "long", "gps_longitude", "gps_lon", "gps_long", "gps_lng"),
        *("location_longitude", "position_long", "longitude_e_w"),
    ),
}
_COLUMNS = {
    **_PLACE,
    "time_s": (
        *("timestamp", "utc_time", "gps_time", "datetime", "gps_datetime", "utc", "unix_time", "epoch"),
        *("logging_time", "local_time", "video_time", "elapsed_time", "elapsed", "seconds", "t"),
    ),
    "date": ("utc_date", "gps_date", "local_date"),
    "north_south": ("n_s", "latitude_ref", "gps_latitude_ref", "lat_ref", "lat_dir"),
    "east_west": ("e_w", "longitude_ref", "gps_longitude_ref", "lon_ref", "lon_dir"),
    "speed_mps": ("gps_speed", "ground_speed", "location_speed"),
    "course_deg": ("bearing", "course_over_ground", "cog", "heading", "location_course"),
    "fix": ("valid", "status", "gps_status"),
}
# Tables of events, results and galleries have places too.
NO_TRACK_COLUMNS = dict.fromkeys(("log_id", "kind", "start_s", "aerial"), ())
_NO_FIX = ("v", "void", "no fix", "nofix", "invalid", "false")
_LATEST_S = 1e11
_DAY_S = 86_400


def is_gps_table(path: Path) -> bool:
    """Return whether a table's header is that of a GPS track."""
    try:
        return columns_in(path, _PLACE | NO_TRACK_COLUMNS) == set(_PLACE)
    except InputError:
        return False


def read_gps_table(path: Path) -> tuple[Fixes, float | None]:
    """Return a table's fixes, and 0 if their times count from the video's start or else None."""
    # A logger that loses its power cuts its last row short.
    table = read_table(path, _COLUMNS, _PLACE, typed=True)
    time_s = _times_s(table)
    if not np.isfinite(time_s).any():
        raise InputError("it has no row with a time")
    latitude_deg = _degrees(table, "latitude_deg", "north_south", 90)
    latitude_deg[table.words("fix").isin(_NO_FIX).to_numpy()] = np.nan
    longitude_deg = _degrees(table, "longitude_deg", "east_west", 360)
    motion = {}
    for column in ("speed_mps", "course_deg"):
        with suppress(InputError):  # The positions tell them too.
            motion[column] = table.numbers(column)
    fixes = at_receivers_rate(Fixes(time_s, latitude_deg, longitude_deg, **motion))
    return fixes, 0.0 if fixes.time_s[0] <= fixes.time_s[-1] / 2 else None


def _times_s(table: CellTable) -> np.ndarray:
    if "time_s" not in table and "date" in table:
        return table.seconds("date")
    table.require(["time_s"])
    clock, date = table.words("time_s"), table.words("date")
    is_of_day = clock.str.fullmatch(r"\d\d?:\d\d:\d\d.*")
    if is_of_day.any() and date.str.fullmatch(r"[^:]{8,}").any():
        stamps = (date + " " + clock).where((date != "") & (clock != ""), "")
        table = replace(table, cells=table.cells.assign(time_s=stamps))
    time_s = table.seconds("time_s")
    known_s = time_s[np.isfinite(time_s)]
    if table.scale("time_s") is not None or not len(known_s):
        return time_s
    if (usual_s := np.median(known_s)) > _LATEST_S:  # Unix time in ms, µs or ns.
        return time_s / 1000 ** np.ceil(np.log10(usual_s / _LATEST_S) / 3)
    hours, minutes, seconds = time_s // 10_000, time_s // 100 % 100, time_s % 100
    skips = np.diff(known_s)[np.diff(known_s // 100) != 0] % 240_000
    # A receiver's 125959 is followed by 130000.
    is_clock = (
        len(skips) and (skips > 40).all() and not ((hours > 23) | (minutes > 59) | (seconds >= 60)).any()
    )
    if is_clock:
        # A day later, a time just after midnight is not taken to count from the video's start.
        of_day_s = (3600 * hours + 60 * minutes + seconds)[np.isfinite(time_s)]
        time_s = time_s.copy()
        time_s[np.isfinite(time_s)] = _DAY_S + np.unwrap(of_day_s, period=_DAY_S)
    return time_s


def _degrees(table: CellTable, column: str, hemisphere: str, limit_deg: float) -> np.ndarray:
    words = table.words(column)
    if any(table.words(name).str.fullmatch(r"-?\d{4,5}[.,]\d+ ?[nsew]?").mean() > 0.5 for name in _PLACE):
        # NMEA's degrees and minutes lose their leading zeros in a spreadsheet.
        padded = words.str.replace(r"^-?\d+", lambda whole: whole[0].zfill(5), regex=True)
        values = np.array([degrees(word) for word in padded], float)
    elif words.str.contains(r"[°'nsw]|^e|e$").any():
        values = np.array([degrees(word) for word in words], float)
    else:
        values = table.numbers(column)
    if (is_off := np.abs(values) > limit_deg).sum() > np.isfinite(values).sum() / 2:
        table.refuse(is_off, column, "but must be in decimal degrees, such as 48.137154")
    return np.where(table.words(hemisphere).str.match("[sw]"), -np.abs(values), values)
