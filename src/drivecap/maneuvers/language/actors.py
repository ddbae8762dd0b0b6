"""The words with which a text names road users."""

import re
from dataclasses import dataclass

from drivecap.models.zero_shot import PAINTS

COLORS = {**{name: name for name in PAINTS}, "grey": "gray", "silver": "gray"}
EGO = "ego"
ANY = "vehicle"
_GROUPS = {
    EGO: r"(?:ego|camera|dashcam|recording|our|host)[- ](?:car|vehicle)|ego|we|the driver",
    "pickup": r"pick-?up(?: truck)?s?",
    "car": r"cars?|sedans?|suvs?|hatchbacks?|taxis?|coupes?|wagons?|jeeps?",
    "van": r"(?:mini)?vans?",
    "truck": r"trucks?|lorr(?:y|ies)|semis?|trailers?",
    "bus": r"bus(?:es)?|coach(?:es)?",
    "motorcycle": r"motorcycl(?:e|ist)s?|motorbikes?|scooters?",
    "cyclist": r"(?:bi)?cyclists?|bicycles?|bikes?|riders?",
    "pedestrian": r"pedestrians?|persons?|people|m[ae]n|wom[ae]n|child(?:ren)?",
    ANY: r"vehicles?|traffic(?! (?:lights?|signs?|signals?|cones?|islands?|cameras?|video)\b)",
}
# By the noun of an actor's category: the groups that may name it.
ALLOWED_GROUPS = {
    "car": {"car", "van", "pickup", ANY},
    "truck": {"truck", "pickup", "van", ANY},
    "trailer": {"truck", ANY},
    "bus": {"bus", ANY},
    "motorcycle": {"motorcycle", ANY},
    "cyclist": {"cyclist"},
    "pedestrian": {"pedestrian"},
    "vehicle": {"car", "van", "pickup", "truck", "bus", ANY},
}

_COLOR = "|".join(COLORS)
_ACTOR = re.compile(
    rf"\b(?:(?P<color>{_COLOR})(?:[- ](?!and\b)[a-z]+){{0,2}}? )?"
    rf"(?:{'|'.join(f'(?P<{group}>{words})' for group, words in _GROUPS.items())})\b(?!'s| (?:lanes?"
    r"|stops?|crossings?|parks?|paths?|shelters?|signs?|racks?)\b)"
)
_OBJECT_OF = re.compile(
    r"\b(?:of|behind|beside|past|near|from|to|with|toward|towards|follow(?:s|ing)?|overtak\w+|pass(?:es|ing)?)"
    r" (?:(?:an?|the|another|same|other) )*$"
)


@dataclass(frozen=True)
class Actor:
    """A road user as a sentence names it. `start` and `end` are the positions of its words."""

    group: str
    color: str
    start: int
    end: int
    is_object: bool  # as in "behind a truck", where it is not the one who acts
    is_bare: bool  # "the car" and nothing more, which is what models often call the ego


def find_actors(sentence: str) -> list[Actor]:
    """Return the road users that a lower-case sentence names, in its order."""
    actors = []
    for match in _ACTOR.finditer(sentence):
        before = sentence[: match.start()]
        group = next(name for name in _GROUPS if match[name])
        is_bare = match[0] in ("car", "vehicle") and before.endswith("the ")
        is_object = bool(_OBJECT_OF.search(before)) and not before.endswith(("video of a ", "view of a "))
        actors.append(Actor(group, COLORS.get(match["color"], ""), *match.span(), is_object, is_bare))
    return actors
