"""Maps that many logs share. A format lists its lanes, and each log takes the part near its drive."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from drivecap.scene import LaneGraph, Polylines, Tracks
from drivecap.sources.parts.links import LaneShapes


@dataclass(frozen=True)
class Lane:
    """Describes one lane segment. Its boundaries run with the traffic."""

    id: str
    left_m: np.ndarray  # (N, 2)
    right_m: np.ndarray
    left_mark: str = "NONE"
    right_mark: str = "NONE"
    lane_type: str = "VEHICLE"
    in_junction: bool = False


def lane_graph(
    lanes: Sequence[Lane],
    links: Iterable[tuple[str, str]],
    crossings: Sequence[np.ndarray],
    drivable_areas: Sequence[np.ndarray],
) -> LaneGraph | None:
    """Return a map, or None if it has no lanes. Neighbors are worked out from the lanes' shapes.

    Each link has the id of a lane and of one that follows it. Links to other ids are dropped.
    """
    if not lanes:
        return None
    row = {lane.id: index for index, lane in enumerate(lanes)}
    successions = sorted({(row[first], row[then]) for first, then in links if first in row and then in row})
    left = Polylines.of([lane.left_m for lane in lanes])
    right = Polylines.of([lane.right_m for lane in lanes])
    neighbors = LaneShapes(left, right).neighbors
    return LaneGraph(
        ids=np.array([lane.id for lane in lanes], dtype=object),
        left=left,
        right=right,
        left_marks=np.array([lane.left_mark for lane in lanes], dtype=object),
        right_marks=np.array([lane.right_mark for lane in lanes], dtype=object),
        lane_types=np.array([lane.lane_type for lane in lanes], dtype=object),
        in_junction=np.array([lane.in_junction for lane in lanes]),
        left_neighbors=neighbors["left"],
        right_neighbors=neighbors["right"],
        successions=np.array(successions, dtype=int).reshape(-1, 2),
        crossings=Polylines.of(crossings),
        drivable_areas=Polylines.of(drivable_areas),
    )


def near_drive(city: LaneGraph | None, ego: Tracks) -> LaneGraph | None:
    """Return the part of a map that is near the drive, or None if it has no lane there."""
    lanes = None if city is None else city.near(ego.center_m[0, :, :2])
    return lanes if lanes is not None and len(lanes) else None
