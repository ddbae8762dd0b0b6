"""A log's own next seconds as a plan, and what surrounds the car then."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from drivecap.explanation import actions
from drivecap.explanation.causes import FOR_CROSSING, FOR_EVENT, RoadUserAhead, Surroundings
from drivecap.explanation.plans import NoPlanError
from drivecap.explanation.way_ahead import obstacles
from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.context import ContextCutter
from drivecap.maneuvers.detector import examine_window
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.estimates import settings_for
from drivecap.maneuvers.lead import lead_id
from drivecap.maneuvers.path import OFF_MAP
from drivecap.maneuvers.windows import is_short
from drivecap.scene import SE3, STEP_S, Scene
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.plan import Plan
from drivecap.scene.tracks import VEHICLES

_SHORTEST_PLAN_S = 1.0
_RANGE_M = 70.0
_WINDOW_S = 60.0
# An event is a reason from when it begins, and at least for this long before and after its time.
_AROUND_EVENT_S = 1.5

# Keeps those of a log's events that nobody has rejected.
EventFilter = Callable[[pd.DataFrame], pd.DataFrame]


class LoggedDrives:
    """The `LoggedDrive` for any time of a log. A long log has one for each window of time."""

    def __init__(
        self,
        scene: Scene,
        detection: DetectionSettings,
        horizon_s: float,
        event_filter: EventFilter | None = None,
    ) -> None:
        self._scene = scene
        self._event_filter = event_filter
        self._detection = detection
        self._horizon_s = horizon_s
        self._context = (
            None if scene.ego is None or is_short(scene) else ContextCutter(scene, scene.ego, detection)
        )
        self._latest: tuple[float, LoggedDrive] | None = None

    def at(self, time_s: float) -> "LoggedDrive":
        """Return the drive that knows this time. The latest one is kept, so ask in order of time."""
        scene = self._scene
        start_s = 0.0
        if self._context and 0 <= time_s <= scene.duration_s:
            start_s = time_s // _WINDOW_S * _WINDOW_S
        if self._latest is None or self._latest[0] != start_s:
            end_s = start_s + _WINDOW_S + self._horizon_s
            scene = self._context.around(start_s, end_s) if self._context else scene.in_memory
            self._latest = (start_s, LoggedDrive(scene, self._detection, self._horizon_s, self._event_filter))
        return self._latest[1]


class LoggedDrive:
    """The ego's plan, action and surroundings in a short log, or in one window of a long one."""

    def __init__(
        self,
        scene: Scene,
        detection: DetectionSettings,
        horizon_s: float,
        event_filter: EventFilter | None = None,
    ) -> None:
        if scene.ego is None or scene.poses is None:
            raise NoPlanError(f"{scene.log_id} is a plain video and holds no plan", "give one with --plan")
        detection = detection.model_copy(update={"viewpoint": None})
        self.scene = scene
        self._ego = scene.ego
        self._poses = scene.poses
        self._horizon_s = horizon_s
        self._drive = Drive(scene, scene.ego, settings_for(scene, detection))
        events = examine_window(scene, detection).events
        self._events = event_filter(events) if event_filter else events
        self._rejected = events.drop(index=self._events.index)

    def plan(self, time_s: float) -> Plan:
        """Return the way that the ego really drove after `time_s`, as a plan in its frame at that time."""
        if not 0 <= time_s <= self.scene.duration_s - _SHORTEST_PLAN_S + 1e-6:
            last_s = self.scene.duration_s - _SHORTEST_PLAN_S
            raise NoPlanError(
                "The log ends here, so what the car does next is unknown"
                if last_s < time_s < self.scene.duration_s + _SHORTEST_PLAN_S
                else f"A plan at {time_s:g} s lies past the end or before the start of {self.scene.log_id}",
                f"choose a time from 0 to {np.floor(last_s * 10 + 1e-6) / 10:.1f} s" if last_s >= 0 else "",
            )
        ticks = slice(self._ego.tick(time_s), self._ego.tick(time_s + self._horizon_s) + 1)
        if not self._ego.valid[0, ticks].all():
            raise NoPlanError(
                f"{self.scene.log_id} lacks poses just after {time_s:g} s, so the plan is empty"
            )
        route_m = self._poses.at(self._ego.time_s[ticks]).translation_m
        points_m = self._on_ground(route_m[:, :2], time_s)
        plan = Plan(np.arange(len(route_m)) * STEP_S, points_m, self._drive.ego.speed_mps[ticks])
        return self.with_map(plan, time_s)

    def with_map(self, plan: Plan, time_s: float) -> Plan:
        """Return the plan with the lines of the ego's lane and of the road, where it has none of its own."""
        if "lanes" in self.scene.estimated:  # Markings in footage tell a lane change, but make no map.
            return plan
        leg = self._drive.leg_at(self._ego.tick(time_s))
        here = self._poses.at(time_s).translation_m[:2]
        lanes = []
        if leg and (path := leg.path).lane.max() != OFF_MAP:
            for side in (0.5j, -0.5j):
                edge_m = (path.points_m + side * path.width_m * path.direction)[path.lane != OFF_MAP]
                if len(edge_m) > 1:
                    lanes.append(shapely.linestrings(edge_m.real, edge_m.imag))

        def nearby(lines: object) -> tuple[np.ndarray, ...]:
            parts = shapely.get_parts(shapely.clip_by_rect(lines, *(here - _RANGE_M), *(here + _RANGE_M)))
            dense = shapely.segmentize(shapely.simplify(parts[~shapely.is_empty(parts)], 0.05), 5.0)
            return tuple(self._on_ground(shapely.get_coordinates(part), time_s) for part in dense)

        return replace(
            plan,
            lane_lines=plan.lane_lines or nearby(shapely.MultiLineString(lanes)),
            road_boundaries=plan.road_boundaries or nearby(self._road_edges),
        )

    def action(self, plan: Plan, time_s: float) -> actions.Action:
        """Return the action of the log's own plan. Its turn or lane change comes from the detected events."""
        ego_events = self._events[self._events["kind"].isin(("turn", "lane_change"))]
        turning = (
            (ego_events["kind"] == "turn")
            & (ego_events["start_s"] <= time_s + 1.5)
            & (time_s <= ego_events["end_s"] - 1)
        )
        coming = ego_events["time_s"].between(time_s, time_s + plan.time_s[-1])
        event = next(ego_events[turning | coming].itertuples(), None)
        return actions.Action(
            actions.along(plan), actions.ACTION_NAMES[event.kind, event.side] if event else ""
        )

    def surroundings(self, time_s: float) -> Surroundings | None:
        """Return what surrounds the ego at `time_s`, or None if the log has no tracks then."""
        if self.scene.tracks is None or time_s < self.scene.tracks_from_s or self._is_unseen(time_s):
            return None
        tick = self._ego.tick(time_s)
        ego = self._drive.ego
        events = self._events
        track_id = lead_id(self._drive, tick)
        lead = self._ahead(track_id, tick) if track_id else None
        is_under_way = (np.minimum(events["start_s"], events["time_s"] - _AROUND_EVENT_S) <= time_s) & (
            time_s <= events["time_s"] + _AROUND_EVENT_S
        )
        told = events[is_under_way & events["kind"].isin(list(FOR_EVENT))]
        intruders = [
            (event.kind, actor) for event in told.itertuples() if (actor := self._ahead(event.track_id, tick))
        ]
        before_lead = [
            each
            for each in obstacles(self._drive, tick)
            if each.track_id != track_id and (lead is None or each.gap_m < lead.gap_m)
        ]
        # What was rejected must not come back in other words.
        judged = {*told["track_id"], *self._rejected_actors(FOR_EVENT, time_s)}
        intruders += [
            (each.category, RoadUserAhead(each.gap_m, 0))
            for each in before_lead
            if each.is_crossing and each.category in FOR_CROSSING and each.track_id not in judged
        ]
        # One camera's distances are too rough to tell braking.
        is_estimate = "tracks" in self.scene.estimated
        if lead and (is_estimate or track_id in self._rejected_actors(["lead_braking"], time_s)):
            lead = replace(lead, acceleration_mps2=0.0)
        turns = events[(events["kind"] == "turn") & events["start_s"].between(time_s, time_s + 6)]
        return Surroundings(
            ego.speed_mps[tick],
            lead,
            tuple(intruders),
            len(turns) > 0,
            bool(before_lead),
            is_estimate,
        )

    def _rejected_actors(self, kinds: Iterable[str], time_s: float) -> set[str]:
        rejected = self._rejected
        is_near = (rejected["start_s"] - self._horizon_s <= time_s) & (
            time_s <= rejected["end_s"] + self._horizon_s
        )
        return set(rejected.loc[is_near & rejected["kind"].isin(list(kinds)), "track_id"])

    def _ahead(self, track_id: str, tick: int) -> RoadUserAhead | None:
        """Return how a road user stands to the ego along its way, or None if it is unseen or not ahead."""
        ego = self._drive.ego
        other = self._drive.motion_of(track_id, tick)
        if other is None or not other.valid[tick]:
            return None
        offset_m = other.position_m[tick] - ego.position_m[tick]
        if (offset_m / ego.direction[tick]).real <= 0:
            return None
        leg = self._drive.leg_at(tick)
        way = leg.path.locate(other.position_m[[tick]]).direction[0] if leg else ego.direction[tick]
        along = max(0.0, (other.direction[tick] / way).real)
        around = [t for t in range(max(0, tick - 7), min(len(other.valid), tick + 4)) if other.valid[t]]
        change_mps = other.speed_mps[around[-1]] - other.speed_mps[around[0]]
        return RoadUserAhead(
            abs(offset_m) - (other.length_m + ego.length_m) / 2,
            along * other.speed_mps[tick],
            along * change_mps / (max(1, len(around) - 1) * STEP_S),
        )

    def _is_unseen(self, time_s: float) -> bool:
        perception = self.scene.perception
        blind_spots = perception.blind_spots if perception else ()
        return any(spot.part == "tracks" and spot.overlaps(time_s, time_s) for spot in blind_spots)

    @cached_property
    def _road_edges(self) -> object:
        if not (lanes := self.scene.lanes):
            return shapely.MultiLineString()
        outlines = list(lanes.drivable_areas) or map(lanes.outline, range(len(lanes)))
        # Maps cut the road into tiles, whose seams are no boundaries.
        areas = [
            shapely.make_valid(shapely.Polygon(outline)).buffer(0.1)
            for outline in outlines
            if len(outline) > 2
        ]
        return shapely.union_all(areas).boundary if areas else shapely.MultiLineString()

    def _on_ground(self, points_m: np.ndarray, time_s: float) -> np.ndarray:
        """Map points in the ego's frame, each at the height of the nearest place that the ego drove."""
        pose = self._poses.at(time_s)
        if not self.scene.footage:  # a drawn view is level
            pose = SE3.from_quaternion(yaw_quaternion(pose.yaw_rad), pose.translation_m * (1, 1, 0))
            return pose.inverse().apply(np.column_stack([points_m, np.zeros(len(points_m))]))
        route_m = self._poses.at(time_s + np.arange(-2, 12, STEP_S)).translation_m
        nearest = np.linalg.norm(points_m[:, None] - route_m[:, :2], axis=2).argmin(axis=1)
        return pose.inverse().apply(np.column_stack([points_m, route_m[nearest, 2] - self._origin_height_m]))

    @cached_property
    def _origin_height_m(self) -> float:
        """The height of the ego's origin, at the axle or on the ground. Nearby vehicles' wheels tell."""
        if not (tracks := self.scene.tracks) or "tracks" in self.scene.estimated:
            return 0.0
        ego_m = self._poses.at(tracks.time_s).translation_m
        near = tracks.valid & (np.linalg.norm(tracks.center_m[..., :2] - ego_m[:, :2], axis=2) < 12)
        near &= np.isin(tracks.categories, list(VEHICLES))[:, None]
        below_m = (ego_m[:, 2] - tracks.center_m[..., 2] + tracks.size_m[:, 2:] / 2)[near]
        return float(np.clip(np.median(below_m), 0, 0.5)) if len(below_m) else 0.0
