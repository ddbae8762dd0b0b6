"""What all rules need to know about one scene, computed once."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from drivecap.maneuvers.encounters import Encounter, find_encounters
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.fragments import join_fragments
from drivecap.maneuvers.inference.trails import gather_trails
from drivecap.maneuvers.inferred_route import infer_route
from drivecap.maneuvers.lane_changes import LaneChange, settle_route
from drivecap.maneuvers.motion import Motion, on_ground, smooth
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.route import Leg, find_route
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import EGO, Scene, Tracks
from drivecap.scene.tracks import CYCLISTS, ROAD_USERS

_MOST_SAMPLES_AT_ONCE = 100_000


class Drive:
    """A rule's view of a scene, with the ego's motion and route and the road users that it meets."""

    def __init__(self, scene: Scene, ego: Tracks, settings: DetectionSettings) -> None:
        self.scene = scene
        self.settings = settings
        self.time_s = ego.time_s
        self.ego = smooth(ego, settings.tracking.smoothing_s)[0]
        self.road = Road(scene.lanes, settings.matching.link_gap_m) if scene.lanes else None
        self.legs = find_route(self.road, self.ego, settings)
        self.lane_changes: list[LaneChange] = []
        if self.road:
            self.legs, self.lane_changes = settle_route(self.road, self.ego, self.legs, settings)
        # True at each tick at which a lane change could have gone unseen.
        self.lanes_unsure = np.zeros(len(self.time_s), dtype=bool)
        self.turning_unmapped = np.zeros_like(self.lanes_unsure)
        if not all(leg.mapped for leg in self.legs):
            self._infer_lanes()
        self._shared: dict[object, list[Event]] = {}

    def _infer_lanes(self) -> None:
        # Tracks from a picture are too rough to show where lanes run.
        if self.scene.tracks is None or "tracks" in self.scene.estimated:
            for leg in self.legs:
                self.lanes_unsure[leg.start : leg.stop] = not leg.mapped
            return
        trails = gather_trails(self.ego, self.others, self.scene.tracks)
        route = infer_route(self.ego, self.legs, trails, self.settings)
        self.legs = route.legs
        self.lane_changes = sorted(self.lane_changes + route.lane_changes, key=lambda change: change.at)
        self.lanes_unsure = route.unsure
        self.turning_unmapped = route.turning

    @cached_property
    def road_users(self) -> tuple[Tracks, np.ndarray] | None:
        """The road users' tracks with their fragments joined, and the (K, T) id of each at each tick."""
        if not (tracks := self.scene.tracks):
            return None
        is_road_user = np.array([category in ROAD_USERS for category in tracks.categories])
        return join_fragments(tracks.select(is_road_user & tracks.valid.any(axis=1)), self.settings.tracking)

    @cached_property
    def others(self) -> list[Motion]:
        """The motion of the nearby vehicles and pedestrians that move, and of all nearby cyclists."""
        if self.road_users is None:
            return []
        tracks, ids = self.road_users
        tracking = self.settings.tracking
        position_m = on_ground(tracks.center_m)
        moves = np.abs(position_m - position_m[:, :1]).max(axis=1) >= tracking.min_travel_m
        moves |= np.array([kind in CYCLISTS for kind in tracks.categories], dtype=bool)
        is_near = tracks.valid & (np.abs(position_m - self.ego.position_m) <= self.settings.reach_m)
        rows = np.flatnonzero(moves & is_near.any(axis=1))
        parts = np.array_split(rows, len(rows) * len(self.time_s) // _MOST_SAMPLES_AT_ONCE + 1)
        return [one for part in parts for one in smooth(tracks.select(part), tracking.smoothing_s, ids[part])]

    @cached_property
    def encounters(self) -> list[Encounter]:
        """Every road user in range, measured against each leg of the route."""
        return [
            met for leg in self.legs for met in find_encounters(self.ego, self.others, leg, self.settings)
        ]

    def meetings(self, categories: frozenset[str]) -> Iterator[Encounter]:
        """Yield the encounters whose actor has one of the categories."""
        return (met for met in self.encounters if met.actor.category in categories)

    def shared(self, find: Callable[["Drive"], Iterable[Event]]) -> list[Event]:
        """Return the events of `find`, which runs only once however many rules ask for them."""
        if find not in self._shared:
            self._shared[find] = list(find(self))
        return self._shared[find]

    def row_of(self, other: Motion) -> int:
        """Return the index of a road user in `others`."""
        return self._rows[id(other)]

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {id(other): row for row, other in enumerate(self.others)}

    def leg_at(self, tick: int) -> Leg | None:
        """Return the leg that the ego is on at that tick, or None where its pose is missing."""
        return next((leg for leg in self.legs if leg.start <= tick < leg.stop), None)

    def motion_of(self, track_id: str, tick: int) -> Motion | None:
        """Return the motion of the road user that has this id at that tick, or None if there is none."""
        if track_id == EGO:
            return self.ego
        known = next((other for other in self.others if other.ids[tick] == track_id), None)
        tracks = self.scene.tracks
        if known or not tracks or track_id not in tracks.ids:
            return known
        return smooth(tracks.select(tracks.ids == track_id), self.settings.tracking.smoothing_s)[0]
