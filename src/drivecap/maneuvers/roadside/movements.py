"""The movement that each road user makes before a fixed camera: where it comes from, and where it goes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from drivecap.maneuvers.roadside.ground import ground_of, is_whole, sizes_of
from drivecap.scene.perception import EDGES
from drivecap.scene.tracks import PEDESTRIANS
from drivecap.tables import joined, table

MOVEMENT_COLUMNS = {"track_id": "str", "category": "str", "time_s": "float64", "from": "str", "to": "str"}
# The ends of two roads that cross, counterclockwise as the camera sees them.
ARMS = ("right", "far", "left", "near")

# The ground's meters are rough. This is more than a box wanders, and about a car's length.
_SHORTEST_WAY_M = 4.0
# A way that bends less than this stays on its road.
_LEAST_TURN_RAD = np.radians(50)
# Far away, a pixel is meters long. Only boxes of this share of a near vehicle's size are used.
_LEAST_SIZE_SHARE = 0.4
_LEAST_FLOW_SHARE = 0.02
_FEWEST_IN_A_FLOW = 2


def between_lines(crossings: pd.DataFrame) -> pd.DataFrame:
    """Return a row of MOVEMENT_COLUMNS for each road user of some `line_crossing` events.

    It goes from the line that it crosses first, at `time_s`, to the one that it crosses last. With only
    one crossing, `to` is empty.
    """
    by_user = crossings.sort_values(["time_s", "marking"]).groupby("track_id", sort=False)
    rows = by_user[["category", "time_s", "marking"]].first().rename(columns={"marking": "from"})
    rows["to"] = by_user["marking"].last().where(by_user.size() > 1, "")
    return joined([rows.reset_index()], MOVEMENT_COLUMNS)


def along_main_flows(paths: pd.DataFrame, aspect: float) -> pd.DataFrame:
    """Return a row of MOVEMENT_COLUMNS for each vehicle or rider in a main flow between two of ARMS.

    `paths` holds some boxes of each track, in order of time. A flow is counted at the one cross-section
    that most of its tracks pass, so a track that breaks in two counts once.
    """
    paths = paths[~paths["category"].isin(list(PEDESTRIANS))]
    edges = paths[EDGES].to_numpy()
    paths = paths.assign(place_m=ground_of(paths, aspect).place_m(edges), size=sizes_of(edges, aspect))
    paths = paths[is_whole(edges)]
    paths = paths[paths["size"] >= _LEAST_SIZE_SHARE * paths.groupby("track_id")["size"].max().quantile(0.75)]
    ways = [
        way
        for _, way in paths.dropna(subset="place_m").groupby("track_id", sort=False)
        if len(way) > 2 and abs(way["place_m"].iat[-1] - way["place_m"].iat[0]) >= _SHORTEST_WAY_M
    ]
    if not ways:
        return table([], MOVEMENT_COLUMNS)
    headings = np.array([_headings(way["place_m"].to_numpy()) for way in ways])
    # The roads' directions are those that most headings share, but for right angles.
    skew_rad = np.angle(np.exp(4j * headings).sum()) / 4
    quarters = np.rint((headings - skew_rad) / (np.pi / 2)).astype(int)
    flows = pd.DataFrame({"from": (quarters[:, 0] + 2) % 4, "to": quarters[:, 1] % 4}).map(ARMS.__getitem__)
    rows = []
    for arms, members in flows.groupby(["from", "to"]):
        passing = list(_passages([ways[row] for row in members.index]))
        if len(passing) >= max(_FEWEST_IN_A_FLOW, _LEAST_FLOW_SHARE * len(ways)):
            rows += [(*passage, *arms) for passage in passing]
    return table(rows, MOVEMENT_COLUMNS).sort_values("time_s", ignore_index=True)


def _headings(place_m: np.ndarray) -> np.ndarray:
    """Return the directions in which a way begins and ends, which are the same unless it turns."""
    third = max(len(place_m) // 3, 1)
    first, last = place_m[third] - place_m[0], place_m[-1] - place_m[-1 - third]
    turns = abs(np.angle(last * np.conj(first))) >= _LEAST_TURN_RAD
    # The box of one who waits wanders in any direction.
    turns &= min(abs(first), abs(last)) >= _SHORTEST_WAY_M / 2
    return np.angle([first, last] if turns else [place_m[-1] - place_m[0]] * 2)


def _passages(ways: list[pd.DataFrame]) -> Iterator[tuple[str, str, float]]:
    """Yield the id, category and time of each way that passes the busiest cross-section of their flow."""
    places_m = [way["place_m"].to_numpy() for way in ways]
    forward = np.exp(1j * np.angle(sum(np.exp(1j * np.angle(each[-1] - each[0])) for each in places_m)))
    along_m = [np.maximum.accumulate((each / forward).real) for each in places_m]
    starts_m, ends_m = (np.sort([each[end] for each in along_m]) for end in (0, -1))
    section_m = starts_m[(np.arange(len(ways)) - np.searchsorted(ends_m, starts_m)).argmax()]
    for way, its_m in zip(ways, along_m, strict=True):
        if its_m[0] <= section_m <= its_m[-1]:
            time_s = float(np.interp(section_m, its_m, way["time_s"]))
            yield way["track_id"].iat[0], way["category"].iat[0], time_s
