"""Who has changed lane, where a camera sees no markings and the ego's own course must show the road."""

import numpy as np

from drivecap.maneuvers.crossings import Crossing
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.motion import angle_deg
from drivecap.scene.tracks import VEHICLES

_RANGE_M = 30.0
# The ego often pulls out behind one who then seems to leave, so a cut-out must be plainer.
_CUT_OUT_RANGE_M = 22.0
# The road is fitted over the move and this far on either side.
_MARGIN_M = 15.0
_SHORTEST_MOVE_M = 10.0
_MOST_EGO_SHARE = 0.3
_FEWEST_WITNESSES = 3
_COMMON_SHARE = 0.6
# Beyond this the ego turns, and its course is no lane.
_MOST_BEND_DEG = 35.0


def moves_over_itself(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether a vehicle crosses the edge of the ego's course by its own move, and not by the ego's."""
    is_driving = drive.ego.speed_mps[met.ticks.start + crossing.index] >= drive.settings.speeds.moving_mps
    if not is_driving or met.distance_m[crossing.index] > _RANGE_M or _all_shift(drive, met, crossing):
        return False
    if not crossing.entering:
        return met.distance_m[crossing.index] <= _CUT_OUT_RANGE_M and _keeps_straight(drive, met, crossing)
    return _keeps_straight(drive, met, crossing) or _ego_share(drive, met, crossing) < _MOST_EGO_SHARE


def _all_shift(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether the other vehicles seem to move the same way meanwhile, as when the ego drifts."""
    ends = met.ticks.start + np.array([crossing.start, crossing.end])
    shifts_m = [
        crossing.leftward * np.diff(other.place.offset_m[ends - other.ticks.start])[0]
        for other in drive.meetings(VEHICLES)
        if other.leg is met.leg
        and other is not met
        and other.ticks.start <= ends[0]
        and ends[1] < other.ticks.stop
    ]
    return len(shifts_m) >= _FEWEST_WITNESSES and np.median(shifts_m) > _COMMON_SHARE * crossing.shift_m


def _keeps_straight(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    ego = drive.ego
    first = met.ticks.start + crossing.start
    last = ego.around(met.ticks.start + crossing.end, max(met.ahead_m[crossing.end], 0))[1]
    swing_deg = np.ptp(angle_deg(ego.direction[first : last + 1], ego.direction[first]))
    # The ego's own steering moves the far end of its path by this much.
    steered_m = np.radians(swing_deg) * met.distance_m[crossing.start : crossing.end + 1].max()
    return bool(steered_m < (1 - drive.settings.crossing.own_share) * crossing.shift_m)


def _ego_share(drive: Drive, met: Encounter, crossing: Crossing) -> float:
    """Return how much of the move is the ego's, or NaN if it has not driven that far or has turned.

    A road bends evenly, whereas a change of lane swings the heading out and back. So the ego's heading over
    that stretch is fitted as an even bend plus such a swing.
    """
    ego = drive.ego
    start_m, at_m, end_m = met.place.station_m[[crossing.start, crossing.index, crossing.end]]
    length_m = max(end_m - start_m, _SHORTEST_MOVE_M)
    low, high = ego.around(met.leg.start, length_m)[0], ego.around(met.leg.stop - 1, 3 * length_m)[1] + 1
    along = (met.leg.path.locate(ego.position_m[low:high]).station_m - at_m) / length_m
    is_near = (np.abs(along) <= 0.5 + _MARGIN_M / length_m) & (
        ego.speed_mps[low:high] >= drive.settings.speeds.moving_mps
    )
    along, heading_rad = along[is_near], np.unwrap(np.angle(ego.direction[low:high][is_near]))
    if (
        not len(along)
        or along.min() > -0.3
        or along.max() < 0.15
        or np.degrees(np.ptp(heading_rad)) > _MOST_BEND_DEG
    ):
        return np.nan
    swing_rad = (
        -crossing.leftward * crossing.shift_m / length_m * (1 + np.cos(2 * np.pi * along.clip(-0.5, 0.5)))
    )
    terms = np.column_stack([swing_rad, along, np.ones_like(along)])
    return float(np.linalg.lstsq(terms, heading_rad)[0][0])
