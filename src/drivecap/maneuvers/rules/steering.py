"""The rules for the ego's lane changes and turns."""

from collections.abc import Iterator

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.turning import find_turns
from drivecap.scene import EGO

LANE_CHANGE = Kind(
    "lane_change",
    needs=["course"],
    wording="the ego car changes lanes[ to the {side}]",
    synonyms=(
        "change*|switch*|swap*|shift* [its|ego] lane+, lane change*|switch*|shift+, change of lane+, merge*, "
        "lc, lcs, VEER|change* over, change* [in|into|to] next|adjacent|other|another lane, lane chg, lane "
        "to lane, VEER|change*|go*|get* [back|over|across] [one] [lane] [to|into] left|right [hand] [lane], "
        "move*|pull* out to|into left|right [hand] [lane], get* over"
    ),
)
EGO_TURN = Kind(
    "turn",
    wording="the ego car turns[ {side}]",
    synonyms=(
        "turn*, turning movement+, hang* >a|left|right, left|right turner+, [make*|take*] left|right "
        "hander+, make*|take* left|right !lane|turn|hand"
    ),
)


@finds(LANE_CHANGE)
def lane_changes(drive: Drive) -> Iterator[Event]:
    """Report the lane changes on the ego's route."""
    for change in drive.lane_changes:
        time_s, start_s, end_s = map(drive.ego.time_at, (change.at, change.start, change.end))
        yield Event("lane_change", time_s, EGO, side_name(change.leftward), start_s, end_s, change.marking)


@finds(EGO_TURN)
def turns(drive: Drive) -> Iterator[Event]:
    """Find the ego's turns."""
    settings = drive.settings.turns
    for turn in find_turns(drive.ego, settings.min_angle_deg, settings.max_radius_m):
        if not _follows_a_bend(drive, round(turn.start), round(turn.end)):
            time_s, start_s, end_s = map(drive.ego.time_at, (turn.middle, turn.start, turn.end))
            yield Event("turn", time_s, EGO, side_name(turn.leftward), start_s, end_s)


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
    return sum(leg.entry not in ("onward", "start") for leg in legs[1:]) <= changes
