"""The rows on which conditions are judged: the stored states in batches, and rows for what is not seen."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from drivecap.maneuvers.states.columns import STATE_COLUMNS
from drivecap.scene import EGO
from drivecap.searching.facts.evaluator import OUT_OF_VIEW, SEEN, UNLABELLED, UNTRACKED
from drivecap.slots import reading
from drivecap.tables import checked_parquet, table

_ROWS_PER_BATCH = 300_000
_MOST_CACHED_BYTES = 600_000_000
_ORDER = ["source", "unseen", "track_id", "tick"]
_KEY = ["source", "track_id", "tick"]
# Those who are out of view stand in here: so far ahead of the ego, and so far to its left.
_OUT_OF_VIEW_M = {
    "behind": (-8.0, 0.0),
    "left": (-1.0, 3.5),
    "right": (-1.0, -3.5),
    "behind left": (-8.0, 3.5),
    "behind right": (-8.0, -3.5),
}


class StoredStates:
    """The states of many recordings, which are read in batches. As many as fit stay in memory."""

    def __init__(self, files: Mapping[int, tuple[Path, int]]) -> None:
        """Take the file and the number of rows of each source that has states."""
        self._batches: list[dict[int, Path]] = []
        self._cached: dict[int, pl.DataFrame] = {}
        rows = _ROWS_PER_BATCH
        for source, (path, count) in files.items():
            if rows + count > _ROWS_PER_BATCH:
                self._batches.append({})
                rows = 0
            self._batches[-1][source] = path
            rows += count

    def batches(self, sources: Collection[int]) -> Iterator[tuple[list[int], pl.DataFrame | None]]:
        """Yield some of these sources at a time, with their rows.

        The last are those that have no states, or whose file is gone. They come with None.
        """
        rest = set(sources)
        for number, batch in enumerate(self._batches):
            if wanted := {source: path for source, path in batch.items() if source in rest}:
                is_worth_caching = number in self._cached or 4 * len(wanted) >= len(batch)
                read, rows = self._batch(number) if is_worth_caching else _read(wanted)
                if found := [source for source in read if source in wanted]:
                    rest.difference_update(found)
                    yield found, rows if found == read else rows.filter(pl.col("source").is_in(found))
        if rest:
            yield sorted(rest), None

    def pinned(self, source: int) -> "StoredStates":
        """Return the states of one source, read into memory."""
        pinned = StoredStates({})
        if (rows := next(self.batches([source]))[1]) is not None:
            pinned._batches = [{source: batch[source]} for batch in self._batches if source in batch]
            pinned._cached = {0: rows}
        return pinned

    def _batch(self, number: int) -> tuple[list[int], pl.DataFrame]:
        if number in self._cached:
            return list(self._batches[number]), self._cached[number]
        read, rows = _read(self._batches[number])
        size = sum(each.estimated_size() for each in (rows, *self._cached.values()))
        if len(read) == len(self._batches[number]) and size < _MOST_CACHED_BYTES:
            self._cached[number] = rows
        return read, rows


@cache
def no_rows() -> pl.DataFrame:
    """Return a table with the columns of a batch, and no rows."""
    empty = pl.from_pandas(table([], STATE_COLUMNS))
    return empty.with_columns(source=pl.lit(0, pl.Int32), unseen=pl.lit(SEEN, pl.Int8))


def with_event_rows(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add a row for each event's actor, and for the ego at its time, where the states have none."""
    actors = events.select(*_KEY, "category")
    egos = actors.with_columns(track_id=pl.lit(EGO), category=pl.lit("REGULAR_VEHICLE"))
    missing = pl.concat([actors, egos]).unique(_KEY, keep="first").join(rows, _KEY, "anti")
    return _together(rows, [missing.with_columns(unseen=pl.lit(SEEN, pl.Int8), others_known=False)])


def with_the_unseen(rows: pl.DataFrame, unlabelled: Sequence[int], one_sided: Sequence[int]) -> pl.DataFrame:
    """Add rows, with nothing known of them, for the road users that the sources would not show.

    `unlabelled` sources lack a category that is asked for, and `one_sided` ones see only what is ahead.
    """
    egos = rows.filter(pl.col("track_id") == EGO)

    def unseen(some: pl.DataFrame, why: int, name: str, **known: pl.Expr) -> pl.DataFrame:
        return some.select(
            "source", "tick", track_id=pl.lit(f"?{name}"), unseen=pl.lit(why, pl.Int8), **known
        )

    parts = [
        unseen(egos.filter(~pl.col("others_known")), UNTRACKED, "untracked"),
        unseen(egos.filter(pl.col("source").is_in(unlabelled)), UNLABELLED, "unlabelled"),
    ]
    cos, sin = pl.col("heading_rad").cos(), pl.col("heading_rad").sin()
    for name, (ahead_m, left_m) in _OUT_OF_VIEW_M.items() if one_sided else ():
        place = {
            "x_m": pl.col("x_m") + ahead_m * cos - left_m * sin,
            "y_m": pl.col("y_m") + ahead_m * sin + left_m * cos,
            **{each: pl.col(each) for each in ("length_m", "width_m", "heading_rad", "course_rad")},
        }
        parts.append(unseen(egos.filter(pl.col("source").is_in(one_sided)), OUT_OF_VIEW, name, **place))
    return _together(rows, parts)


def _together(rows: pl.DataFrame, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    added = [part for part in parts if len(part)]
    return pl.concat([rows, *added], how="diagonal_relaxed").sort(_ORDER) if added else rows


def _read(files: Mapping[int, Path]) -> tuple[list[int], pl.DataFrame]:
    """Return the sources whose files are still there, and their rows."""
    sources = {str(path): source for source, path in files.items()}
    try:
        rows = pl.scan_parquet(
            list(sources), glob=False, hive_partitioning=False, include_file_paths="path"
        ).collect()
    except (OSError, pl.exceptions.PolarsError):
        if (left := {source: path for source, path in files.items() if path.exists()}) != files:
            return _read(left) if left else ([], no_rows())
        for path in files.values():
            with reading(path):
                checked_parquet(path)
        raise
    source = pl.col("path").replace_strict(sources, return_dtype=pl.Int32)
    rows = rows.with_columns(source=source, unseen=pl.lit(SEEN, pl.Int8))
    return list(files), rows.drop("path").sort(_ORDER)
