"""An incident in one sentence, with its evidence."""

import math
from collections.abc import Mapping
from typing import Any

from drivecap.maneuvers.estimates import VIDEO
from drivecap.maneuvers.language.sentences import indefinite, noun
from drivecap.maneuvers.wording import fill
from drivecap.scene import EGO

# These two are between others, before a fixed camera.
BETWEEN_OTHERS = {
    "crossing_paths": "{actor} crosses the path of a vehicle",
    "collision_course": "{actor} is on a collision course with a vehicle until one brakes hard",
}
CONFLICTS = {
    **BETWEEN_OTHERS,
    "ahead": "{actor} is in the way close ahead",
    "behind": "{actor} closes in from behind",
    "crossing": "{actor} crosses[ from the {side}]",
    "merging": "{actor} moves in[ from the {side}]",
    "oncoming": "{actor} comes head-on",
    "spinning": "{actor} spins into the lane[ from the {side}]",
    "jolt": "the camera is jolted hard",
    "surge": "the view ahead changes abruptly, as in a crash or a near miss",
}
_WIDER_NAMES = {"pedestrian": "person", "car": "vehicle"}
_REACTIONS = {
    "brakes": "the ego car brakes hard",
    "swerves": "the ego car swerves",
    "stops": "the ego car stops",
    "stops_sharply": "the ego car stops sharply",
    "actor_brakes": "it brakes hard",
    "actor_swerves": "it swerves",
}


def incident_sentence(event: Mapping[str, Any]) -> str:
    """Put a detected incident's row into words. They speak of contact only where that was measured."""
    name = noun(event["category"])
    is_of_others = event["conflict"] in BETWEEN_OTHERS
    # So near a camera, a rider's bike is often out of the picture, or is taken for a car.
    name = _WIDER_NAMES.get(name, name) if event["evidence"] == VIDEO and not is_of_others else name
    clause = fill(
        CONFLICTS[event["conflict"]],
        "something" if event["track_id"] == EGO else indefinite(name),
        event["side"],
    )
    if event["contact"] is True:
        clause += ", and there is contact"
    elif math.isfinite(event["pet_s"]) and is_of_others:
        clause += f", and the two pass the same spot about {event['pet_s']:.1f} s apart"
    elif math.isfinite(event["pet_s"]):
        clause += f", {event['pet_s']:.1f} s before or after the ego car is at the same spot"
    elif math.isfinite(event["min_ttc_s"]):
        about = "about " if event["evidence"] == VIDEO else ""
        clause += f", {about}{max(event['min_ttc_s'], 0.1):.1f} s from collision"
    clause += f"; {_REACTIONS[event['reaction']]}" if event["reaction"] else ""
    return f"{clause[0].upper()}{clause[1:]}."
