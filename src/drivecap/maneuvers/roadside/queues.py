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

_Member = tuple[PictureTrack, int, str]  # with the index of a tick, and its state then


@finds(QUEUE)
def queues(street: Street) -> Iterator[Event | UnknownStretch]:
    """Find stretches in which three or more vehicles stand close together, and are not parked.

    The event's road user is the one that waits there longest.
    """
    standing: dict[int, list[_Member]] = defaultdict(list)
    for vehicle in street.vehicles:
        states = street.states(vehicle)
        for index in np.flatnonzero(np.isin(states, (WAITING, STANDING)) & (vehicle.time_s % 1 == 0)):
            standing[int(vehicle.time_s[index])].append((vehicle, int(index), states[index]))
    rows = {second: row for second, members in standing.items() if (row := _in_rows(members))}
    has_row = np.isin(np.arange(max(rows, default=-1) + 1), list(rows))
    for start, stop in runs(with_gaps_filled(has_row, _LONGEST_BREAK_S)):
        if stop - start <= _SHORTEST_S:
            continue
        members = [member for second in range(start, stop) for member in rows.get(second, ())]
        waiting = [
            (vehicle.track_id, vehicle.time_s[index]) for vehicle, index, state in members if state == WAITING
        ]
        if not waiting:
            yield UnknownStretch(float(start), stop - 1.0, ("queue",), MAY_BE_PARKED)
            continue
        ids, firsts, counts = np.unique([each for each, _ in waiting], return_index=True, return_counts=True)
        longest = counts.argmax()
        yield Event("queue", waiting[firsts[longest]][1], str(ids[longest]), "", start, stop - 1)


def _in_rows(members: list[_Member]) -> list[_Member]:
    """Return those of the standing vehicles that form rows."""
    if len(members) < _FEWEST_VEHICLES:
        return []
    aspect = members[0][0].ground.aspect
    edges = np.array([vehicle.edges[index] for vehicle, index, _ in members])
    sizes = sizes_of(edges, aspect)
    gaps = np.maximum(edges[:, None, :2], edges[:, :2]) - np.minimum(edges[:, None, 2:], edges[:, 2:])
    smaller = np.minimum(sizes[:, None], sizes)
    is_close = np.linalg.norm(gaps.clip(0) * (1, aspect), axis=2) < _GAP_SIZES * smaller
    _, row = connected_components(is_close & (np.maximum(sizes[:, None], sizes) < _MOST_SIZE_RATIO * smaller))
    is_in_a_row = np.bincount(row)[row] >= _FEWEST_VEHICLES
    return [member for member, is_in in zip(members, is_in_a_row, strict=True) if is_in]
