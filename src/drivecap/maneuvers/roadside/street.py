"""What a fixed camera's rules look at: each road user's way, and whether it moves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from drivecap.maneuvers.events import Event
from drivecap.maneuvers.motion import Motion
from drivecap.maneuvers.roadside.footprints import Footprints
from drivecap.maneuvers.roadside.ground import Ground, ground_of, is_whole, sizes_of
from drivecap.maneuvers.series import fit_lines, fitted_steps, runs, with_gaps_filled
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene.perception import EDGES, Perception
from drivecap.scene.tracks import STEP_S, VEHICLES

MOVING, WAITING, PARKED, STANDING = STATES = ("moving", "waiting", "parked", "standing")
DIRECTIONS = ("right", "up-right", "up", "up-left", "left", "down-left", "down", "down-right")

_REACH_TICKS = 7
# A box moves this many of its own sizes a second, at a walking pace of a car.
_MOVING_SIZES_PER_S = 0.1
# The detector's boxes wander by less than this many sizes.
_LEAST_TRAVEL_SIZES = 0.3
_SHORTEST_STAND_TICKS = 10
# No traffic light stays red for this long.
_PARKED_AFTER_S = 180.0
# One that is never seen to move is parked sooner, if so many vehicles drive past it meanwhile.
_PASSED_AFTER_S = 25.0
_PASSERS = 4
_PASSING_M = 6.0
_STATION_M = 1.0
_SMALLEST_SIZE = 0.025
# Between detections that are further apart, the box of one who moves is a guess.
_LONGEST_UNSEEN_TICKS = 10


@dataclass(frozen=True)
class PictureTrack:
    """One track in a fixed camera's picture. Each array has a value for each of its ticks."""

    track_id: str
    category: str
    time_s: np.ndarray
    edges: np.ndarray  # (N, 4) smoothed
    ground: Ground
    is_detected: np.ndarray

    @property
    def foot(self) -> np.ndarray:
        """The middle of the box's lower edge, as x plus i times y in shares of the picture."""
        return (self.edges[:, 0] + self.edges[:, 2]) / 2 + 1j * self.edges[:, 3]

    @cached_property
    def place_m(self) -> np.ndarray:
        """Where it stands on the `Ground`."""
        return self.ground.place_m(self.edges)

    @cached_property
    def velocity(self) -> np.ndarray:
        """How many of its sizes a second it moves right, plus i times up, in the picture."""
        left, top, right, bottom = self._edge_speeds
        return (left + right) / 2 - 1j * (top + bottom) / 2

    @cached_property
    def moves(self) -> np.ndarray:
        """Whether it moves. When something passes before one that stands, only one edge shifts."""
        left, top, right, bottom = self._edge_speeds
        is_cut_low, is_cut_high = (self.edges[:, :2] < 0.008).T, (self.edges[:, 2:] > 0.992).T
        # An edge that lies at the picture's edge cannot move, so the other speaks for both.
        shifts = [
            np.where(is_cut_low[axis] | is_cut_high[axis], np.abs(low + high), _agreed(low, high))
            for axis, (low, high) in enumerate(((left, right), (top, bottom)))
        ]
        speed = np.hypot(np.hypot(*shifts), _agreed(right - left, bottom - top))
        moves = speed > _MOVING_SIZES_PER_S
        for start, stop in runs(~moves):
            moves[start:stop] = stop - start < min(_SHORTEST_STAND_TICKS, len(moves))
        for start, stop in runs(moves):
            is_all = stop - start == len(moves)
            moves[start:stop] = is_all or speed[start:stop].sum() * STEP_S > _LEAST_TRAVEL_SIZES
        return moves

    @cached_property
    def stations(self) -> np.ndarray:
        """The indices of places a meter or more apart, where it moves and its box can be trusted."""
        is_clear = is_whole(self.edges) & (sizes_of(self.edges, self.ground.aspect) > _SMALLEST_SIZE)
        kept: list[int] = []
        for index in np.flatnonzero(self.moves & is_clear & np.isfinite(self.place_m)).tolist():
            if not kept or abs(self.place_m[index] - self.place_m[kept[-1]]) >= _STATION_M:
                kept.append(index)
        return np.array(kept, dtype=int)

    @cached_property
    def courses(self) -> np.ndarray:
        """Its direction on the ground at each of its `stations`, as complex numbers of length 1."""
        return np.exp(1j * np.angle(fitted_steps(self.place_m[self.stations], 2)))

    def directions(self) -> np.ndarray:
        """Return one of DIRECTIONS for each tick: the way that it goes, or last went, or will go."""
        eighths = pd.Series(np.rint(np.angle(self.velocity) / (np.pi / 4)) % 8).where(self.moves)
        return np.array([*DIRECTIONS, ""], object)[eighths.ffill().bfill().fillna(-1).to_numpy(int)]

    def event(self, kind: str, at: int, start: int, end: int, side: str = "", marking: str = "") -> Event:
        """Return an event of this road user, given indices into its ticks."""
        time_s, start_s, end_s = self.time_s[[at, start, end]].tolist()
        return Event(kind, time_s, self.track_id, side, start_s, end_s, marking)

    @cached_property
    def _edge_speeds(self) -> np.ndarray:
        aspect = self.ground.aspect
        slopes = fit_lines(
            (self.edges * (1, aspect, 1, aspect)).T, np.ones(len(self.edges), bool), _REACH_TICKS
        )[1]
        return slopes / STEP_S / sizes_of(self.edges, aspect)


