"""The words of the grammar. In each pattern, a space stands for any run of spaces or hyphens."""

from typing import NamedTuple

from drivecap.maneuvers.language.scenery import CONDITION_ADJECTIVES, CONDITION_NOUNS
from drivecap.maneuvers.language.things import EGO, OBJECT
from drivecap.searching.query.form import (
    At,
    Condition,
    InState,
    Is,
    Link,
    Measure,
    Not,
    Place,
    Range,
    Related,
    all_of,
)

SIDE = "(?P<side>left|right)"
THE = "(?:(?:the|an?|its|their|our|my|his|her) )?"
OUR_LANE = "(?:our|my|the ego(?: (?:car|vehicle))?(?:'s)?|ego(?:'s)?) (?:lane|path)"
IS_EGO = Is(any_of=(EGO,))


class Noun(NamedTuple):
    """The meaning of a word for a road user. One that `needs_a_look` has no category of its own."""

    things: tuple[str, ...]
    needs_a_look: bool = False


EGO_WORDS = (
    "(?:ego|camera|dashcam|recording|host|own|autonomous) (?:car|vehicle)|(?:our|my) (?:car|vehicle)"
    "|ego|av|we|us|i|me|the driver"
)
NOUNS: list[tuple[str, Noun]] = [
    ("vehicles?", Noun(("vehicle",))),
    ("road users?|actors?|agents?|traffic participants?", Noun(("road_user",))),
    ("objects?|things?|obstacles?|something|anything", Noun((OBJECT,))),
    ("(?:passenger |regular )?cars?|(?:passenger|regular) vehicles?|automobiles?", Noun(("car",))),
    (
        "sedans?|saloons?|suvs?|hatchbacks?|taxis?|taxi cabs?|cabs?|coupes?|jeeps?|limousines?"
        "|convertibles?|hearses?",
        Noun(("car",), True),
    ),
    ("(?:mini)?vans?|pick ?ups?(?: trucks?)?|ambulances?", Noun(("car", "truck", "LARGE_VEHICLE"), True)),
    ("minibus(?:es)?", Noun(("car", "bus"), True)),
    ("trucks?|lorry|lorries|hgvs?", Noun(("truck",))),
    ("box (?:trucks?|lorry|lorries)", Noun(("BOX_TRUCK",))),
    ("semis?(?: trucks?)?|truck cabs?|tractor trailers?", Noun(("TRUCK_CAB",))),
    ("(?:large|heavy) vehicles?", Noun(("LARGE_VEHICLE", "truck", "bus"))),
    ("(?:vehicular )?trailers?", Noun(("trailer",))),
    ("message board(?: trailer)?s?", Noun(("MESSAGE_BOARD_TRAILER",))),
    ("traffic light trailers?", Noun(("TRAFFIC_LIGHT_TRAILER",))),
    ("bus(?:s?es)?|coach(?:es)?", Noun(("bus",))),
    ("(?:city|transit) bus(?:es)?", Noun(("BUS", "ARTICULATED_BUS"))),
    ("school bus(?:es)?", Noun(("SCHOOL_BUS",))),
    ("(?:articulated|bendy) bus(?:es)?", Noun(("ARTICULATED_BUS",))),
    ("trams?|trains?|streetcars?|rail(?:ed)? vehicles?", Noun(("RAILED_VEHICLE",))),
    ("motorcycles?|motorbikes?|mopeds?", Noun(("motorcycle",))),
    ("motorcyclists?|(?:motorcycle|motorbike|moped) riders?", Noun(("MOTORCYCLIST",))),
    ("scooter(?: rider)?s?", Noun(("motorcycle", "WHEELED_RIDER", "WHEELED_DEVICE"))),
    ("cyclists?|riders?", Noun(("cyclist",))),
    ("bicyclists?|bikers?|(?:bicycle|bike) riders?", Noun(("BICYCLIST",))),
    ("bicycles?|bikes?", Noun(("bicycle",))),
    ("wheeled riders?|skateboarders?", Noun(("WHEELED_RIDER",))),
    ("wheeled devices?|segways?|skateboards?|e scooters?", Noun(("WHEELED_DEVICE",))),
    ("wheelchairs?(?: users?)?", Noun(("WHEELCHAIR",))),
    ("strollers?|prams?|pushchairs?|buggy|buggies", Noun(("STROLLER",))),
    ("pedestrians?|persons?|people|someone|somebody|walkers?|humans?", Noun(("pedestrian",))),
    ("man|men|woman|women|child|children|kids?|joggers?", Noun(("pedestrian",), True)),
    (
        "official signalers?|flaggers?|crossing guards?|traffic (?:controllers?|officers?)",
        Noun(("OFFICIAL_SIGNALER",)),
    ),
    ("dogs?", Noun(("DOG",))),
    ("animals?", Noun(("animal",))),
    ("(?:construction |traffic )?cones?", Noun(("cone",))),
    ("(?:construction |traffic )?barrels?", Noun(("barrel",))),
    ("construction (?:items?|objects?|equipment)", Noun(("construction_item",))),
    ("bollards?", Noun(("BOLLARD",))),
    ("stop signs?", Noun(("STOP_SIGN",))),
    ("(?:mobile )?pedestrian crossing signs?", Noun(("MOBILE_PEDESTRIAN_CROSSING_SIGN",))),
    ("(?:traffic |road )?signs?", Noun(("sign",))),
]
# These go with a person, or hang on a vehicle.
COMPANIONS = frozenset({"STROLLER", "DOG", "WHEELCHAIR", "trailer", "bicycle"})

