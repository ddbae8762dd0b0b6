"""The rules for the ego's lane changes and turns."""

from collections.abc import Iterator

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, Synonym, finds
from drivecap.maneuvers.rules.words import MOVE, OTHERS_LANE_CHANGE, OTHERS_TURN, TURN
from drivecap.maneuvers.turning import find_turns
from drivecap.scene import EGO

LANE_CHANGE = Kind(
    "lane_change",
    needs=["course"],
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
    return sum(leg.entry != "onward" for leg in legs[1:]) <= changes
