"""The rules' reasons at every second of some logs, checked against the tracks by other means.

The rules measure along the lane, on smoothed tracks. The check intersects raw footprints with the way that
the car really drove.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import shapely

from benchmarks.mapless import is_set_aside
from drivecap.cli.benchmark import show
from drivecap.errors import InputError
from drivecap.explanation.causes import justification
from drivecap.explanation.logged import LoggedDrives
from drivecap.maneuvers import DetectionSettings
from drivecap.scene import STEP_S, Scene, Tracks
from drivecap.scene.geometry import box_corners, wrap_angle
from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, ROAD_USERS, VEHICLES
from drivecap.sources import find_sources

_HORIZON_S = 3.0
_CLEAR_M = 30.0
_CLEAR_TICKS = 20
_FARTHEST_M = 60.0
# Beyond the end of the log, the car's way is taken to go straight on for this far.
_BEYOND_M = 15.0
_STRAIGHT_M = 12.0
_HALF_CAR_M, _HALF_LANE_M = 1.0, 1.75


class Truth:
    """What the raw tracks show on the car's way at one tick."""

    def __init__(self, ego: Tracks, tracks: Tracks, tick: int) -> None:
        self._ego, self._tracks, self._tick = ego, tracks, tick
        self._speed_mps = _speed_mps(ego, 0, tick)

    def holds(self, reason: str) -> bool | None:
        """Tell whether a reason is true, or return None if it claims nothing about the traffic."""
        lead, gap_m = self._lead()
        speed_mps = np.nan if lead is None else _speed_mps(self._tracks, lead, self._tick)
        checks: dict[str, Callable[[], object]] = {
            "is clear|nobody": lambda: self._is_free(_CLEAR_M),
            "is stopped": lambda: speed_mps < 1,
            "is braking": lambda: lead is not None and self._loses_speed(lead),
            "is slower": lambda: speed_mps < self._speed_mps,
            "moving away": lambda: speed_mps > self._speed_mps and self._is_free(gap_m, lead),
            "following": lambda: gap_m < 3 + max(10, 2 * self._speed_mps),
            "safe distance": lambda: (
                1.8 * self._speed_mps < gap_m < np.inf and self._is_free(min(gap_m, _CLEAR_M), lead)
            ),
            "pedestrian.* crossing": lambda: self._crosses(PEDESTRIANS),
            "cyclist.* crossing": lambda: self._crosses(CYCLISTS),
            "vehicle.* (crossing|across)": lambda: self._crosses(VEHICLES),
            "cutting in|turning into": self._is_joined,
            "approaching a turn": self._turns_soon,
        }
        return next((bool(check()) for words, check in checks.items() if re.search(words, reason)), None)

    def _way(self, tick: int) -> shapely.LineString:
        ego = self._ego
        route_m = ego.center_m[0, tick:, :2][ego.valid[0, tick:]]
        onward = np.array([np.cos(ego.heading_rad[0, -1]), np.sin(ego.heading_rad[0, -1])])
        return shapely.LineString([*route_m, route_m[-1] + _BEYOND_M * onward]).simplify(0.1)

    def _on_the_way(self, tick: int, length_m: float, half_width_m: float) -> np.ndarray:
        """Return which tracks touch the strip that the car at that tick has before it."""
        return self._touching(self._way(tick), tick, length_m, half_width_m)

    def _moving_in_front(self, tick: int, length_m: float, half_width_m: float) -> np.ndarray:
        """Return which tracks move on the strip straight ahead, where the driver sees them in any case."""
        tracks, here_m = self._tracks, self._ego.center_m[0, self._tick, :2]
        heading_rad = self._ego.heading_rad[0, self._tick]
        way = shapely.LineString([here_m, here_m + 99 * np.array([np.cos(heading_rad), np.sin(heading_rad)])])
        found = self._touching(way, tick, length_m, half_width_m)
        found[found] = [_speed_mps(tracks, row, tick) > 1 for row in np.flatnonzero(found).tolist()]
        return found

    def _touching(
        self, way: shapely.LineString, tick: int, length_m: float, half_width_m: float
    ) -> np.ndarray:
        tracks, front_m = self._tracks, self._ego.size_m[0, 0] / 2
        along = shapely.line_interpolate_point(way, front_m + np.linspace(0, max(length_m, 0.1), 40))
        strip = shapely.LineString(along).buffer(half_width_m, cap_style="flat")
        corners_m = box_corners(tracks.center_m[:, tick], tracks.heading_rad[:, tick], tracks.size_m)
        return tracks.valid[:, tick] & shapely.intersects(strip, shapely.polygons(corners_m[:, :4, :2]))

    def _ticks(self, first: int, last: int) -> range:
        return range(max(self._tick + first, 0), min(self._tick + last + 1, len(self._ego.time_s)), 5)

    def _is_free(self, length_m: float, lead: int | None = None) -> bool:
        """Tell whether nothing is on the way now, and no road user enters it within two seconds."""
        others = np.arange(len(self._tracks)) != lead
        users = others & np.isin(self._tracks.categories, list(ROAD_USERS))
        if (self._on_the_way(self._tick, length_m, _HALF_CAR_M) & others).any():
            return False
        if (self._moving_in_front(self._tick, min(length_m, _STRAIGHT_M), _HALF_CAR_M) & users).any():
            return False
        ego_m = self._ego.center_m[0, :, :2]
        for tick in self._ticks(5, _CLEAR_TICKS):
            left_m = length_m - np.linalg.norm(ego_m[tick] - ego_m[self._tick])
            if left_m > 0 and (self._on_the_way(tick, left_m, _HALF_CAR_M) & users).any():
                return False
        return True

    def _lead(self) -> tuple[int | None, float]:
        tracks, tick = self._tracks, self._tick
        rows = np.flatnonzero(
            self._on_the_way(tick, _FARTHEST_M, _HALF_CAR_M) & np.isin(tracks.categories, list(VEHICLES))
        )
        if not len(rows):
            return None, np.inf
        apart_m = np.linalg.norm(tracks.center_m[rows, tick, :2] - self._ego.center_m[0, tick, :2], axis=1)
        gaps_m = apart_m - (tracks.size_m[rows, 0] + self._ego.size_m[0, 0]) / 2
        return int(rows[gaps_m.argmin()]), float(gaps_m.min())

    def _loses_speed(self, row: int) -> bool:
        before, after = (_speed_mps(self._tracks, row, self._tick + shift) for shift in (-7, 5))
        return before - after > 0.3

    def _crosses(self, categories: frozenset[str]) -> bool:
        tracks = self._tracks
        for tick in self._ticks(-20, 40):
            way = self._way(tick)
            is_met = self._on_the_way(tick, _FARTHEST_M, _HALF_LANE_M)
            is_met |= self._moving_in_front(tick, 1.5 * _STRAIGHT_M, _HALF_LANE_M)
            for row in np.flatnonzero(is_met & np.isin(tracks.categories, list(categories))).tolist():
                station_m = way.project(shapely.Point(tracks.center_m[row, tick, :2]))
                here, further = (np.array(way.interpolate(station_m + m).coords[0]) for m in (-1, 1))
                along = (further - here) / np.linalg.norm(further - here)
                if abs(_velocity_mps(tracks, row, tick) @ (along[1], -along[0])) > 0.4:
                    return True
        return False

    def _is_joined(self) -> bool:
        ticks = self._ticks(-50, 50)
        inside = np.array([self._on_the_way(tick, _FARTHEST_M, 0.3) for tick in ticks])
        outside = self._tracks.valid[:, ticks].T & ~inside
        return bool((outside[:-1] & inside[1:] & np.isin(self._tracks.categories, list(VEHICLES))).any())

    def _turns_soon(self) -> bool:
        heading_rad = self._ego.heading_rad[0, self._tick : self._tick + 150]
        return bool(np.abs(wrap_angle(heading_rad - heading_rad[0])).max() > np.radians(20))


