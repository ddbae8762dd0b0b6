"""A vehicle's route as legs, in each of which it follows one chain of lanes."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from drivecap.maneuvers.branches import through_lane
from drivecap.maneuvers.inference.lanes import InferredLane
from drivecap.maneuvers.matching import between, match_lanes
from drivecap.maneuvers.motion import Motion
from drivecap.maneuvers.path import OFF_MAP, Path
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.series import runs, stretches
from drivecap.maneuvers.settings import DetectionSettings

Entry = Literal["start", "onward", "sideways", "split", "merge"]

# A longer leg could loop back on itself, and a point would then have two places on it.
_LONGEST_LEG_M = 250.0
_BEHIND_M = 60.0
_DRIVEN_STEP_M = 2.0
_GUIDE_WITHIN_M = 8.0


@dataclass(frozen=True)
class Leg:
    """A stretch of time in which a vehicle follows one chain of lanes, or drives off the map."""

    start: int  # ticks
    stop: int
    entry: Entry  # how the vehicle came here from the leg before
    path: Path  # reaches behind and beyond the part driven
    mapped: bool
    inferred: InferredLane | None = None  # with neither a map nor this, the path is the line driven


@dataclass
class _Chain:
    """Lanes that follow one another, each with the tick at which it was entered. Empty when off the map."""

    start: int
    entry: Entry
    lanes: list[int] = field(default_factory=list)
    ticks: list[int] = field(default_factory=list)

    def add(self, lane: int, tick: int) -> None:
        """Append a lane that was entered at `tick`."""
        self.lanes.append(lane)
        self.ticks.append(tick)


def find_route(
    road: Road | None, motion: Motion, settings: DetectionSettings, within: slice = slice(0, None)
) -> list[Leg]:
    """Return the legs that a vehicle drives during the ticks `within`. With no road, they are unmapped."""
    legs = []
    for start, stop in runs(motion.valid[within]):
        start, stop = start + within.start, stop + within.start
        chains = [_Chain(start, "start")]
        if road is not None:
            chains = _chains(road, match_lanes(road, motion, start, stop, settings.matching), start)
            chains = [part for chain in chains for part in _cut_at_tapers(road, chain, settings)]
        for chain, end in zip(chains, [*(chain.start for chain in chains[1:]), stop], strict=True):
            pieces = (motion.travel_m[chain.start : end] - motion.travel_m[chain.start]) // _LONGEST_LEG_M
            for piece, first, last in stretches(pieces) if len(pieces) else []:
                first, last = chain.start + first, chain.start + last
                low = max(motion.around(first, _BEHIND_M)[0], start)
                high = min(motion.around(last - 1, settings.reach_m)[1] + 1, stop)
                if road is not None and chain.lanes:
                    path = _lane_path(road, chain, motion, slice(low, high), settings.reach_m)
                else:
                    path = driven_path(motion, slice(low, high), settings.matching.default_width_m)
                entry = "onward" if piece else chain.entry
                legs.append(Leg(first, last, entry, path.prolonged(settings.reach_m), bool(chain.lanes)))
    return legs


def _chains(road: Road, lanes: np.ndarray, first_tick: int) -> list[_Chain]:
    chains: list[_Chain] = []
    previous = OFF_MAP
    for lane, start, _ in stretches(lanes):
        passed = None if OFF_MAP in (previous, lane) else between(road, previous, lane)
        if passed is None:
            chains.append(_Chain(first_tick + start, "sideways" if chains else "start"))
        for entered in [] if lane == OFF_MAP else [*(passed or []), lane]:
            chains[-1].add(entered, first_tick + start)
        previous = lane
    return chains


def _cut_at_tapers(road: Road, chain: _Chain, settings: DetectionSettings) -> list[_Chain]:
    """Cut a chain where it follows a taper, which is a lane change though the map draws none."""
    lanes, ticks = chain.lanes, chain.ticks

    def left_behind(index: int) -> int | None:
        return through_lane(road, lanes[index - 1], lanes[index:], True, settings.crossing)

    def joined(index: int) -> int | None:
        return through_lane(road, lanes[index], lanes[index - 1 :: -1], False, settings.crossing)

    parts = [_Chain(chain.start, chain.entry, lanes[:1], ticks[:1])]
    for index in range(1, len(lanes)):
        lane = lanes[index]
        tick = ticks[index]
        part = parts[-1]
        # In a junction, a connector changes lane only if both lanes exist on both sides.
        may_split = not road.in_junction[lane] or (index + 1 < len(lanes) and joined(index + 1) is not None)
        may_merge = not road.in_junction[lanes[index - 1]] and (part.entry != "split" or len(part.lanes) > 1)
        if may_split and (through := left_behind(index)) is not None:
            part.add(through, tick)
            parts.append(_Chain(tick, "split"))
        elif may_merge and (through := joined(index)) is not None:
            parts.append(_Chain(tick, "merge", [through], [tick]))
        parts[-1].add(lane, tick)
    return parts


def _lane_path(road: Road, chain: _Chain, motion: Motion, ticks: slice, reach_m: float) -> Path:
    def driven_direction(point_m: complex) -> complex | None:
        distances_m = np.abs(motion.position_m[ticks] - point_m)
        nearest = distances_m.argmin()
        return motion.direction[ticks][nearest] if distances_m[nearest] < _GUIDE_WITHIN_M else None

    first = max(int(np.searchsorted(chain.ticks, ticks.start)) - 1, 0)
    lanes = chain.lanes[first : max(int(np.searchsorted(chain.ticks, ticks.stop, "right")), first + 1)]
    behind = [lane for lane in road.follow(lanes[0], _BEHIND_M, False, driven_direction) if lane not in lanes]
    ahead = [lane for lane in road.follow(lanes[-1], reach_m, True, driven_direction) if lane not in lanes]
    return road.path(behind[::-1] + lanes + ahead)


def driven_path(motion: Motion, ticks: slice, width_m: float) -> Path:
    """Return the line that a vehicle drives during these ticks, as a lane of the given width."""
    position_m, direction = motion.position_m[ticks], motion.direction[ticks]
    # Only new ground counts, so that jitter and reversing leave no kink.
    steps_m = (np.diff(position_m, prepend=position_m[0]) * direction.conj()).real
    kept = np.unique(np.maximum.accumulate(np.cumsum(steps_m)) // _DRIVEN_STEP_M, return_index=True)[1]
    ends_m = position_m[kept[[0, -1]]] + direction[kept[[0, -1]]] * (-_DRIVEN_STEP_M, _DRIVEN_STEP_M)
    points_m = np.concatenate([ends_m[:1], position_m[kept], ends_m[1:]])
    return Path(points_m, np.full(len(points_m), width_m), np.full(len(points_m), OFF_MAP))
