"""A plain log's table of tracks as numbers, read a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.long_tracks import numbered
from drivecap.scene.sample_store import SampleStore
from drivecap.sources.conventions import SIZE
from drivecap.sources.limits import check_track_count
from drivecap.sources.parts.gps import Projection
from drivecap.sources.plain.angles import read_angles
from drivecap.sources.plain.columns import (
    TRACK_COLUMNS,
    columns_for,
    read_positions,
    refuse_line,
    timed_batches,
)
from drivecap.sources.plain.compass import HeadingColumn, read_headings
from drivecap.sources.tabular.tables import CellTable
from drivecap.sources.tabular.times import Calendar

_ROW = np.dtype(
    [
        ("line", np.int64),
        ("track", np.int32),
        ("category", np.int16),
        ("time_s", float),  # on the file's own clock
        ("position_m", float, 3),
        ("heading", float),  # radians, or as written beside latitude and longitude
        ("north_rad", np.float32),  # the direction of true north, beside latitude and longitude
        ("size_m", float, 3),
    ]
)
_BUCKETS = 1024
_ROWS_PER_GROUP = 200_000
_LARGEST_SIZE_M = 200
_MOST_CATEGORIES = 10_000
_LONGEST_NAME = 200
# With fewer rows, ids that never repeat can be chance.
_FEWEST_ROW_NUMBERS = 10


class TrackRows:
    """The rows of a table of tracks that have a time. Many rows go to a temporary file."""

    def __init__(self, path: Path, place: str) -> None:
        self.path = path
        self.place = place  # the key of `PLACES` by which the table gives positions
        self.ids: dict[str, int] = {}
        self.category_names: dict[str, int] = {}
        self.spellings: dict[str, str] = {}  # how each name of a category was first written
        self.first_s = np.inf
        self.last_s = -np.inf
        self.heading_column: HeadingColumn | None = None
        self._columns = {**columns_for(place), **TRACK_COLUMNS}
        self._id_column = ""
        self._store = SampleStore(_ROW, key=_bucket)
        self._rows_by_bucket = np.zeros(_BUCKETS, int)

    def read(self, calendar: Calendar, projection: Projection | None) -> None:
        """Read the whole table. Latitudes and longitudes are turned into meters by `projection`."""
        first_line = None
        placed = 0
        for table, time_s in timed_batches(self.path, self._columns, calendar):
            rows = self._records(table, time_s, projection)
            self._store.add(rows)
            self._rows_by_bucket += np.bincount(_bucket(rows), minlength=_BUCKETS)
            self.first_s = time_s.min(initial=self.first_s)
            self.last_s = time_s.max(initial=self.last_s)
            placed += np.isfinite(rows["position_m"][:, :2]).all(axis=1).sum()
            if first_line is None and len(rows):
                first_line = int(rows["line"][0])
        if first_line is not None and not placed:
            self.refuse(first_line, self.place, "and no row has a position")

    def groups(self) -> Iterator[np.ndarray]:
        """Yield all the rows in groups of whole tracks, whose rows may lie anywhere in the file."""
        filled = np.flatnonzero(self._rows_by_bucket)
        group = (self._rows_by_bucket.cumsum() - self._rows_by_bucket)[filled] // _ROWS_PER_GROUP
        if group.any():
            self._store.flush()
        for number in np.unique(group):
            yield np.concatenate(list(self._store.between(*filled[group == number][[0, -1]])))

    def refuse(self, line: int, column: str, problem: str) -> None:
        """Raise an `InputError` that quotes a cell of the table."""
        refuse_line(self.path, self._columns, line, column, problem)

    def _records(self, table: CellTable, time_s: np.ndarray, projection: Projection | None) -> np.ndarray:
        rows = np.zeros(len(table), _ROW)
        rows["line"] = table.cells.index
        rows["time_s"] = time_s
        positions = read_positions(table, self.place)
        if self.place == "latitude_deg" and projection:
            rows["heading"], self.heading_column = read_headings(table)
            rows["north_rad"] = projection.heading_rad(positions[:, 0], positions[:, 1], np.zeros(len(table)))
            positions[:, :2] = projection.to_meters(positions[:, 0], positions[:, 1])
            positions[np.isinf(positions)] = np.nan
        else:
            rows["heading"] = read_angles(table)[:, 0]
        rows["position_m"] = positions

        is_placed = ~np.isnan(positions[:, 0])
        if not self._id_column or not self.ids:
            self._id_column = _id_column(table, time_s, is_placed)
        track_id = table.text(self._id_column)
        table.refuse((track_id == "") & is_placed, self._id_column, "but a position needs one")
        table.refuse(track_id.str.len() > _LONGEST_NAME, self._id_column, "which is too long for an id")
        rows["track"] = numbered(track_id, self.ids)
        check_track_count(len(self.ids))
        names = table.words("category").str.slice(0, _LONGEST_NAME)
        is_first = ~names.duplicated().to_numpy()
        for name, written in zip(names[is_first], table.text("category")[is_first], strict=True):
            self.spellings.setdefault(name, written[:_LONGEST_NAME])
        category = numbered(names, self.category_names)
        table.refuse(category >= _MOST_CATEGORIES, "category", "and too many differ for it to be a category")
        rows["category"] = category
        for axis, name in enumerate(SIZE):
            rows["size_m"][:, axis] = size_m = table.numbers(name)
            table.refuse(
                size_m > _LARGEST_SIZE_M, name, "but must be in meters, unless the header has a unit"
            )
        return rows


def _bucket(rows: np.ndarray) -> np.ndarray:
    return (rows["track"] % _BUCKETS).astype(np.int16)


def _id_column(table: CellTable, time_s: np.ndarray, is_placed: np.ndarray) -> str:
    """Return the column that names the tracks. An `id` that never repeats only numbers the rows."""
    if "track_id" not in table:
        table.require(["vehicle_id" if "vehicle_id" in table else "track_id"])
        return "vehicle_id"
    spans_time = len(np.unique(time_s[is_placed])) >= _FEWEST_ROW_NUMBERS
    if not (spans_time and table.text("track_id")[is_placed].is_unique):
        return "track_id"
    if "vehicle_id" in table:
        return "vehicle_id"
    if table.headers["track_id"].text.lower() != "id":
        return "track_id"
    raise InputError(
        f"every row of {table.path.name} has another id, so no road user can be followed; "
        "name the column that stays the same along a track track_id"
    )
