"""The through lane at a split or a merge, as opposed to the taper that leaves or joins it."""

import numpy as np

from drivecap.maneuvers.motion import angle_deg, unit
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.settings import LaneCrossing

_LONGEST_TAPER_M = 80.0
# Distances between two center lines, in lane widths.
_APART_WIDTHS = 0.8
_BESIDE_WIDTHS = 1.7
_SETTLING_POINTS = 4


def through_lane(
    road: Road, trunk: int, taken: list[int], forward: bool, settings: LaneCrossing
) -> int | None:
    """Return the branch of `trunk` that goes straight on, if the lanes `taken` step aside from it.

    Forward, this examines a split. Backward, with `taken` listed from `trunk` outward, a merge.
    """
    links, far_end = (road.successors, road.ends) if forward else (road.predecessors, road.starts)
    for branch in links[trunk]:
        spread_deg = abs(angle_deg(road.direction[far_end[branch]], road.direction[far_end[taken[0]]]))
        if (
            branch != taken[0]
            and spread_deg < 2 * settings.parallel_deg
            and _steps_aside(road, trunk, taken, branch, forward, settings)
        ):
            return branch
    return None


def _steps_aside(
    road: Road, trunk: int, taken: list[int], branch: int, forward: bool, settings: LaneCrossing
) -> bool:
    taken = taken[: np.searchsorted(np.cumsum(road.length_m[taken]), _LONGEST_TAPER_M) + 1]
    chains = (
        taken + road.follow(taken[-1], _LONGEST_TAPER_M - road.length_m[taken].sum(), forward),
        [branch, *road.follow(branch, _LONGEST_TAPER_M, forward)],
    )
    driven, other = (road.path(chain) if forward else road.path(chain[::-1]).reversed() for chain in chains)
    place = other.locate(driven.points_m)
    widths = np.abs(place.offset_m) / np.maximum((driven.width_m + place.width_m) / 2, 0.1)
    apart = np.flatnonzero((widths >= _APART_WIDTHS) & (driven.station_m <= _LONGEST_TAPER_M))
    if not len(apart):
        return False
    end = min(apart[0] + _SETTLING_POINTS, len(widths) - 1)
    spread_deg = np.abs(angle_deg(driven.direction, place.direction))[: end + 1]
    forks = widths[end] > _BESIDE_WIDTHS or spread_deg[end] > settings.parallel_deg
    if forks or spread_deg.max() < settings.branch_deg:
        return False
    # The chord of an even bend lies midway between its end directions, so a bend favors neither branch.
    before = road.direction[road.ends[trunk]] if forward else -road.direction[road.starts[trunk]]
    midway = before + unit(driven.direction[end] + place.direction[end])
    driven_chord_m = driven.points_m[end] - driven.points_m[0]
    other_chord_m = driven_chord_m - 1j * place.direction[end] * place.offset_m[end]
    return bool(abs(angle_deg(driven_chord_m, midway)) > 2 * abs(angle_deg(other_chord_m, midway)))
