"""The names of the columns of a plain log's tables, and the reading of those that several share."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivecap.sources.conventions import SIZE
from drivecap.sources.plain.angles import ANGLE_COLUMNS
from drivecap.sources.tabular.headers import Columns
from drivecap.sources.tabular.tables import CellTable, read_batches
from drivecap.sources.tabular.times import Calendar

POSITION_COLUMNS = {
    f"{axis}_m": (axis, f"t{axis}", f"position_{axis}", f"pos_{axis}") for axis in ("x", "y", "z")
}
TIME_COLUMN = {"time_s": ("timestamp", "seconds", "t", "datetime", "utc", "gps_time")}
# A table gives positions in one of these ways. The first that it has is used.
PLACES: dict[str, Columns] = {
    "x_m": POSITION_COLUMNS,
    "forward_m": {"forward_m": (), "left_m": ()},
    "center_x_m": {f"center_{axis}_m": (f"centre_{axis}",) for axis in "xy"},
    "easting_m": {"easting_m": ("east", "utm_x", "utm_e"), "northing_m": ("north", "utm_y", "utm_n")},
    "latitude_deg": {
        "latitude_deg": ("lat", "gps_latitude", "gps_lat"),
        "longitude_deg": ("lon", "lng", "long", "gps_longitude", "gps_lon"),
    },
}
ANY_PLACE = {name: aliases for columns in PLACES.values() for name, aliases in columns.items()}
# These run clockwise from north, and are read only beside latitude and longitude.
BEARING_COLUMN = {
    "bearing_deg": ("course", "course_over_ground", "cog", "azimuth", "compass", "compass_heading")
}
TRACK_COLUMNS = {
    "track_id": ("track_uuid", "track", "object_id", "id"),
    # This is as often the recording car's own id, so it counts only where the other does not serve.
    "vehicle_id": ("agent_id", "actor_id", "obj_id", "target_id", "tracking_id", "instance_token"),
    "category": ("object_type", "class", "type", "label"),
    **dict.fromkeys(SIZE, ()),
}
_LATEST_S = 1e11


def columns_for(place: str) -> Columns:
    """Return the columns of time, position and orientation, for a table with this key of `PLACES`."""
    rest = BEARING_COLUMN if place == "latitude_deg" else {"z_m": POSITION_COLUMNS["z_m"]}
    return {**TIME_COLUMN, **PLACES[place], **ANGLE_COLUMNS, **rest}


def timed_batches(path: Path, columns: Columns, calendar: Calendar) -> Iterator[tuple[CellTable, np.ndarray]]:
    """Yield the batches of a table with their times in seconds, and drop the rows that have no time."""
    untimed = None
    has_times = False
    for table in read_batches(path, columns, ["time_s"]):
        time_s = table.seconds("time_s", calendar)
        problem = "too large for seconds; name it time_ms, time_us or time_ns"
        table.refuse(np.abs(time_s) > _LATEST_S, "time_s", problem)
        known = ~np.isnan(time_s)
        has_times |= known.any()
        if not known.all():
            untimed = untimed or table
            table = replace(table, cells=table.cells[known])
        yield table, time_s[known]
    if untimed and not has_times:
        untimed.refuse(np.ones(len(untimed), bool), "time_s", "and no row has a time")


def read_positions(table: CellTable, place: str) -> np.ndarray:
    """Return (rows, 3) the two coordinates of this key of `PLACES`, and the height. Unknown ones are NaN."""
    pair = list(PLACES[place])[:2]
    table.require(pair)
    positions = np.column_stack([table.numbers(name) for name in (*pair, "z_m")])
    if place == "latitude_deg":
        for name, degrees, limit in zip(pair, positions.T, (90, 360), strict=False):
            table.refuse(np.abs(degrees) > limit, name, "but must be in decimal degrees, such as 48.137154")
        positions[(positions[:, :2] == 0).all(axis=1)] = np.nan  # A receiver that has no fix writes zeros.
        positions[:, 2] = np.nan
    return positions


def refuse_line(path: Path, columns: Columns, line: int, column: str, problem: str) -> None:
    """Read a table again up to a line, and raise an `InputError` that quotes its cell in `column`."""
    for table in read_batches(path, columns, ()):
        table.refuse(table.cells.index.to_numpy() == line, column, problem)