MOVING = InState(name="moving")
STANDING = Not(condition=MOVING)
PARKED = InState(name="parked")
WAITING = all_of(STANDING, Not(condition=PARKED))
ACCELERATING = Measure(of="acceleration_mps2", min=1)
BRAKING = Measure(of="acceleration_mps2", max=-1)
SLOW = all_of(MOVING, Measure(of="speed_mps", max=4))
FAST = Measure(of="speed_mps", min=15)
ROADWORKS = Related(other=Is(any_of=("construction_item",)), count=Range(min=2))
CROSSING_THE_ROAD = all_of(
    MOVING,
    At(place="road"),
    Not(condition=InState(name="with_traffic")),
    Not(condition=InState(name="against_traffic")),
)
GO = (
    "(?:driv(?:es?|ing)|mov(?:es?|ing)|travell?(?:s|ing)?|go(?:es|ing)?|rid(?:es?|ing)|walk(?:s|ing)?"
    "|navigat(?:es?|ing)|head(?:s|ing)|proceed(?:s|ing)?|cruis(?:es?|ing)|cycl(?:es|ing))"
)
HARD = (
    "(?:hard|harsh(?:ly)?|heav(?:y|ily)|sudden(?:ly)?|sharp(?:ly)?|abrupt(?:ly)?|aggressive(?:ly)?"
    "|rapid(?:ly)?|quickly|strongly|emergency)"
)
BRAKE = "(?:brak(?:es?|ed|ing)|decelerat(?:es?|ed|ing|ion)|slow(?:s|ed|ing)?(?: down))"
_SPEED_UP = "(?:accelerat(?:es?|ed|ing|ion)|speed(?:s|ing)? up)"
_DENSE = "(?:dense|heavy|busy|congested)"

