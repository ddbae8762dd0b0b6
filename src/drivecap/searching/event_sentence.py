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
    return f'{said[:-1]} "{event["marking"]}".' if is_at_a_place else said
