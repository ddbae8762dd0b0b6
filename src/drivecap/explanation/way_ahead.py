"""Who and what is on the ego's way ahead, now or in a moment, and who crosses it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.motion import on_ground
from drivecap.maneuvers.path import OFF_MAP, Path
from drivecap.scene import STEP_S, Tracks
from drivecap.scene.tracks import PEDESTRIANS, ROAD_USERS

CLEAR_FOR_M = 30.0
_SOON_S = 2.0
_HALF_WIDTH_M = 1.25
# Someone who moves right in front of the car matters even where its lane turns off before them.
_STRAIGHT_AHEAD_M = 15.0
_WALKING_MPS, _DRIVING_MPS = 0.5, 1.0
_ACROSS_RAD = np.radians(30)
_DRIVEN_STEP_M = 1.0


class Obstacle(NamedTuple):
    """A tracked thing whose footprint is on the way ahead, or enters it within two seconds."""

    track_id: str
    category: str
    gap_m: float
    is_crossing: bool


def obstacles(drive: Drive, tick: int) -> list[Obstacle]:
    """Return the obstacles in the ego's lane, on the way that it really took, and straight in front of it."""
    leg, everyone = drive.leg_at(tick), drive.scene.tracks
    if leg is None or not everyone:
        return []
    around = round(_SOON_S / STEP_S)
    ticks = np.arange(max(tick - around, 0), min(tick + around + 1, len(drive.time_s)))
    here_m, facing = drive.ego.position_m[tick], drive.ego.direction[tick]
    is_near = np.abs(on_ground(everyone.center_m[:, ticks]) - here_m) < 2 * CLEAR_FOR_M
    tracks = everyone.select((is_near & everyone.valid[:, ticks]).any(axis=1)).at_ticks(ticks)
    if not tracks:
        return []
    ego_m, now = drive.ego.position_m[ticks], tick - ticks[0]
    straight = _path(here_m + facing * np.array([0, _STRAIGHT_AHEAD_M]))
    ways = [(leg.path, CLEAR_FOR_M, False), (straight, _STRAIGHT_AHEAD_M, True)]
    if driven := _driven(drive, tick):
        ways.append((driven, min(CLEAR_FOR_M, driven.station_m[-1] + _STRAIGHT_AHEAD_M), False))
    return [each for way in ways for each in _on(*way, tracks, ego_m, now, drive.ego.length_m / 2)]


def _path(points_m: np.ndarray) -> Path:
    return Path(points_m, np.full(len(points_m), 2 * _HALF_WIDTH_M), np.full(len(points_m), OFF_MAP))


def _driven(drive: Drive, tick: int) -> Path | None:
    ego = drive.ego
    ticks = np.arange(tick, ego.around(tick, 1.5 * CLEAR_FOR_M)[1] + 1)
    ticks = ticks[ego.valid[ticks]]
    _, firsts = np.unique((ego.travel_m[ticks] - ego.travel_m[tick]) // _DRIVEN_STEP_M, return_index=True)
    return _path(ego.position_m[ticks[firsts]]) if len(firsts) > 2 else None


def _on(
    way: Path, length_m: float, only_moving: bool, tracks: Tracks, ego_m: np.ndarray, now: int, front_m: float
) -> Iterator[Obstacle]:
    way, shape = way.prolonged(2 * CLEAR_FOR_M), tracks.valid.shape
    place, ego_station_m = way.locate(on_ground(tracks.center_m).ravel()), way.locate(ego_m).station_m
    station_m, direction = place.station_m.reshape(shape), place.direction.reshape(shape)
    facing = np.exp(1j * tracks.heading_rad) / direction
    long_m, wide_m = tracks.size_m[:, :1] / 2, tracks.size_m[:, 1:2] / 2
    half_along_m = long_m * np.abs(facing.real) + wide_m * np.abs(facing.imag)
    half_across_m = long_m * np.abs(facing.imag) + wide_m * np.abs(facing.real)
    gap_m = station_m - half_along_m - ego_station_m[now] - front_m
    is_on_it = tracks.valid & (np.abs(place.offset_m.reshape(shape)) - half_across_m < _HALF_WIDTH_M)
    is_on_it &= station_m > ego_station_m + front_m

    # A parked vehicle's box can slide sideways, so only motion along its heading counts.
    on_foot = np.isin(tracks.categories, list(PEDESTRIANS))[:, None]
    velocity_mps = on_ground(tracks.velocity_mps) / direction
    velocity_mps = np.where(on_foot, velocity_mps, (velocity_mps / facing).real * facing)
    moves = np.abs(velocity_mps) > np.where(on_foot, _WALKING_MPS, _DRIVING_MPS)
    moves &= np.isin(tracks.categories, list(ROAD_USERS))[:, None]
    angle_rad = np.abs(np.angle(velocity_mps))
    # One that turns off the way, or into it, drives along it before or after.
    goes_along = (is_on_it & moves & ~on_foot & (angle_rad < _ACROSS_RAD)).any(axis=1)
    is_met = is_on_it & (gap_m < length_m) & (moves | (not only_moving)) & (np.arange(shape[1]) >= now)
    crosses = (is_met & moves & (np.abs(angle_rad - np.pi / 2) < np.pi / 2 - _ACROSS_RAD)).any(axis=1)
    for row in np.flatnonzero(is_met.any(axis=1)):
        nearest_m = float(gap_m[row, is_met[row]].min())
        yield Obstacle(
            tracks.ids[row], tracks.categories[row], nearest_m, crosses[row] and not goes_along[row]
        )