ADJECTIVES: list[tuple[str, Condition | None]] = [
    ("any|some|all|every|single", None),
    ("moving|driving|walking|riding|travell?ing", MOVING),
    ("active", Not(condition=PARKED)),
    ("stopped|stationary|standing|static|still|halted", STANDING),
    ("waiting", WAITING),
    ("parked", PARKED),
    ("accelerating", ACCELERATING),
    ("braking|slowing|decelerating", BRAKING),
    ("turning", InState(name="turning")),
    ("left turning", InState(name="turning", side="left")),
    ("right turning", InState(name="turning", side="right")),
    ("lane changing|merging", InState(name="changing_lane")),
    ("slow(?: moving)?", SLOW),
    ("fast(?: moving)?", FAST),
]
# These mean the same of the ego as of anyone else.
STATES: list[tuple[str, Condition]] = [
    (f"{GO}|in motion", MOVING),
    (f"(?:{GO} )?(?:slowly|at (?:a )?(?:low|slow) speeds?)", SLOW),
    (
        f"(?:{GO} )?at (?:a )?(?:crawl(?:ing)?|walking)(?: speed| pace)?|crawl(?:s|ing)|creep(?:s|ing)",
        all_of(MOVING, Measure(of="speed_mps", max=2)),
    ),
    (f"(?:{GO} )?(?:fast|quickly|at (?:a )?high speeds?)", FAST),
    ("run(?:s|ning)(?! (?:a|the) )|jog(?:s|ging)", Measure(of="speed_mps", min=2.2)),
    (
        f"{GO} straight(?: on| ahead)?",
        all_of(MOVING, Not(condition=InState(name="turning")), Not(condition=InState(name="changing_lane"))),
    ),
    ("stopped|stationary|stand(?:s|ing)?(?: still)?|at (?:a )?(?:standstill|rest)", STANDING),
    ("wait(?:s|ing)?", WAITING),
    ("parked", PARKED),
    (_SPEED_UP, ACCELERATING),
    (
        f"{_SPEED_UP} (?:{HARD}|fast)|{HARD} {_SPEED_UP}|(?:with )?high acceleration",
        Measure(of="acceleration_mps2", min=2.5),
    ),
    (f"{BRAKE}|slow(?:s|ing)", BRAKING),
    (
        "(?:with |has |having |experienc(?:es|ing) )?(?:a )?(?:high|strong) lateral acceleration"
        "|corner(?:s|ing) (?:hard|fast)",
        Measure(of="lateral_acceleration_mps2", min=2.5),
    ),
    (f"(?:{GO} )?with (?:the )?(?:vehicle |flow of )?(?:traffic|flow)", InState(name="with_traffic")),
    (
        f"(?:{GO} )?(?:in|through|into|inside) {THE}(?:construction (?:zone|area|site)|work zone|roadworks)",
        ROADWORKS,
    ),
    (
        f"in {_DENSE} traffic|surrounded by (?:vehicles|cars|traffic)",
        Related(
            other=all_of(Is(any_of=("vehicle",)), Not(condition=PARKED)),
            distance_m=Range(max=20),
            count=Range(min=5),
        ),
    ),
    (f"off {THE}road|on {THE}(?:sidewalk|pavement|footpath)", Not(condition=At(place="road"))),
]
PLACES: list[tuple[str, Place]] = [
    ("junctions?|intersections?|crossroads", "junction"),
    ("(?:designated |marked )?(?:(?:pedestrian |zebra )?crossings?|cross ?walks?)", "crossing"),
    ("road(?:way)?|street|drivable area|carriageway", "road"),
    ("(?:bike|bicycle|cycle) (?:lanes?|paths?)", "bike_lane"),
    ("bus lanes?", "bus_lane"),
    ("(?:vehicle|car|traffic|driving) lanes?", "vehicle_lane"),
]