def _velocity_mps(tracks: Tracks, row: int, tick: int) -> np.ndarray:
    known = np.flatnonzero(tracks.valid[row])
    first, last = known[np.abs(known - np.array([[tick - 4], [tick + 4]])).argmin(axis=1)]
    return (tracks.center_m[row, last, :2] - tracks.center_m[row, first, :2]) / max(last - first, 1) / STEP_S


def _speed_mps(tracks: Tracks, row: int, tick: int) -> float:
    return float(np.linalg.norm(_velocity_mps(tracks, row, tick)))


def checked_reasons(scene: Scene) -> Iterator[dict[str, object]]:
    """Yield each second's reason, and whether it holds."""
    truth = scene.in_memory
    if truth.ego is None or truth.tracks is None:
        return
    drives = LoggedDrives(scene, DetectionSettings(), _HORIZON_S)
    for time_s in range(int(scene.duration_s)):
        drive = drives.at(time_s)
        try:
            action = drive.action(drive.plan(time_s), time_s)
        except InputError:
            continue
        reason = justification(action, drive.surroundings(time_s))
        holds = Truth(truth.ego, truth.tracks, truth.ego.tick(time_s)).holds(reason)
        yield {"log_id": scene.log_id, "time_s": time_s, "reason": reason, "holds": holds}


def score_reasons(paths: Iterable[Path]) -> pd.DataFrame:
    """Return how many seconds get a reason that can be checked, and how many of those hold."""
    scenes = (source.read() for path in paths for source in find_sources(path))
    rows = pd.DataFrame(row for scene in scenes for row in checked_reasons(scene))
    if rows.empty:
        raise InputError("None of the logs has tracks.")
    # Views of one scenario share the start of its name, and so its part.
    parts = ["set aside" if is_set_aside(name.split("-")[0]) else "tuning" for name in rows["log_id"]]
    scores = rows.groupby(parts).agg(
        logs=("log_id", "nunique"),
        seconds=("time_s", "size"),
        checked=("holds", "count"),
        hold=("holds", "sum"),
    )
    return scores.reset_index(names="part")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
def main(paths: tuple[Path, ...]) -> None:
    """Check the reason that the rules give at every second of the logs in PATHS."""
    show(score_reasons(paths))
