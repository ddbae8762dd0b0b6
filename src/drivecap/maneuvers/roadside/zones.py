"""The rules for crossings of the lines, and stays in the zones, that a user has named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside.ground import sizes_of
from drivecap.maneuvers.roadside.street import PictureTrack, Street
from drivecap.maneuvers.series import runs, swings, with_gaps_filled
from drivecap.scene.directions import ways_over
from drivecap.scene.perception import Place

LINE_CROSSING = Kind(
    "line_crossing",
    wording="{actor} crosses the line",
    synonyms="line crossing+, cross* line+, clear* line",
)
ZONE_VISIT = Kind(
    "zone_visit",
    wording="{actor} is in the zone",
    synonyms="zone visit+, in|inside|enter*|visit* zone+, stay* in zone+",
)
AT_PLACES = (LINE_CROSSING.name, ZONE_VISIT.name)

# The box of one who waits on a line trembles by less than this many of its sizes.
_TREMBLE_SIZES = 0.1
_STEADY_TICKS = 11
_SHORTEST_VISIT_TICKS = 3
_LONGEST_ABSENCE_TICKS = 9


@finds(LINE_CROSSING)
def crossings(street: Street) -> Iterator[Event]:
    """Find each passage over a line.

    Its direction follows the picture. The side that it comes from, by which labels know it, is as seen from
    the line's first point.
    """
    for line in (place for place in street.places if not place.is_zone):
        for user in street.users:
            for event in _crossings(user, line):
                yield replace(event, measures=ways_over(line, user.ground.aspect)[event.side]._asdict())


@finds(ZONE_VISIT)
def visits(street: Street) -> Iterator[Event]:
    """Find each stay in a zone, which lasts from the event's start to its end."""
    from matplotlib.path import Path

    for zone in (place for place in street.places if place.is_zone):
        outline = Path(zone.points)
        for user in street.users:
            # One whose feet lie below the picture is still in a zone that reaches its edge.
            inside = outline.contains_points(
                np.column_stack([user.foot.real, user.foot.imag]).clip(0.002, 0.998)
            )
            for start, stop in runs(with_gaps_filled(inside, _LONGEST_ABSENCE_TICKS)):
                if stop - start >= _SHORTEST_VISIT_TICKS:
                    yield user.event("zone_visit", start, start, stop - 1, marking=zone.name)


def _crossings(user: PictureTrack, line: Place) -> Iterator[Event]:
    aspect = user.ground.aspect
    first, last = line.points @ (1, 1j * aspect)
    # The real part runs from 0 to 1 along the line. Since y points down, a negative imaginary part is left.
    place = (user.foot.real + 1j * aspect * user.foot.imag - first) / (last - first)
    right_sizes = place.imag * abs(last - first) / sizes_of(user.edges, aspect)
    # A box's edge jumps when something passes before it, and the box of one who stands trembles.
    steady = median_filter(right_sizes, _STEADY_TICKS, mode="nearest")
    for before, index, after in swings(steady, _TREMBLE_SIZES):
        is_on_the_line = 0 <= place.real[index - 1 : index + 1].mean() <= 1
        if is_on_the_line and _travels_over(user, index, (last - first) * 1j * np.sign(steady[after])):
            yield user.event("line_crossing", index, before, after, side_name(-steady[before]), line.name)


def _travels_over(user: PictureTrack, index: int, across: complex) -> bool:
    """Tell whether a road user moves near that tick, and its whole box goes that way, not only its foot."""
    near = np.flatnonzero(user.moves[max(index - _STEADY_TICKS, 0) : index + _STEADY_TICKS])
    velocity = user.velocity[max(index - _STEADY_TICKS, 0) + near].conj()
    return bool((velocity.sum() * np.conj(across)).real > 0)
