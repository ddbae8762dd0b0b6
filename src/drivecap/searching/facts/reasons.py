"""The reasons for which a source could not be judged."""

from collections.abc import Iterator, Sequence

from drivecap.library.ledger import Progress
from drivecap.maneuvers.language.things import COMMON_CATEGORIES
from drivecap.scene import EGO
from drivecap.searching.facts.events import EventTables
from drivecap.searching.query import form
from drivecap.searching.query.form import Condition

NOT_INDEXED = "its road users are not indexed; run `drivecap index`"
CHANGED = "it changed during the search; search again"
ENDS_TOO_SOON = "it ends too soon to tell what does not follow"
NO_PICTURES = "it has no camera pictures"

_NO_DIRECTION = "some crossings have no direction; `drivecap index` gives one to those that were detected"
_IN_PART = "some of what is asked is not known of every road user"
_LINKS_OF_HEADINGS = {"facing", "oncoming_to", "same_direction_as", "in_lane_next_to"}
_LINKS_OF_SPEEDS = {"approaching", "following", "passing", "crossing_path_of"}
_STATE_NEEDS = {
    "moving": ["speeds"],
    "parked": ["speeds", "map"],
    "turning": ["headings"],
    "changing_lane": ["map"],
    "with_traffic": ["map"],
    "against_traffic": ["map"],
}


def why_unjudged(
    conditions: Sequence[Condition], events: EventTables, source: int, states: Progress | None
) -> str:
    """Return the likeliest cause for which some of a query's conditions are unknown in a source."""
    lacks = states.details["lacks"] if states else {}
    for condition in conditions:
        if isinstance(condition, form.InEvent):
            unknown = events.unknown(events.kinds_of(condition))
            for reason in unknown.filter(source=source)["reason"]:
                return reason
            if condition.direction and events.fitting(condition).filter(source=source, direction="").height:
                return _NO_DIRECTION
    if states is None:
        return NOT_INDEXED
    labelled = states.details["categories"]
    for condition in conditions:
        if isinstance(condition, form.Is) and labelled is not None and "tracks" not in lacks:
            asked = condition.categories
            if asked and not asked & {*labelled, *COMMON_CATEGORIES}:
                return f"its tracks have no such category as {condition.any_of[0].lower().replace('_', ' ')}"
    asked_for = [need for condition in conditions for need in _needs(condition)]
    needs = [
        "tracks",
        *sorted(asked_for, key=lambda need: (need != "ego", need in ("surroundings", "track_ends"))),
    ]
    lacks = lacks | {"track_ends": "acceleration is unknown at a track's ends, or where it is noisy"}
    if any(each.type == "looks" for each in conditions):
        lacks = lacks | {
            "looks": "some road users are not seen well enough" if states.details["views"] else NO_PICTURES
        }
        needs.insert(len(needs) if states.details["views"] else 1, "looks")
    return next((lacks[need] for need in needs if need in lacks), _IN_PART)


def _needs(condition: Condition) -> Iterator[str]:
    if isinstance(condition, form.Ego) or (isinstance(condition, form.Is) and condition.any_of == (EGO,)):
        yield "ego"
    elif isinstance(condition, form.At):
        yield "map"
    elif isinstance(condition, form.Measure):
        yield from ["speeds"] if condition.of == "speed_mps" else ["speeds", "track_ends"]
    elif isinstance(condition, form.InState):
        yield from _STATE_NEEDS[condition.name]
    elif isinstance(condition, form.InEvent):
        yield from ["map"] if condition.in_junction is not None or condition.marking else []
        yield from ["meters", "speeds"] if condition.where else []
    elif isinstance(condition, form.Related):
        yield from ["meters"] if condition.distance_m else []
        yield from ["headings"] if _LINKS_OF_HEADINGS & set(condition.links) else []
        yield from ["speeds"] if _LINKS_OF_SPEEDS & set(condition.links) else []
        yield "surroundings"
