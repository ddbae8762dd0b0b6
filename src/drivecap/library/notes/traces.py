"""Traces: where everyone was, once a second. They tell whether two logs are the same drive."""

import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from drivecap.scene import EGO, STEP_S
from drivecap.tables import write_parquet_parts

# Mended boxes and poses move by less than this, and a vehicle in another lane is farther off.
_SAME_PLACE_M = 1.5
_TICKS_PER_SAMPLE = 10
_COMPARED_AT_ONCE_S = 300.0
# A track that misses more samples than this is not in the other drive.
_MOST_MISSES = 2
# So much of a recording is looked at before all of it is.
OPENING_S = 5.0
_COLUMNS = ["time_s", "track_id", "category", "x_m", "y_m"]


def pack_trace(track_parts: Iterable[pd.DataFrame]) -> bytes | None:
    """Pack a recording's tracks, thinned to one sample a second. A video has none."""
    sampled = (
        rows.loc[(rows["time_s"] / STEP_S).round() % _TICKS_PER_SAMPLE == 0, _COLUMNS]
        for rows in track_parts
        if len(rows)
    )
    if (first := next(sampled, None)) is None:
        return None
    file = io.BytesIO()
    write_parquet_parts(file, itertools.chain([first], sampled), "zstd")
    return file.getvalue()


class Trace:
    """The samples that `pack_trace` has packed."""

    def __init__(self, packed: bytes) -> None:
        self.rows = pd.read_parquet(io.BytesIO(packed)).sort_values(
            "time_s", kind="stable", ignore_index=True
        )
        self.time_s = self.rows["time_s"].to_numpy()
        self.ids = self.rows["track_id"].to_numpy(object)
        self.position_m = _position_m(self.rows)


