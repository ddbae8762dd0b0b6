"""The states of the road users around a car, a minute at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.lane_changes import settle_route
from drivecap.maneuvers.motion import Motion, smooth
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.route import find_route
from drivecap.maneuvers.series import fit_lines
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.maneuvers.states.on_the_map import map_columns
from drivecap.maneuvers.turning import find_turns
from drivecap.scene import EGO, STEP_S, Scene, Tracks
from drivecap.scene.tracks import CYCLISTS, VEHICLES

WHEELED = VEHICLES | CYCLISTS | {"BICYCLE", "WHEELED_DEVICE"}

_SETTINGS = DetectionSettings()
_WINDOW_S = 60.0
_CONTEXT_S = 15.0
# Trackers distort speed this near the ends of a track.
_END_TICKS = 15
# A speed that both rises and falls this fast within 1.5 s either way is a tracker's noise.
_SWING_MPS2 = 1.2
_SWING_TICKS = 31
_PARKED_AFTER_S = 180.0
# One that never moves is parked if it stands this far from the middle of any lane.
_AT_THE_CURB_M = 1.0
_LANE_CHANGE_SWAY_M = 1.5
_RIDERS = {"BICYCLE": "BICYCLIST", "MOTORCYCLE": "MOTORCYCLIST"}
_ON_THE_BIKE_M = 1.0
_HALF_PROMINENT_M = 15.0


def driving_states(scene: Scene) -> Iterator[pd.DataFrame]:
    """Yield rows for the ego and all others of a scene that has an ego."""
    stays = _stays(scene.tracks)
    for start_s in np.arange(0, scene.duration_s + STEP_S, _WINDOW_S):
        window = scene.window(start_s - _CONTEXT_S, start_s + _WINDOW_S + _CONTEXT_S)
        assert window.ego is not None
        is_mapped = bool(window.lanes) and "lanes" not in scene.estimated
        road = Road(window.lanes, _SETTINGS.matching.link_gap_m) if window.lanes and is_mapped else None
        time_s = window.ego.time_s.round(1)
        wanted = (time_s % TICK_S == 0) & (time_s >= start_s) & (time_s < start_s + _WINDOW_S)
        tracks = window.ego.together_with(window.tracks) if window.tracks else window.ego
        if (tracks.valid & wanted).any():
            rows = _without_ridden_bikes(_rows(tracks, wanted, road, scene, stays))
            yield _with_prominence(rows)


def _stays(tracks: Tracks | None) -> pd.DataFrame:
    """Return for each whole track how long it is seen, and how far it gets."""
    names = ["time_s", "x_m", "y_m"]
    parts = (
        [piece.to_frame().groupby("track_id")[names].agg(["min", "max"]) for piece in tracks.pieces()]
        if tracks
        else []
    )
    if not parts:
        return pd.DataFrame(columns=["seen_s", "travel_m"], dtype=float)
    bounds = pd.concat(parts).groupby(level=0)
    spans = bounds.max().xs("max", axis=1, level=1) - bounds.min().xs("min", axis=1, level=1)
    return pd.DataFrame({"seen_s": spans["time_s"], "travel_m": np.hypot(spans["x_m"], spans["y_m"])})


def _rows(
    tracks: Tracks, wanted: np.ndarray, road: Road | None, scene: Scene, stays: pd.DataFrame
) -> pd.DataFrame:
    motions = smooth(tracks, _SETTINGS.tracking.smoothing_s)
    row, tick = np.nonzero(tracks.valid & wanted)
    position_m, direction, speed_mps = (
        np.array([getattr(motion, name) for motion in motions])
        for name in ("position_m", "direction", "speed_mps")
    )
    padded = np.pad(tracks.valid, ((0, 0), (_END_TICKS, _END_TICKS)))
    is_inner = (padded[:, : -2 * _END_TICKS] & padded[:, 2 * _END_TICKS :])[row, tick]
    heading_rad = np.unwrap(np.angle(direction), axis=1)
    _, (acceleration, yaw_rate) = fit_lines(np.array([speed_mps, heading_rad]), tracks.valid, 5)
    rises, falls = (
        maximum_filter1d(tracks.valid & (sign * acceleration / STEP_S > _SWING_MPS2), _SWING_TICKS, axis=1)
        for sign in (1, -1)
    )
    is_sound = is_inner & (~(rises & falls)[row, tick] | (tracks.ids[row] == EGO))
    rows = pd.DataFrame(
        {
            "track_id": tracks.ids[row],
            "tick": np.rint(tracks.time_s[tick] / TICK_S),
            "category": tracks.categories[row],
            "x_m": position_m[row, tick].real,
            "y_m": position_m[row, tick].imag,
            "length_m": tracks.size_m[row, 0],
            "width_m": tracks.size_m[row, 1],
            "heading_rad": np.angle(direction[row, tick]),
            "course_rad": np.angle(direction[row, tick]),
            "speed_mps": speed_mps[row, tick],
            "acceleration_mps2": np.where(is_sound, acceleration[row, tick] / STEP_S, np.nan),
            "lateral_acceleration_mps2": np.where(
                is_sound, np.abs(yaw_rate * speed_mps)[row, tick] / STEP_S, np.nan
            ),
            "is_scaled": True,
            "is_oriented": True,
        }
    )
    is_ego = rows["track_id"] == EGO
    stay = stays.reindex(rows["track_id"]).set_index(rows.index)
    # A standing box jitters, but gets nowhere.
    never_moves = (stay["travel_m"] < _SETTINGS.tracking.min_travel_m) & (stay["seen_s"] >= 2)
    rows.loc[never_moves, ["speed_mps", "acceleration_mps2", "lateral_acceleration_mps2"]] = 0.0
    rows["moving"] = (rows["speed_mps"] > _SETTINGS.speeds.stopped_mps).astype("boolean")
    is_wheeled = rows["category"].isin(list(WHEELED))
    may_be_parked = (
        is_wheeled & ~is_ego & ~rows["moving"] & ~(stay["travel_m"] >= _SETTINGS.tracking.min_travel_m)
    )
    is_left_there = stay["seen_s"] >= _PARKED_AFTER_S
    sway_m = pd.Series(0.0, range(len(motions)))
    if road:
        mapped = map_columns(road, position_m[row, tick], direction[row, tick])
        is_known = mapped["road_m"].notna()
        rows = rows.assign(
            **mapped.filter(regex="(?<!offset)_m$|course"),
            with_traffic=(rows["moving"] & mapped["along"]).where(is_known),
            against_traffic=(rows["moving"] & mapped["against"] & is_wheeled).where(is_known),
        )
        is_left_there |= is_known & ~(mapped["offset_m"].abs() < _AT_THE_CURB_M)
        sway_m = (
            mapped["offset_m"].groupby(row).agg(lambda each: each.max() - each.min()).reindex(sway_m.index)
        )
    rows["parked"] = may_be_parked.astype("boolean").mask(may_be_parked & ~(is_left_there & never_moves))
    turning, changing_lane = _maneuvers(motions, road, sway_m.to_numpy())
    rows["turning"] = turning[row, tick]
    # The ego's own come from the events, which people can review.
    is_judged = is_ego | ~(is_wheeled & rows["moving"]) | (rows["road_m"].notna() if road else False)
    rows["changing_lane"] = pd.Series(changing_lane[row, tick]).where(is_judged)
    return _less_what_footage_cannot_tell(rows, scene)


def _maneuvers(motions: list[Motion], road: Road | None, sway_m: np.ndarray) -> np.ndarray:
    """Return (2, tracks, ticks) the side to which each but the ego turns, and to which it changes lane."""
    sides = np.zeros((2, len(motions), len(motions[0].valid)), np.int8)
    turns = _SETTINGS.turns
    for row, motion in enumerate(motions):
        if (
            motion.ids[0] == EGO
            or motion.category not in WHEELED
            or motion.travel_m[-1] < 2 * _SETTINGS.tracking.min_travel_m
        ):
            continue
        for turn in find_turns(motion, turns.min_angle_deg, turns.max_radius_m):
            sides[0, row, round(turn.start) : round(turn.end) + 1] = turn.leftward
        # Matching a route is costly, and one who keeps near the middle of a lane changes none.
        if road and sway_m[row] > _LANE_CHANGE_SWAY_M:
            for change in settle_route(road, motion, find_route(road, motion, _SETTINGS), _SETTINGS)[1]:
                sides[1, row, change.start : change.end + 1] = change.leftward
    return sides


def _less_what_footage_cannot_tell(rows: pd.DataFrame, scene: Scene) -> pd.DataFrame:
    is_ego = rows["track_id"] == EGO
    if "tracks" in scene.estimated:
        rough = ["acceleration_mps2", "lateral_acceleration_mps2", "turning", "changing_lane", "parked"]
        rough += ["moving", "speed_mps"] if "ego" in scene.estimated else []
        rows[rough] = rows[rough].where(is_ego, axis=0)
        rows["is_oriented"] = is_ego
    if "ego" in scene.estimated:
        rows[["speed_mps", "acceleration_mps2", "lateral_acceleration_mps2"]] = np.nan
    return rows


def _without_ridden_bikes(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out a bike whose rider has a track too, or the two would count twice."""
    bikes = rows[rows["category"].isin(list(_RIDERS))]
    if bikes.empty:
        return rows
    pairs = (
        bikes.assign(category=bikes["category"].map(_RIDERS))
        .reset_index()
        .merge(rows, on=["tick", "category"])
    )
    is_ridden = np.hypot(pairs["x_m_x"] - pairs["x_m_y"], pairs["y_m_x"] - pairs["y_m_y"]) < _ON_THE_BIKE_M
    return rows.drop(index=pairs.loc[is_ridden, "index"].unique())


def _with_prominence(rows: pd.DataFrame) -> pd.DataFrame:
    ego = rows[rows["track_id"] == EGO].set_index("tick").reindex(rows["tick"]).set_index(rows.index)
    distance_m = np.hypot(rows["x_m"] - ego["x_m"], rows["y_m"] - ego["y_m"])
    return rows.assign(prominence=(_HALF_PROMINENT_M / (_HALF_PROMINENT_M + distance_m)).fillna(0))
