"""One row of the events table in words."""

from collections.abc import Mapping
from typing import Any

from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.estimates import VIDEO
from drivecap.maneuvers.language.facts import Fact
from drivecap.maneuvers.language.incidents import CONFLICTS, incident_sentence
from drivecap.maneuvers.language.sentences import event_sentences
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.scene import EGO
from drivecap.scene.directions import Way, direction_phrase


def sentence(event: Mapping[str, Any], wordings: Mapping[str, str]) -> str:
    """Put one row of the events table into words. `wordings` are those of the users' own kinds."""
    kind = event["kind"]
    if isinstance(event.get("conflict"), str) and event["conflict"] in CONFLICTS:
        return incident_sentence(event)
    letter = "" if event["track_id"] == EGO or kind in EGO_KINDS else "A"
    fact = Fact(
        kind,
        event["side"],
        event["category"],
        letter,
        distance_m=event["distance_m"],
        track_id=event["track_id"],
        wording=wordings.get(kind, ""),
        is_estimate=event["evidence"] == VIDEO,
    )
    said = event_sentences([fact])[0]
    is_at_a_place = (
        kind in AT_PLACES and not fact.wording and isinstance(event["marking"], str) and event["marking"]
    )
    if not is_at_a_place:
        return said
    way = way_of(event)
    going = f" {direction_phrase(way.direction_name or way.direction)}" if way.direction else ""
    return f'{said[:-1]} "{event["marking"]}"{going}.'


def way_of(event: Mapping[str, Any]) -> Way:
    """Return the way in which a row of the events table crosses its line, which is empty for other kinds."""
    return Way.of(event.get("direction"), event.get("direction_name"))