class Street:
    """All that a fixed camera has seen."""

    def __init__(self, perception: Perception, settings: DetectionSettings) -> None:
        self.settings = settings
        perception = perception.without_bars()
        self.places = perception.places
        self.calibration = perception.calibration
        ground = ground_of(perception.boxes, perception.aspect)
        self.users = list(_road_users(perception, ground))
        self._footprints = Footprints(self.calibration or ground.as_calibration(), perception.aspect)
        self._motions: dict[str, Motion] = {}
        self.vehicles = [user for user in self.users if user.category in VEHICLES]
        self._spans_s = np.reshape([user.time_s[[0, -1]] for user in self.vehicles], (-1, 2))

    def vehicles_during(self, start_s: float, end_s: float) -> list[PictureTrack]:
        """Return the vehicles that are in the picture at some time in a stretch."""
        rows = np.flatnonzero((self._spans_s[:, 0] <= end_s) & (start_s <= self._spans_s[:, 1]))
        return [self.vehicles[row] for row in rows]

    def motion(self, user: PictureTrack) -> Motion:
        """Return a road user's motion at its ticks. Without a `calibration` the meters are rough."""
        if user.track_id not in self._motions:
            is_seen = with_gaps_filled(user.is_detected | ~user.moves, _LONGEST_UNSEEN_TICKS)
            self._motions[user.track_id] = self._footprints.motion(
                user.track_id, user.category, user.time_s, user.edges, user.moves, is_seen
            )
        return self._motions[user.track_id]

    def measures(self, user: PictureTrack) -> pd.DataFrame:
        """Return `x_m`, `y_m` and `speed_mps` at each tick, by the ground points. They are NaN if unknown."""
        if not self.calibration:
            return pd.DataFrame(np.nan, range(len(user.time_s)), ["x_m", "y_m", "speed_mps"])
        motion = self.motion(user)
        place_m = self.calibration.as_stated(motion.position_m)
        columns = {"x_m": place_m.real, "y_m": place_m.imag, "speed_mps": motion.speed_mps}
        return pd.DataFrame({name: np.where(motion.valid, each, np.nan) for name, each in columns.items()})

    def states(self, user: PictureTrack) -> np.ndarray:
        """Return one of STATES for each tick. `standing` is for one that may be waiting or parked."""
        states = np.full(len(user.time_s), MOVING, dtype=object)
        for start, stop in runs(~user.moves):
            lasts_s = (stop - start) * STEP_S
            if user.category not in VEHICLES:
                states[start:stop] = STANDING
            elif user.moves.any():
                states[start:stop] = PARKED if lasts_s >= _PARKED_AFTER_S else WAITING
            else:
                is_left_there = lasts_s >= _PARKED_AFTER_S or (
                    lasts_s >= _PASSED_AFTER_S and self._is_passed(user)
                )
                states[start:stop] = PARKED if is_left_there else STANDING
        return states

    def _is_passed(self, user: PictureTrack) -> bool:
        """Tell whether traffic goes by a vehicle in both halves of its time, which no red light allows."""
        passed_s = [
            other.time_s[near.argmax()]
            for other in self.vehicles_during(*user.time_s[[0, -1]])
            if (near := other.moves & (np.abs(other.place_m - user.place_m[0]) < _PASSING_M)).any()
        ]
        return len(passed_s) >= _PASSERS and min(passed_s) < user.time_s.mean() < max(passed_s)


def _road_users(perception: Perception, ground: Ground) -> Iterator[PictureTrack]:
    for track_id, track in perception.boxes.groupby("track_id", sort=False):
        edges = median_filter(track[EDGES].to_numpy(), (5, 1), mode="nearest")
        is_detected = track["score"].notna().to_numpy() if "score" in track else np.ones(len(track), bool)
        time_s = track["time_s"].to_numpy()
        yield PictureTrack(str(track_id), track["category"].iat[0], time_s, edges, ground, is_detected)


def _agreed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the lesser size of two values where they have the same sign, and else 0."""
    return np.minimum(np.abs(one), np.abs(other)) * (one * other > 0)
