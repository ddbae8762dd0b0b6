"""The rule for vehicles that stand one behind the other before a fixed camera."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from drivecap.maneuvers.events import Event
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside.ground import sizes_of
from drivecap.maneuvers.roadside.street import STANDING, WAITING, PictureTrack, Street
from drivecap.maneuvers.series import runs, with_gaps_filled

QUEUE = Kind(
    "queue",
    wording="{actor} waits in a queue",
    synonyms=(
        "queue*, queueing, [wait*|stand*|stuck] in queue|jam, queue+|line+ of traffic|cars|vehicles, "
        "queuing|queueing|queued traffic, traffic jam+|queue+, tailback+, congestion, gridlock, standing "
        "queue+, stuck in traffic, traffic back* up, backed up, line* up, standing line of traffic"
    ),
)
MAY_BE_PARKED = "a row of vehicles is never seen to move, and may be parked"

_FEWEST_VEHICLES = 3
_SHORTEST_S = 3
_LONGEST_BREAK_S = 3
# Neighbors in a queue have boxes of like size, which are less than this many sizes apart.
_GAP_SIZES = 0.6
_MOST_SIZE_RATIO = 2.5
_SAME_LENGTH_M = 2.0

_Member = tuple[PictureTrack, int, str]  # with the index of a tick, and its state then


@finds(QUEUE)
def queues(street: Street) -> Iterator[Event | UnknownStretch]:
    """Find stretches in which three or more vehicles stand close together, and are not parked.

    The event's road user is the one that waits there longest, and its `distance_m` the greatest length.
    """
    standing: dict[int, list[_Member]] = defaultdict(list)
    for vehicle in street.vehicles:
        states = street.states(vehicle)
        for index in np.flatnonzero(np.isin(states, (WAITING, STANDING)) & (vehicle.time_s % 1 == 0)):
            standing[int(vehicle.time_s[index])].append((vehicle, int(index), states[index]))
    rows = {second: found for second, members in standing.items() if (found := _rows(members))}
    has_row = np.isin(np.arange(max(rows, default=-1) + 1), list(rows))
    for start, stop in runs(with_gaps_filled(has_row, _LONGEST_BREAK_S)):
        if stop - start <= _SHORTEST_S:
            continue
        its_rows = [row for second in range(start, stop) for row in rows.get(second, ())]
        members = [member for row in its_rows for member in row]
        waiting = [
            (vehicle.track_id, vehicle.time_s[index]) for vehicle, index, state in members if state == WAITING
        ]
        if not waiting:
            yield UnknownStretch(float(start), stop - 1.0, ("queue",), MAY_BE_PARKED)
            continue
        ids, firsts, counts = np.unique([each for each, _ in waiting], return_index=True, return_counts=True)
        longest = counts.argmax()
        measures = {"distance_m": _length_m(street, its_rows)} if street.calibration else {}
        yield Event(
            "queue", waiting[firsts[longest]][1], str(ids[longest]), "", start, stop - 1, "", measures
        )


def _length_m(street: Street, rows: list[list[_Member]]) -> float:
    """Return the longest row's length from bumper to bumper, or NaN if its ends cannot be placed."""
    lengths = []
    for row in (row for row in rows if any(state == WAITING for _, _, state in row)):
        placed = [(street.motion(vehicle), index) for vehicle, index, _ in row]
        place_m = np.array([motion.position_m[index] for motion, index in placed])
        halves_m = np.array([motion.length_m / 2 for motion, _ in placed])
        spans_m = np.nan_to_num(np.abs(place_m - place_m[:, None]) + halves_m + halves_m[:, None], nan=np.inf)
        ends = [placed[each] for each in np.unravel_index(spans_m.argmax(), spans_m.shape)]
        lengths.append((spans_m.max(), all(motion.valid[index] for motion, index in ends)))
    longest_m = max(length_m for length_m, _ in lengths)
    known_m = max((length_m for length_m, is_known in lengths if is_known), default=0.0)
    return round(float(known_m), 1) if known_m > longest_m - _SAME_LENGTH_M else np.nan


def _rows(members: list[_Member]) -> list[list[_Member]]:
    """Return the rows that standing vehicles form."""
    if len(members) < _FEWEST_VEHICLES:
        return []
    aspect = members[0][0].ground.aspect
    edges = np.array([vehicle.edges[index] for vehicle, index, _ in members])
    sizes = sizes_of(edges, aspect)
    gaps = np.maximum(edges[:, None, :2], edges[:, :2]) - np.minimum(edges[:, None, 2:], edges[:, 2:])
    smaller = np.minimum(sizes[:, None], sizes)
    is_close = np.linalg.norm(gaps.clip(0) * (1, aspect), axis=2) < _GAP_SIZES * smaller
    _, row = connected_components(is_close & (np.maximum(sizes[:, None], sizes) < _MOST_SIZE_RATIO * smaller))
    long_rows = np.flatnonzero(np.bincount(row) >= _FEWEST_VEHICLES)
    return [[members[index] for index in np.flatnonzero(row == each)] for each in long_rows]