class Traffic:
    """Some rows of a recording's tracks, to be looked up by time."""

    def __init__(self, tracks: pd.DataFrame) -> None:
        self._at_tick = tracks.groupby((tracks["time_s"] / STEP_S).round().astype(int)).indices
        self._ids = tracks["track_id"].to_numpy(object)
        self._position_m = _position_m(tracks)
        self._velocity_mps = tracks["speed_mps"].to_numpy() * np.exp(1j * tracks["heading_rad"].to_numpy())

    def at(self, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Return who is there at a time, and where."""
        tick = round(time_s / STEP_S)
        rows = self._at_tick.get(tick, [])
        return self._ids[rows], self._position_m[rows] + self._velocity_mps[rows] * (time_s - tick * STEP_S)

    def rules_out(self, trace: Trace, shift_s: float) -> bool:
        """Tell whether the first seconds already fail `Comparison.is_same_drive`, which costs far more."""
        first, stop = np.searchsorted(trace.time_s, (-shift_s, OPENING_S - shift_s))
        misses = Counter[str]()
        for time_s in np.unique(trace.time_s[first:stop]):
            then = first + np.flatnonzero(trace.time_s[first:stop] == time_s)
            ids, now_m = self.at(time_s + shift_s)
            if len(ids):
                is_missed = np.abs(trace.position_m[then, None] - now_m).min(axis=1) > _SAME_PLACE_M
                misses.update(trace.ids[then[is_missed]])
        return max(misses.values(), default=0) > _MOST_MISSES


class Comparison:
    """An earlier trace, laid over a recording's tracks. Add `shift_s` to a time to get the recording's.

    `tracks_between` returns the recording's rows between two times, which are asked for a part at a time.
    """

    def __init__(
        self, trace: Trace, tracks_between: Callable[[float, float], pd.DataFrame], shift_s: float
    ) -> None:
        earlier = trace.rows
        self._earlier_seconds = int((earlier["track_id"] == EGO).sum())
        # For each road user of the recording, the number of seconds at which the trace has nobody there.
        self._strangers = Counter[str]()
        parts = [earlier[:0].assign(now_id="", is_elsewhere=False, is_other_category=False)]
        for rows in earlier.groupby(earlier["time_s"] // _COMPARED_AT_ONCE_S).indices.values():
            part = earlier.iloc[rows]
            tracks = tracks_between(part["time_s"].min() + shift_s - 1, part["time_s"].max() + shift_s + 1)
            parts.append(self._compared(part, tracks, shift_s))
        # `now_id` is who is at that sample's place in the recording, or empty if nobody is.
        self._samples = pd.concat([part.drop(columns=["category", "x_m", "y_m"]) for part in parts])

    def _compared(self, earlier: pd.DataFrame, tracks: pd.DataFrame, shift_s: float) -> pd.DataFrame:
        """Return the samples at whose time the recording has rows, with who is at their place there."""
        traffic = Traffic(tracks)
        earlier_ids = earlier["track_id"].to_numpy(object)
        earlier_m = _position_m(earlier)
        now_ids = np.full(len(earlier), "", dtype=object)
        is_covered = np.zeros(len(earlier), bool)
        is_elsewhere = np.zeros(len(earlier), bool)
        for time_s, then in earlier.groupby("time_s").indices.items():
            ids, now_m = traffic.at(time_s + shift_s)
            if not len(ids):
                continue
            is_namesake = earlier_ids[then, None] == ids
            apart_m = np.abs(earlier_m[then, None] - now_m)
            apart_m[(earlier_ids[then] == EGO)[:, None] != (ids == EGO)] = np.inf
            # Of a rider and a motorcycle in one place, each is to be taken for itself.
            apart_m[is_namesake & (apart_m <= _SAME_PLACE_M)] = 0
            nearest = ids[apart_m.argmin(axis=1)]
            now_ids[then] = np.where(apart_m.min(axis=1) <= _SAME_PLACE_M, nearest, "")
            self._strangers.update(set(ids) - set(now_ids[then]))
            is_covered[then] = True
            is_elsewhere[then] = (now_ids[then] == "") & is_namesake.any(axis=1)
        samples = earlier.assign(now_id=pd.array(now_ids, "str"), is_elsewhere=is_elsewhere)[is_covered]
        categories = tracks.drop_duplicates("track_id").set_index("track_id")["category"]
        now_category = samples["now_id"].map(categories).astype("str")
        return samples.assign(
            is_other_category=(samples["now_id"] != "") & (samples["category"] != now_category)
        )

    @property
    def is_same_route(self) -> bool:
        """Whether the ego is where it was for most of the time that both cover."""
        return _share_found(self._samples[self._samples["track_id"] == EGO]) > 0.5

    @property
    def is_same_drive(self) -> bool:
        """Whether the recording covers most of the trace, with everyone as they were and nobody else.

        A track's first and last second may be missing, as they can fall between another clock's ticks.
        """
        samples = self._samples
        misses = Counter(samples.loc[samples["now_id"] == "", "track_id"]) | self._strangers
        return bool(
            2 * (samples["track_id"] == EGO).sum() > self._earlier_seconds
            and not samples["is_elsewhere"].any()
            and not samples["is_other_category"].any()
            and max(misses.values(), default=0) <= _MOST_MISSES
        )

    def matching_track(self, track_id: str, start_s: float, end_s: float) -> str | None:
        """Return the id of whoever now drives as `track_id` did in a stretch of the trace, if anyone does."""
        samples = self._between(start_s, end_s)
        now_ids = samples.loc[samples["track_id"] == track_id, "now_id"]
        return now_ids.mode()[0] if len(now_ids) and (now_ids != "").all() else None

    def has_same_traffic(self, start_s: float, end_s: float) -> bool:
        """Tell whether, in a stretch of the trace, most road users are still there and none is elsewhere."""
        samples = self._between(start_s, end_s)
        others = samples[samples["track_id"] != EGO]
        return others.empty or (_share_found(others) > 0.5 and not others["is_elsewhere"].any())

    def _between(self, start_s: float, end_s: float) -> pd.DataFrame:
        return self._samples[self._samples["time_s"].between(start_s, end_s)]


def _position_m(rows: pd.DataFrame) -> np.ndarray:
    return rows["x_m"].to_numpy() + 1j * rows["y_m"].to_numpy()


def _share_found(samples: pd.DataFrame) -> float:
    return float((samples["now_id"] != "").mean()) if len(samples) else 0.0
