"""These rules find the ego's lane changes and turns."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, Ranked, Synonym, finds
from drivecap.maneuvers.rules.words import MOVE, OTHERS_LANE_CHANGE, OTHERS_TURN, TURN
from drivecap.maneuvers.series import runs, stretches
from drivecap.scene import EGO

_STEP_M = 0.5
# Curvature is taken over this many steps either side.
_SPAN = 8

LANE_CHANGE = Kind(
    "lane_change",
    needs=["lanes"],
    wording="the ego car changes lanes[ to the {side}]",
    synonyms=(
        Synonym(
            r"(?:chang|switch)\w*(?: its| the)? lanes?|lane[- ]chang\w+|change of lanes?|merg(?:es?|ed|ing)"
            rf"|{MOVE}(?: over)? (?:in)?to (?:the |an? )?"
            r"(?=(?:left|right|next|adjacent|other|another)\S* lane)",
            by_ego="lane_change",
            by_other=OTHERS_LANE_CHANGE,
            rank=30,
        ),
    ),
)
EGO_TURN = Kind(
    "turn",
    wording="the ego car turns[ {side}]",
    synonyms=(
        Synonym(
            r"(?<!road )(?<!street )(?<!light )(?<!sky )(?<!highway )(?<!lane )"
            rf"(?:{TURN}(?= (?:sharply )?(?:to the )?(?:left|right)\b)|turns(?=[.,])|is turning"
            r"|(?:mak|tak)\w+ an? (?=(?:\S+ ){0,2}turn\b))",
            by_ego="turn",
            by_other=OTHERS_TURN,
            rank=70,
        ),
    ),
    keywords=Ranked(r"^(?:ego |an? )?(?:(?:left|right)(?:[ -]hand)? )?turn(?:s|ing)?$", 110),
)


@finds(LANE_CHANGE)
def lane_changes(drive: Drive) -> Iterator[Event]:
    """Report the lane changes on the ego's route."""
    for change in drive.lane_changes:
        time_s, start_s, end_s = map(drive.ego.time_at, (change.at, change.start, change.end))
        yield Event("lane_change", time_s, EGO, side_name(change.leftward), start_s, end_s, change.marking)


@finds(EGO_TURN)
def turns(drive: Drive) -> Iterator[Event]:
    """Find the ego's turns. Heading is followed over distance, so a wait in mid-turn does not make two."""
    ego = drive.ego
    settings = drive.settings.turns
    for start, stop in runs(ego.valid):
        travel_m, moved = np.unique(ego.travel_m[start:stop], return_index=True)
        heading_rad = np.unwrap(np.angle(ego.direction[start + moved]))
        if np.degrees(np.ptp(heading_rad)) < settings.min_angle_deg:
            continue
        grid_m = np.arange(travel_m[0], travel_m[-1] + _STEP_M, _STEP_M)
        heading_rad = np.interp(grid_m, travel_m, heading_rad)
        ticks = np.interp(grid_m, travel_m, start + moved)
        padded_rad = np.pad(heading_rad, _SPAN, mode="edge")
        curvature = (padded_rad[2 * _SPAN :] - padded_rad[: -2 * _SPAN]) / (2 * _SPAN * _STEP_M)
        for sign, first, last in stretches(
            np.sign(curvature) * (np.abs(curvature) > 1 / settings.max_radius_m)
        ):
            turned_rad = sign * (heading_rad[first:last] - heading_rad[first])
            if np.degrees(turned_rad[-1]) < settings.min_angle_deg:
                continue
            if not _follows_a_bend(drive, round(ticks[first]), round(ticks[last - 1])):
                middle = first + int(np.argmax(turned_rad >= turned_rad[-1] / 2))
                time_s, start_s, end_s = map(ego.time_at, ticks[[middle, first, last - 1]])
                yield Event("turn", time_s, EGO, side_name(sign), start_s, end_s)


def _follows_a_bend(drive: Drive, first: int, last: int) -> bool:
    """Tell whether the ego keeps to one lane and passes no junction."""
    legs = [leg for leg in drive.legs if leg.start <= last and leg.stop > first]
    if drive.road is None or not all(leg.mapped for leg in legs):
        return False
    places = (
        leg.path.locate(drive.ego.position_m[max(first, leg.start) : min(last, leg.stop)]) for leg in legs
    )
    if any(drive.road.in_junction[place.lane].any() for place in places):
        return False
    changes = sum(first <= change.at <= last for change in drive.lane_changes)
    return sum(leg.entry != "onward" for leg in legs[1:]) <= changes
