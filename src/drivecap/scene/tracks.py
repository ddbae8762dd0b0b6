"""Road users over time, in city coordinates, on one uniform clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from drivecap.scene.geometry import Poses, check_shape, wrap_angle

STEP_S = 0.1
# A track is bridged over gaps up to this long, unless its reader knows better.
MAX_GAP_S = 1.05
BYTES_PER_TRACK = 150  # for its id, category and size
EGO = "ego"
EGO_SIZE_M = (4.877, 2.0, 1.473)

# Categories are Argoverse 2 Sensor's; every source maps its own onto them.
VEHICLES = frozenset(
    {
        "ARTICULATED_BUS",
        "BOX_TRUCK",
        "BUS",
        "LARGE_VEHICLE",
        "MOTORCYCLE",
        "MOTORCYCLIST",
        "REGULAR_VEHICLE",
        "SCHOOL_BUS",
        "TRUCK",
        "TRUCK_CAB",
        "VEHICULAR_TRAILER",
    }
)
CYCLISTS = frozenset({"BICYCLIST", "WHEELED_RIDER"})
PEDESTRIANS = frozenset({"OFFICIAL_SIGNALER", "PEDESTRIAN"})
ROAD_USERS = VEHICLES | CYCLISTS | PEDESTRIANS

_TYPICAL_SIZE_M = {
    "REGULAR_VEHICLE": (4.5, 1.9, 1.6),
    "BUS": (12.0, 2.7, 3.2),
    "MOTORCYCLIST": (2.0, 0.8, 1.6),
    "MOTORCYCLE": (2.0, 0.8, 1.3),
    "BICYCLIST": (1.7, 0.7, 1.7),
    "BICYCLE": (1.7, 0.6, 1.1),
    "PEDESTRIAN": (0.6, 0.6, 1.7),
}

# A sample this close to a tick of the clock stands for that tick.
_SNAP_S = STEP_S / 2
_VELOCITY_TICKS = 3


def typical_size_m(category: str) -> tuple[float, float, float]:
    """Return a category's usual length, width and height, for sources that give none."""
    return _TYPICAL_SIZE_M.get(category, (7.5, 2.5, 3.2) if category in VEHICLES else (0.5, 0.5, 0.9))


def clock(duration_s: float) -> np.ndarray:
    """Return the ticks from 0 to `duration_s`, which are `STEP_S` apart."""
    return np.arange(int(duration_s / STEP_S + 0.01) + 1) * STEP_S


def nearest_tick(ticks_s: np.ndarray, time_s: float) -> int:
    """Return the index of the tick nearest to a time. The ticks may be any part of a log's clock."""
    return min(int(np.searchsorted(ticks_s, (round(time_s / STEP_S) - 0.5) * STEP_S)), len(ticks_s) - 1)


