"""The rows on which conditions are judged: the stored states in batches, and rows for what is not seen."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from drivecap.errors import InputError, describe
from drivecap.maneuvers.states.columns import STATE_COLUMNS
from drivecap.scene import EGO
from drivecap.searching.facts.evaluator import OUT_OF_VIEW, SEEN, UNLABELLED, UNTRACKED
from drivecap.tables import table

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
    """Reads the states of many recordings in batches, and keeps as many in memory as fit."""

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

    def batches(self, sources: Collection[int]) -> Iterator[tuple[list[int], pl.DataFrame]]:
        """Yield some of these sources at a time, with their rows. The last are those without states."""
        rest = set(sources)
        for number, batch in enumerate(self._batches):
            if wanted := [source for source in batch if source in rest]:
                rest.difference_update(wanted)
                if number not in self._cached and 4 * len(wanted) < len(batch):
                    yield wanted, _read({source: batch[source] for source in wanted})
                else:
                    rows = self._batch(number)
                    yield (
                        wanted,
                        rows if len(wanted) == len(batch) else rows.filter(pl.col("source").is_in(wanted)),
                    )
        if rest:
            yield sorted(rest), no_rows()

    def _batch(self, number: int) -> pl.DataFrame:
        if (rows := self._cached.get(number)) is None:
            rows = _read(self._batches[number])
            if (
                sum(each.estimated_size() for each in (rows, *list(self._cached.values())))
                < _MOST_CACHED_BYTES
            ):
                self._cached[number] = rows
        return rows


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


def _read(files: Mapping[int, Path]) -> pl.DataFrame:
    sources = {str(path): source for source, path in files.items()}
    try:
        rows = pl.scan_parquet(
            list(sources), glob=False, hive_partitioning=False, include_file_paths="path"
        ).collect()
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"The index cannot be read ({describe(error)[:200]}); run `drivecap index`."
        ) from error
    source = pl.col("path").replace_strict(sources, return_dtype=pl.Int32)
    return rows.with_columns(source=source, unseen=pl.lit(SEEN, pl.Int8)).drop("path").sort(_ORDER)