_AT = "(?:to|on|at|in) (?:the |its |their |our |my |his |her )?"
_HAND = "(?: hand)?(?: side)?"
# These may stand with no object, which is then the ego, or the one whom the words are about.
POSITIONS: list[tuple[str, tuple[Link, ...]]] = [
    ("(?:up )?ahead", ("ahead_of",)),
    ("in front", ("ahead_of",)),
    (f"behind|{_AT}(?:rear|back)(?= of)|{_AT}rear", ("behind",)),
    (f"{_AT}left{_HAND}|left(?= of)", ("left_of",)),
    (f"{_AT}right{_HAND}|right(?= of)", ("right_of",)),
    (
        "beside|alongside|next to|adjacent to|abreast|(?:to|on) (?:either|any|one|the|its) side"
        "|on both sides",
        ("beside",),
    ),
    (f"{_AT}front left|ahead (?:and )?(?:to|on) the left", ("ahead_left_of",)),
    (f"{_AT}front right|ahead (?:and )?(?:to|on) the right", ("ahead_right_of",)),
    (f"{_AT}(?:back|rear) left|behind (?:and )?(?:to|on) the left", ("behind_left_of",)),
    (f"{_AT}(?:back|rear) right|behind (?:and )?(?:to|on) the right", ("behind_right_of",)),
    (
        f"in (?:the )?same lane|in (?:{OUR_LANE}|its lane)|shar(?:es?|ing) (?:an? |the |its )?(?:same )?lane",
        ("in_line_with",),
    ),
    ("in (?:the |an? )?(?:next|adjacent|neighbou?ring) lane", ("in_lane_next_to",)),
    (
        "in (?:the |an? )?(?:oncoming|opposite|opposing) (?:lane|direction)|oncoming|coming the other way",
        ("oncoming_to",),
    ),
    ("in (?:the )?same direction|the same way", ("same_direction_as",)),
    ("near(?:by)?(?: to)?|close (?:to|by)|around|in the vicinity", ()),
]
_TOWARD = "towards?"
# These are verbs with an object.
ACTIONS: list[tuple[str, tuple[Link, ...]]] = [
    ("follow(?:s|ing)?", ("following",)),
    (f"fac(?:es?|ing)(?: {_TOWARD})?|look(?:s|ing) (?:at|{_TOWARD})|pointing (?:at|{_TOWARD})", ("facing",)),
    (
        f"approach(?:es|ing)?|(?:{GO} |com(?:es|ing) )?{_TOWARD}|clos(?:es|ing) in on|nearing",
        ("approaching",),
    ),
    (f"pass(?:es|ing)?(?: by)?|overtak(?:es?|ing)|(?:{GO} )?past", ("passing",)),
    (f"cross(?:es|ing)? (?:in front of|ahead of|{THE}path of)|cut(?:s|ting)? across", ("crossing_path_of",)),
]
PASSIVES: list[tuple[str, tuple[Link, ...]]] = [
    ("followed|tailgated", ("following",)),
    ("approached", ("approaching",)),
    ("passed|overtaken", ("passing",)),
    ("crossed", ("crossing_path_of",)),
]

# The frames are judged on these, wherever they stand.
_CONDITION = "|".join(CONDITION_NOUNS.values())
_WEATHER = "|".join(CONDITION_ADJECTIVES.values())
SCENERY = (
    f"(?:at|by|during(?: the)?|in the|in) (?:(?:heavy |light )?(?:{_CONDITION})|dark(?:ness)?|sun)"
    f"|(?:when|while) it(?: is|'s) (?:{_WEATHER}|dark)"
)
BEFORE_AN_EVENT = f"{CONDITION_NOUNS['night']}|{CONDITION_NOUNS['day']}|{_WEATHER}|highway|motorway|urban"
PREPOSITIONS = (
    "in|on|at|with|near|next|beside|by|under|over|above|below|along|across|through|behind|between|among|from|to|of|outside"
    "|inside|into|onto|towards?|around|against|past|during|for|beneath|down|up|off|alongside"
)
CONNECTIVES = (
    "and|or|but|while|whilst|when|whenever|where|as|then|that|who|which|after|before|until|if|unless"
)
NEGATIONS = r"no|not|never|without|none|neither|nor|nobody|nothing|except|excluding|non|\w+n't"
AUXILIARIES = "is|are|was|were|am|be|been|being|has|have|had|does|do|did|gets?|getting|there|it|they"
# No picture shows these, so they are not left to the pictures.
NOT_VISIBLE = (
    r"illegal\w*|legal|unsafe|safe|reckless|careless|aggressive|erratic|drunk|distracted|unusual|rare|interesting|unexpected"
    r"|sudden|abrupt|smooth|gentle|late|early|first|last|second|third|next|previous|closest|nearest|farthest|fastest|slowest"
    r"|faster|slower|closer|farther|than|speeding|yield\w*|fail\w*|forced?|forcing|caus\w+|because"
    r"|unprotected|almost|about to"
    r"|twice|again|always|often|too|dangerous|risky|revers\w+|swerv\w+|weav\w+|drift\w*|signal\w*|indicat\w+|occluded|hidden"
    r"|cuts?|cutting|merg\w+|brak(?:es|ing)|accelerat\w+|overtak\w+|tailgat\w+|approaching|each other"
    r"|(?:opposite|same|different) directions?"
)
