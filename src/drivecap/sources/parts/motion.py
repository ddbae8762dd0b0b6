"""Samples of poses or tracks: their checks, and the headings and the path that sparse ones leave out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.scene import STEP_S, Poses
from drivecap.scene.geometry import euler_angles, wrap_angle

FASTEST_MPS = 120.0
# Above this speed, a car's direction of travel is its heading, even by a poor receiver.
DRIVING_MPS = 3.0
_SAME_PLACE_M = 0.25
# Milliseconds that are read as seconds give rows at least this far apart, and a thousandth of the speed.
_SHORTEST_STEP_MS = 5.0
_MIN_BRIDGED_GAP_S = 1.05
# A heading is read from this much time either side, if the movement in it rises above position noise.
_HEADING_WINDOW_S = 0.4
_MIN_TRAVEL_M = 0.8


@dataclass(frozen=True)
class Samples:
    """N samples that are sorted by track, then by strictly rising time."""

    track: np.ndarray  # (N,)
    time_s: np.ndarray  # (N,)
    position_m: np.ndarray  # (N, 3)
    angles_rad: np.ndarray  # (N, 3) heading (NaN where unknown), pitch and roll
    table_period_s: float | None = None  # the period of the whole table, if these are a part of it

    @classmethod
    def of_one(
        cls, time_s: np.ndarray, position_m: np.ndarray, angles_rad: np.ndarray | None = None
    ) -> "Samples":
        """Return the samples of one track. Without angles, it is level and its headings are unknown."""
        if angles_rad is None:
            angles_rad = np.broadcast_to((np.nan, 0.0, 0.0), position_m.shape)
        return cls(np.zeros(len(time_s), int), time_s, position_m, angles_rad)

    @classmethod
    def of_poses(cls, poses: Poses) -> "Samples":
        """Return the samples of the recording car."""
        return cls.of_one(poses.time_s, poses.translation_m, euler_angles(poses.quaternion))

    def at(self, rows: np.ndarray | slice) -> "Samples":
        """Return some of the samples, with a period of their own."""
        return Samples(self.track[rows], self.time_s[rows], self.position_m[rows], self.angles_rad[rows])

    def __len__(self) -> int:
        return len(self.track)

    @cached_property
    def period_s(self) -> float:
        """The median time between two samples of a track."""
        if self.table_period_s is not None:
            return self.table_period_s
        steps_s = np.diff(self.time_s)[np.diff(self.track) == 0]
        return float(np.median(steps_s)) if len(steps_s) else STEP_S

    @property
    def max_gap_s(self) -> float:
        """The longest gap to bridge, which covers one dropped sample at any rate."""
        return max(_MIN_BRIDGED_GAP_S, 2.2 * self.period_s)

    def faces_away_from_travel(self) -> bool:
        """Return whether the stated headings mostly disagree with fast travel.

        That is a sign of compass bearings, or of degrees given as radians.
        """
        off_rad = np.abs(wrap_angle(self.course_rad(least_mps=5) - self.angles_rad[:, 0]))
        off_rad = off_rad[~np.isnan(off_rad)]
        return len(off_rad) >= 5 and bool(np.median(off_rad) > np.radians(30))

    def course_rad(self, least_m: float = 0.0, least_mps: float = 0.0) -> np.ndarray:
        """Return the (N,) direction of travel, which is NaN unless it goes further or faster than this."""
        travel_m, elapsed_s = self.travel
        moves = np.hypot(*travel_m.T) > least_m + least_mps * elapsed_s
        return np.where(moves, np.arctan2(travel_m[:, 1], travel_m[:, 0]), np.nan)

    def with_headings(self, fallback_rad: np.ndarray) -> "Samples":
        """Fill in unknown headings from the direction of travel, and keep them through a stop.

        A track that never moves gets `fallback_rad`.
        """
        unknown = np.isnan(self.angles_rad[:, 0])
        if not unknown.any():
            return self
        heading_rad = pd.Series(np.where(unknown, self.course_rad(_MIN_TRAVEL_M), self.angles_rad[:, 0]))
        heading_rad = heading_rad.groupby(self.track).ffill().groupby(self.track).bfill()
        heading_rad = np.where(heading_rad.isna(), fallback_rad, heading_rad)
        return replace(self, angles_rad=np.column_stack([heading_rad, self.angles_rad[:, 1:]]))

    def in_parts(self, count: int) -> Iterator["Samples"]:
        """Yield runs of whole tracks, each of which has about `count` samples once it is filled in."""
        rows = max(1, int(count * min(1, STEP_S / self.period_s)))
        starts = np.unique(np.searchsorted(self.track, self.track[::rows]))
        for part in map(slice, starts, [*starts[1:], len(self)]):
            yield replace(self.at(part), table_period_s=self.period_s)

    def filled_in(self) -> "Samples":
        """Add samples along cubic curves if the rate is low.

        Straight lines would cut bends and make the speed jump.
        """
        if self.period_s < 1.5 * STEP_S:
            return self
        joined = self._joined()
        step_s = np.where(joined, np.diff(self.time_s, append=0), 1)
        parts = np.where(joined, np.ceil(step_s / STEP_S - 0.01), 1).clip(1).astype(int)
        start = np.repeat(np.arange(len(self)), parts)
        end = start + joined[start]
        share = ((np.arange(len(start)) - (np.cumsum(parts) - parts)[start]) / parts[start])[:, None]

        velocity_mps = self._velocity_mps(joined, step_s)
        span_s = step_s[start, None]
        chord_m = self.position_m[end] - self.position_m[start]
        leaving_m = velocity_mps[start] * span_s - chord_m
        arriving_m = velocity_mps[end] * span_s - chord_m
        bulge_m = share * (1 - share) * ((1 - share) * leaving_m - share * arriving_m)
        return Samples(
            self.track[start],
            self.time_s[start] + (share * span_s)[:, 0],
            self.position_m[start] + share * chord_m + bulge_m,
            self.angles_rad[start] + share * wrap_angle(self.angles_rad[end] - self.angles_rad[start]),
        )

    def _joined(self) -> np.ndarray:
        """Return (N,) whether the next sample continues this one's track without a gap."""
        return (np.diff(self.track, append=-1) == 0) & (np.diff(self.time_s, append=0) <= self.max_gap_s)

    def _velocity_mps(self, joined: np.ndarray, step_s: np.ndarray) -> np.ndarray:
        after = np.diff(self.position_m, axis=0, append=0) / step_s[:, None] * joined[:, None]
        before = np.roll(after, 1, axis=0)
        follows = np.roll(joined, 1)
        weight = (step_s / (step_s + np.roll(step_s, 1)))[:, None]
        inner = weight * before + (1 - weight) * after
        # Without this cap a car that stops would overshoot and roll back.
        cap = 2 * np.minimum(np.linalg.norm(before, axis=1), np.linalg.norm(after, axis=1))
        inner *= np.minimum(1, cap / np.maximum(np.linalg.norm(inner, axis=1), 1e-9))[:, None]
        return np.where((joined & follows)[:, None], inner, before + after)

    @cached_property
    def travel(self) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 2) ground covered around each sample, and the (N,) time that it took."""
        rows = np.arange(len(self))
        run = np.cumsum(~np.roll(self._joined(), 1))
        reach = max(1, round(_HEADING_WINDOW_S / max(self.period_s, 1e-3)))
        before = np.maximum(rows - reach, np.searchsorted(run, run))
        after = np.minimum(rows + reach, np.searchsorted(run, run, side="right") - 1)
        travel_m = self.position_m[after, :2] - self.position_m[before, :2]
        return travel_m, self.time_s[after] - self.time_s[before]


def ordered_rows(
    track: np.ndarray,
    time_s: np.ndarray,
    position_m: np.ndarray,
    line: np.ndarray,
    refuse_line: Callable[[int, str, str], None],
) -> np.ndarray:
    """Return the rows that have a position, by track and then time, with each track and time once.

    `refuse_line` is called with a line, a column and the problem if one road user is in two places at once.
    """
    order = np.lexsort((position_m[:, 1], position_m[:, 0], time_s, track))
    order = order[np.isfinite(position_m[order]).all(axis=1)]
    repeats = np.zeros(len(order), bool)
    repeats[1:] = (np.diff(track[order]) == 0) & (np.diff(time_s[order]) == 0)
    moved_m = np.linalg.norm(np.diff(position_m[order, :2], axis=0, prepend=0), axis=1)
    if len(elsewhere := order[repeats & (moved_m > _SAME_PLACE_M)]):
        refuse_line(
            int(line[elsewhere].min()),
            "time_s",
            "and another row puts the same road user elsewhere at that time; if a spreadsheet rounded the "
            "times, export them again as seconds from the start of the log",
        )
    return order[~repeats]


def check_motion(name: str, samples: Samples, is_table: bool = True) -> None:
    """Refuse samples whose speeds or headings show that a unit or a convention was mistaken.

    For a user's table, the message also says how to mend the headers.
    """
    travel_m, elapsed_s = samples.travel
    distance_m = np.hypot(*travel_m.T)
    moves = distance_m > 1
    if moves.sum() >= 5:
        usual_mps = np.median(distance_m[moves] / elapsed_s[moves])
        if usual_mps > FASTEST_MPS:
            remedy = ", or state the units in the headers, as in x_mm or time_min" if is_table else ""
            raise InputError(
                f"the positions in {name} move at {usual_mps:,.0f} m/s, which no road user does; give "
                f"meters and seconds{remedy}"
            )
        if is_table and samples.period_s >= _SHORTEST_STEP_MS and usual_mps < FASTEST_MPS / 1000:
            raise InputError(
                f"the times in {name} are {samples.period_s:,.0f} s apart, and nothing moves at over "
                "a crawl; check their unit, and state it in the header, as in time_ms"
            )
    if samples.faces_away_from_travel():
        remedy = ", as heading_rad or heading_deg, or leave the column out" if is_table else ""
        raise InputError(
            f"the headings in {name} do not follow the direction of travel, as when only they or only the "
            f"positions are north-east-down (NED); count them counterclockwise from the x axis{remedy}"
        )