@dataclass(frozen=True)
class Tracks:
    """K tracks at T ticks, sorted by id.

    Where `valid` is false, a track repeats its nearest known values, so none is NaN.
    """

    time_s: np.ndarray  # (T,)
    ids: np.ndarray  # (K,) str
    categories: np.ndarray  # (K,) str
    size_m: np.ndarray  # (K, 3) length, width, height
    center_m: np.ndarray  # (K, T, 3)
    heading_rad: np.ndarray  # (K, T)
    valid: np.ndarray  # (K, T)

    def __post_init__(self) -> None:
        count = self.ids.size
        ticks = self.time_s.size
        check_shape("Tracks.time_s", self.time_s, (ticks,))
        check_shape("Tracks.ids", self.ids, (count,))
        check_shape("Tracks.categories", self.categories, (count,))
        check_shape("Tracks.size_m", self.size_m, (count, 3))
        check_shape("Tracks.center_m", self.center_m, (count, ticks, 3))
        check_shape("Tracks.heading_rad", self.heading_rad, (count, ticks))
        check_shape("Tracks.valid", self.valid, (count, ticks))

    @classmethod
    def from_samples(
        cls,
        ticks_s: np.ndarray,
        *,
        ids: np.ndarray,
        categories: np.ndarray,
        size_m: np.ndarray,
        track: np.ndarray,
        time_s: np.ndarray,
        center_m: np.ndarray,
        heading_rad: np.ndarray,
        max_gap_s: float = MAX_GAP_S,
    ) -> "Tracks":
        """Resample N samples in any order and at any rate; `track` (N,) indexes the K per-track arrays.

        Every track needs a sample. Gaps up to `max_gap_s` are bridged. Readers use `TrackSamples`, which
        also serves logs that are too long for this.
        """
        shape = (len(ids), len(ticks_s))
        if not len(ids):
            empty = np.zeros(shape)
            return cls(ticks_s, ids, categories, size_m, np.zeros((*shape, 3)), empty, empty.astype(bool))
        by_id = np.argsort(ids)
        # Laying the tracks end to end on one axis lets one search serve them all.
        span_s = 4 * (max(np.abs(time_s).max(), ticks_s[-1]) + max_gap_s)
        row = np.argsort(by_id).astype(np.min_scalar_type(len(ids)))[track]
        # Both sorts take linear time on the usual input: rising times and small integers.
        order = np.argsort(time_s, kind="stable")
        order = order[np.argsort(row[order], kind="stable")]
        axis_s = row[order] * span_s + time_s[order]
        counts = np.bincount(track, minlength=len(ids))[by_id]
        last = (np.cumsum(counts) - 1)[:, None]
        first = last - counts[:, None] + 1

        wanted_s = np.arange(len(ids))[:, None] * span_s + ticks_s
        after = np.searchsorted(axis_s, wanted_s)
        before, after = np.clip(after - 1, first, last), np.clip(after, first, last)
        since_s, until_s = wanted_s - axis_s[before], axis_s[after] - wanted_s
        gap_s = since_s + until_s
        share = np.clip(since_s / np.maximum(gap_s, 1e-9), 0, 1)
        bridged = (before != after) & (gap_s <= max_gap_s)
        valid = bridged | (np.minimum(np.abs(since_s), np.abs(until_s)) < _SNAP_S)
        share = np.where(bridged, share, np.round(share))

        before, after = order[before], order[after]
        resampled_m = np.empty((3, *shape))
        start_rad = heading_rad[before]
        for coordinate_m, samples_m in zip(resampled_m, center_m.T, strict=True):
            start_m = samples_m[before]
            np.add(start_m, share * (samples_m[after] - start_m), out=coordinate_m)
        return cls(
            ticks_s,
            ids[by_id],
            categories[by_id],
            size_m[by_id],
            np.moveaxis(resampled_m, 0, -1),
            wrap_angle(start_rad + share * wrap_angle(heading_rad[after] - start_rad)),
            valid,
        )

    @classmethod
    def of_ego(
        cls, poses: Poses, ticks_s: np.ndarray, center_ahead_m: float, max_gap_s: float = MAX_GAP_S
    ) -> "Tracks":
        """Return the recording car as one track, centered `center_ahead_m` ahead of the poses' origin."""
        city_SE3_ego = poses.at(ticks_s)
        after = np.searchsorted(poses.time_s, ticks_s).clip(0, len(poses.time_s) - 1)
        since_s, until_s = ticks_s - poses.time_s[np.maximum(after - 1, 0)], poses.time_s[after] - ticks_s
        bridged = (since_s >= 0) & (until_s >= 0) & (since_s + until_s <= max_gap_s)
        return cls(
            ticks_s,
            np.array([EGO], dtype=object),
            np.array(["REGULAR_VEHICLE"], dtype=object),
            np.array([EGO_SIZE_M]),
            city_SE3_ego.apply(np.array([center_ahead_m, 0, EGO_SIZE_M[2] / 2]))[None],
            city_SE3_ego.yaw_rad[None],
            (bridged | (np.minimum(np.abs(since_s), np.abs(until_s)) < _SNAP_S))[None],
        )

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, rows: np.ndarray | list[int]) -> "Tracks":
        """Return the tracks that a list of rows or a mask picks."""
        per_track = (self.ids, self.categories, self.size_m, self.center_m, self.heading_rad, self.valid)
        return Tracks(self.time_s, *(values[rows] for values in per_track))

    def tick(self, time_s: float) -> int:
        """Return the index of the tick nearest to a time."""
        return nearest_tick(self.time_s, time_s)

    @property
    def in_memory(self) -> "Tracks":
        """Every track at every tick. Only `LongTracks` has to read them first."""
        return self

    def together_with(self, other: "Tracks") -> "Tracks":
        """Return these tracks and others on the same clock, sorted by id."""
        names = ("ids", "categories", "size_m", "center_m", "heading_rad", "valid")
        both = Tracks(self.time_s, *(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))
        return both.select(np.argsort(both.ids))

    def ticks_between(self, start_s: float, end_s: float) -> np.ndarray:
        """Return the indices of the ticks from the one nearest to `start_s` to the one nearest to `end_s`."""
        return np.arange(self.tick(start_s), self.tick(end_s) + 1)

    def present(self, start_s: float, end_s: float) -> np.ndarray:
        """Return (K,) which tracks are known at some time from `start_s` to `end_s`."""
        return np.asarray(self.valid[:, self.tick(start_s) : self.tick(end_s) + 1].any(axis=1))

    def at_ticks(self, ticks: np.ndarray, keep_unknown: bool = False) -> "Tracks":
        """Return only the ticks with these rising indices, and the tracks that are known at any of them."""
        rows = np.flatnonzero(self.valid[:, ticks].any(axis=1) | keep_unknown)
        per_track = (values[rows] for values in (self.ids, self.categories, self.size_m))
        per_tick = (values[np.ix_(rows, ticks)] for values in (self.center_m, self.heading_rad, self.valid))
        return Tracks(self.time_s[ticks], *per_track, *per_tick)

    def window(self, start_s: float, end_s: float) -> "Tracks":
        """Return the ticks from `start_s` to `end_s`, with the tracks that are known at any of them.

        Times stay those of the whole log, so `tick` counts from the window's start.
        """
        return self.at_ticks(self.ticks_between(start_s, end_s))

    def spans_s(self) -> list[tuple[float, float]]:
        """Return the first and last time of windows that hold each tick once, and each fit in memory."""
        return [(float(self.time_s[0]), float(self.time_s[-1]))]

    def pieces(self) -> Iterator["Tracks"]:
        """Yield the windows of `spans_s`, in order of time."""
        return (self.window(*span_s) for span_s in self.spans_s())

    @property
    def memory_bytes(self) -> int:
        """The approximate memory that the tracks take."""
        per_tick = (self.time_s, self.center_m, self.heading_rad, self.valid)
        return sum(values.nbytes for values in per_tick) + len(self) * BYTES_PER_TRACK

    @cached_property
    def velocity_mps(self) -> np.ndarray:
        """The (K, T, 2) ground velocities over 0.3 s either side, or less next to a gap."""
        ticks = np.arange(len(self.time_s))
        run_start = np.maximum.accumulate(np.where(self.valid, -1, ticks), axis=1) + 1
        run_end = np.minimum.accumulate(np.where(self.valid, len(ticks), ticks)[:, ::-1], axis=1)[:, ::-1] - 1
        before = np.where(self.valid, np.maximum(ticks - _VELOCITY_TICKS, run_start), ticks)
        after = np.where(self.valid, np.minimum(ticks + _VELOCITY_TICKS, run_end), ticks)
        rows = np.arange(len(self))[:, None]
        moved_m = self.center_m[rows, after, :2] - self.center_m[rows, before, :2]
        return moved_m / (np.maximum(after - before, 1) * STEP_S)[..., None]

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each track and tick at which it is known."""
        row, tick = np.nonzero(self.valid)
        return pd.DataFrame(
            {
                "time_s": self.time_s[tick],
                "track_id": self.ids[row],
                "category": self.categories[row],
                **dict(zip(("x_m", "y_m", "z_m"), self.center_m[row, tick].T, strict=True)),
                "heading_rad": self.heading_rad[row, tick],
                **dict(zip(("length_m", "width_m", "height_m"), self.size_m[row].T, strict=True)),
            }
        )
