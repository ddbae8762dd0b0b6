"""The rule for a vehicle that goes against the flow which a fixed camera shows at that place."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from drivecap.maneuvers.events import Event
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside.street import Street

WRONG_WAY = Kind(
    "wrong_way",
    wording="{actor} goes the wrong way",
    synonyms=(
        "wrongway, against [flow] [of] traffic|flow, [on] wrong side [of] [road], ghost driver+, contraflow, "
        "counterflow, [in] wrong way|direction [driving]"
    ),
)
NO_FLOW = "too few vehicles show the usual flow"

# Others have driven at the same place if they came this near, along the way and across it.
_ALONG_M = 3.0
_ACROSS_M = 1.2
_NEAREST = 96
_FEWEST_WITNESSES = 2
# In a long recording, a few others have gone the wrong way there too.
_USUAL_SHARE = 0.9
_PARALLEL = np.cos(np.radians(35))
# A vehicle that backs into a space goes less far than this.
_SHORTEST_M = 7.0
_FEWEST_STATIONS = 4


@finds(WRONG_WAY)
def wrong_ways(street: Street) -> Iterator[Event | UnknownStretch]:
    """Find vehicles that drive where the others all go the opposite way.

    Where too few others have driven to tell, the kind is unknown for as long as the vehicle is there.
    """
    drivers = [vehicle for vehicle in street.vehicles if len(vehicle.stations) >= _FEWEST_STATIONS]
    if not drivers:
        return
    places_m = np.concatenate([each.place_m[each.stations] for each in drivers])
    courses = np.concatenate([each.courses for each in drivers])
    owners = np.repeat(np.arange(len(drivers)), [len(each.stations) for each in drivers])
    tree = KDTree(np.column_stack([places_m.real, places_m.imag]))
    for number, driver in enumerate(drivers):
        way_m = driver.place_m[driver.stations]
        distance_m, near = tree.query(
            np.column_stack([way_m.real, way_m.imag]), _NEAREST, distance_upper_bound=_ALONG_M
        )
        near = np.where(np.isfinite(distance_m), near, 0)
        facing = driver.courses.conj()[:, None]
        is_witness = np.isfinite(distance_m) & (owners[near] != number)
        is_witness &= np.abs(((places_m[near] - way_m[:, None]) * facing).imag) < _ACROSS_M
        agreement = (courses[near] * facing).real
        along, against = (
            _distinct(owners[near], is_witness & (sign * agreement > _PARALLEL)) for sign in (1, -1)
        )
        is_wrong = (against >= _FEWEST_WITNESSES) & (against >= _USUAL_SHARE * (along + against))
        is_right = (along > 0) & ~is_wrong
        wrong = np.flatnonzero(is_wrong)
        is_far = len(wrong) >= _FEWEST_STATIONS and abs(way_m[wrong[-1]] - way_m[wrong[0]]) >= _SHORTEST_M
        if is_far and len(wrong) > 2 * is_right[wrong[0] : wrong[-1]].sum():
            yield driver.event("wrong_way", *driver.stations[wrong[[len(wrong) // 2, 0, -1]]])
        elif is_right.sum() <= len(wrong) and abs(way_m[-1] - way_m[0]) >= _SHORTEST_M:
            start_s, end_s = driver.time_s[driver.stations[[0, -1]]].tolist()
            yield UnknownStretch(start_s, end_s, ("wrong_way",), NO_FLOW)


def _distinct(owners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return for each row how many different owners count in it."""
    ordered = np.sort(np.where(counts, owners, -1), axis=1)
    return np.count_nonzero(np.diff(ordered, axis=1, prepend=-1), axis=1)
