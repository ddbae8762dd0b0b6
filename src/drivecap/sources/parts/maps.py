"""Maps that many logs share. A format lists its lanes, and each log takes the part near its drive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from shapely import GEOSException

from drivecap.errors import InputError, describe
from drivecap.scene import LaneGraph, Polylines, Tracks
from drivecap.sources.limits import reading
from drivecap.sources.parts.links import LaneShapes

Parser = Callable[[Path], LaneGraph | None]


@dataclass(frozen=True)
class Lane:
    """One lane segment. Its boundaries run with the traffic."""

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


def lanes_near(ego: Tracks, path: Path | None, parse: Parser, is_streamed: bool = False) -> LaneGraph | None:
    """Return the part of a city's map that is near the drive, or None if there is no lane or no map.

    The file is parsed once for all the logs in that city.
    """
    if path is None:
        return None
    with reading(path, is_streamed) as version, naming_map_faults(path):
        city = _parsed(path, parse, version)
    return (city and city.near(ego.center_m[0, :, :2])) or None


@lru_cache(maxsize=4)
def _parsed(path: Path, parse: Parser, _version: tuple[int, int]) -> LaneGraph | None:
    return parse(path)


@contextmanager
def naming_map_faults(path: Path) -> Iterator[None]:
    """Refuse a map whose content makes its parser fail within the block."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        GEOSException,
    ) as error:
        raise InputError(f"{path.name} is not a readable map ({describe(error)})") from error
