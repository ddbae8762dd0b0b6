"""The words for kinds of event, and for what can be said of one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from drivecap.maneuvers import BUILT_IN, EGO_KINDS, ROADSIDE, Kind
from drivecap.maneuvers.language.patterns import kind_named, wording_pattern
from drivecap.maneuvers.wording import ACTOR
from drivecap.searching.parser.lexicon import BRAKE, GO, HARD, OUR_LANE, SIDE, THE
from drivecap.searching.parser.quantities import ACCELERATION, LENGTH, SPEED, TIME, read_quantity
from drivecap.searching.parser.scanner import Scanner
from drivecap.searching.query.form import Condition, InEvent, Range, any_of

_CUT = "cut(?:s|ting)?"
_MOVE = "(?:mov|merg|chang|swerv|squeez)(?:es?|ed|ing)|pull(?:s|ed|ing)?"
_US = "(?:me|us|(?:the )?ego(?: car| vehicle)?)"
_NEARLY = "(?:almost|nearly)"
_HITS = "hit(?:s|ting)?|crash(?:es|ed|ing)? into|collid(?:es?|ed|ing) with"
_TURN = "turn(?:s|ed|ing)?"
TURNS = f"{_TURN}|(?:mak(?:es?|ing)|tak(?:es?|ing)) an? (?:{SIDE}(?: hand)? )?turn"
CHANGES_LANE = (
    "(?:chang(?:es?|ed|ing)|switch(?:es|ed|ing)?) lanes?|merg(?:es?|ing)"
    f"|(?:mak(?:es?|ing)|do(?:es|ing)|perform(?:s|ing)?) an? (?:{SIDE} )?lane change"
)
BRAKES_HARD = (
    f"{BRAKE} {HARD}|{HARD} {BRAKE}|{HARD} stop(?:s|ping)?|stop(?:s|ping) {HARD}|slam(?:s"
    "|ming)? on the brakes"
)
STOPS = "stop(?:s|ping)?(?! (?:signs?|lines?))|com(?:es?|ing) to a (?:stop|halt|standstill)|halts"
PULLS_AWAY = (
    "(?:pull(?:s|ed|ing)?|driv(?:es?|ing)|mov(?:es?|ing)|set(?:s|ting)?) (?:away|off)|start(?:s"
    "|ing)? (?:moving|to move)"
)
WRONG_WAY = f"(?:{GO} )?(?:(?:in )?{THE}wrong (?:way|direction)|against {THE}(?:flow of )?(?:traffic|flow))"
CROSSES = f"cross(?:es|ed|ing)?(?: {THE}(?:road|street))?|jaywalk(?:s|ing)?"

CRASH = "crash(?:es)?|collisions?|accidents?"
# Each stands for the event with no subject. A kind's own name always does too.
EVENT_NOUNS = [
    (f"cut ?ins?|cut offs?|(?:being|getting) cut off|{_CUT} in", "cut_in"),
    (f"cut ?outs?|{_CUT} out", "cut_out"),
    ("lane changes?|lane changing", "lane_change"),
    ("turns?", "turn"),
    (f"{HARD} (?:brakings?|brakes?|stops?|decelerations?)", "hard_braking"),
    ("stops?(?! (?:signs?|lines?))", "stop"),
    ("pull ?aways?", "pull_away"),
    (
        "(?:lead(?:ing)? (?:car|vehicle)|(?:car|vehicle) (?:ahead|in front)) (?:is )?brak(?:es"
        f"|ing)(?! {HARD})",
        "lead_braking",
    ),
    ("turn ins?", "turn_in"),
    ("turn outs?", "turn_out"),
    ("overtakes|overtaking(?! (?:an?|the|another) )", "overtake"),
    ("pedestrian crossings(?! ahead)|jaywalk(?:ers?|ing)", "pedestrian_crossing"),
    ("queues?(?: of (?:traffic|cars|vehicles))?|queue?ing traffic|traffic jams?|tailbacks?", "queue"),
    ("wrong way (?:drivers?|driving)", "wrong_way"),
    (
        f"(?:(?:car|traffic|road) )?(?:{CRASH})(?: or near miss(?:es)?)?"
        f"|near (?:miss(?:es)?|{CRASH})|close calls?"
        r"|(?:dangerous|risky|critical|unsafe) (?:moments?|situations?|events?|scenes?|driving)"
        r"|(?:something |anything )?danger(?:ous|s)?(?=\s*$)",
        "incident",
    ),
    ("swerves?|swerving|evasive (?:maneuvers?|manoeuvres?|moves?|steering)", "swerve"),
]
# Each says what another road user does to the ego.
ACTOR_VERBS = [
    (
        f"{_CUT} (?:in|{_US} off|off {_US}|into {OUR_LANE})(?: (?:in )?front of {_US}| ahead of {_US})?",
        "cut_in",
    ),
    (f"(?:{_MOVE})(?: lanes?)? (?:in)?to {OUR_LANE}|enter(?:s|ed|ing)? {OUR_LANE}", "cut_in"),
    (
        f"(?:{_MOVE}|{_CUT})(?: in)? (?:in front|ahead) of {_US}|(?:merg(?:es|ing)|{_CUT}) (?:in front"
        "|ahead)(?! of)",
        "cut_in",
    ),
    (
        f"{_CUT} out(?: of {OUR_LANE})?|(?:{_MOVE}) out of {OUR_LANE}|(?:leav(?:es?|ing)|exit(?:s"
        f"|ing)?) {OUR_LANE}",
        "cut_out",
    ),
    (f"brak(?:es|ing) in front(?: of {_US})?(?! of)", "lead_braking"),
    (f"{_TURN} in(?= from|\\s*$)|{_TURN} into {OUR_LANE}", "turn_in"),
    (f"{_TURN} (?:off|out)", "turn_out"),
    (f"{_TURN}(?: left| right)? across (?:{OUR_LANE}|{_US})", "oncoming_turn"),
    (f"(?:overtak(?:es?|ing)|pass(?:es|ing)) {_US}", "overtaken"),
    (f"(?:{_NEARLY} )?(?:{_HITS}) {_US}", "incident"),
]
# Each says what the ego does, and the other road user may follow.
EGO_VERBS = [
    ("overtak(?:es?|ing)", "overtake"),
    ("(?:being )?overtaken(?: by)?", "overtaken"),
    ("(?:being )?cut off(?: by)?", "cut_in"),
    ("tailgat(?:es?|ing)", "tailgating"),
    (f"(?:{_NEARLY} )?(?:{_HITS})|{_NEARLY} crash(?:es|ed|ing)?|crash(?:es|ed|ing)", "incident"),
]
_COLUMNS = [
    ("time to collision|ttc", ("min_ttc_s", TIME)),
    ("post encroachment time|pet", ("pet_s", TIME)),
    ("relative speed|closing speed", ("relative_speed_mps", SPEED)),
    ("lateral (?:speed|velocity)", ("actor_lateral_speed_mps", SPEED)),
    ("(?:peak )?deceleration", ("peak_deceleration_mps2", ACCELERATION)),
    ("(?:time )?headway|time gap", ("headway_s", TIME)),
    ("gap|clearance", ("gap_m", LENGTH)),
    ("distance", ("distance_m", LENGTH)),
    ("duration", ("duration_s", TIME)),
    ("(?:ego|our) speed", ("ego_speed_mps", SPEED)),
    ("(?:actor|its) speed", ("actor_speed_mps", SPEED)),
]
_CLOSE_M = 15.0
_RISKY_TTC_S = 3.0
_RISKY_HEADWAY_S = 1.0


class NamedKind(NamedTuple):
    """A kind as some words have named it. Within a wording, `actor_at` is where its actor begins."""

    kind: Kind
    side: str | None = None
    actor_at: int | None = None


def is_the_egos_own(kind: Kind) -> bool:
    """Tell whether the ego is the actor of a kind's events."""
    return (
        kind.name in EGO_KINDS
        if kind is BUILT_IN.get(kind.name)
        else kind.by_ego and ACTOR not in kind.wording
    )


def read_event_noun(scanner: Scanner) -> Kind | None:
    """Take the name of a kind, or other words for it."""
    wordings = scanner.vocabulary.wordings
    names = (
        (f"{name_words(name)}s?", name)
        for name in (*wordings, *BUILT_IN, *ROADSIDE)
        if name != "stop" or name in wordings
    )
    found = scanner.choose([*names, *EVENT_NOUNS])
    return kind_named(found[1], wordings.get(found[1], "")) if found else None


def read_wording(scanner: Scanner, subject: str) -> NamedKind | None:
    """Take the wording of a kind that has no other words, after its `subject`: ego, other, or none."""
    rest = scanner.text[scanner.at :]
    found = []
    for kind in _worded_kinds(scanner.vocabulary.wordings):
        fits = {"ego": kind.by_ego, "other": kind.by_actor}.get(subject, True)
        if fits and (match := wording_pattern(kind.wording).match(rest.lstrip())):
            found.append((match, kind))
    if not found:
        return None
    match, kind = max(found, key=lambda each: each[0].end())
    offset = scanner.at + len(rest) - len(rest.lstrip())
    scanner.at = offset + match.end()
    return NamedKind(
        kind,
        match.groupdict().get("side"),
        offset + match.start("actor") if "actor" in match.re.groupindex else None,
    )


def read_event_adjective(scanner: Scanner) -> dict[str, Any] | str | None:
    """Take a word before an event's name, and return the fields that it sets, or "risky"."""
    if side := scanner.take(f"{SIDE}(?: hand| side)?"):
        return {"side": side["side"]}
    if scanner.take("close|near|tight"):
        return {"where": {"distance_m": Range(max=_CLOSE_M)}}
    if scanner.take("visible"):
        return {"visible": True}
    return "risky" if scanner.take("dangerous|risky|critical|unsafe|near miss") else None


def risky(event: InEvent) -> Condition:
    """Return the condition that such an event leaves little time."""
    limits = ({"min_ttc_s": Range(max=_RISKY_TTC_S)}, {"headway_s": Range(max=_RISKY_HEADWAY_S)})
    return any_of(*(InEvent.model_validate({"kinds": event.kinds, "where": limit}) for limit in limits))


def read_detail(scanner: Scanner, kind: Kind, has_subject: bool) -> dict[str, Any] | None:
    """Take something that is said of an event, and return the fields of an `InEvent` that state it."""
    start = scanner.mark()
    if side := scanner.take(
        f"(?P<how>from|to|into|towards?|on) {THE}{SIDE}(?: hand)?(?: side| lane)?(?! of)|(?P<bare>left"
        "|right)(?! of| in front| ahead| behind)"
    ):
        # One who comes from the left goes to the right.
        is_opposite = (
            side["how"] not in (None, "on")
            and (side["how"] == "from") != kind.comes_from
            and " to the " in f" {kind.wording} ".replace("from", "to")
        )
        name = side["side"] or side["bare"]
        scanner.take(f"(?:(?:in)?to|from) {THE}(?:left|right)(?: lane| side)?")
        return {"side": {"left": "right", "right": "left"}[name] if is_opposite else name}
    if scanner.take(f"(?:in|at|on|inside) {THE}(?:junctions?|intersections?)"):
        return {"in_junction": True}
    if scanner.take(f"(?:outside(?: of)?|away from) {THE}(?:junctions?|intersections?)"):
        return {"in_junction": False}
    if line := scanner.take(
        f"(?:over|across|cross(?:es|ing)) {THE}((?:(?:double|solid|dashed|white|yellow) )+)(?:lines?"
        "|markings?)"
    ):
        return {"marking": "_".join(line[1].split())}
    if scanner.take("visible(?: in the (?:camera|picture))?|on camera|in view"):
        return {"visible": True}
    if scanner.take("(?:very )?close(?:ly)?(?! to| by)|at close range"):
        return {"where": {"distance_m": Range(max=_CLOSE_M)}}
    is_lasting = scanner.peek("for|lasting|lasts|taking|longer|shorter")
    scanner.take("with|at|for|lasting(?: for)?|lasts|taking|from|by")
    scanner.take("an?|the|its(?! speed)")
    scanner.take("min(?:imum)?|least")
    named = scanner.choose(_COLUMNS)
    scanner.take("speeds?")
    scanner.take("of|is|was")
    if quantity := read_quantity(scanner):
        scanner.take("of(?= time| headway| gap)")
        named = named or scanner.choose(_COLUMNS)
        speed = "actor_speed_mps" if has_subject else "ego_speed_mps"
        column, dimension = (
            named[1]
            if named
            else (
                {LENGTH: "distance_m", SPEED: speed, TIME: "duration_s"}.get(quantity.dimension),
                quantity.dimension,
            )
        )
        if dimension == LENGTH:
            scanner.take(f"(?:away|ahead|in front)(?: (?:of|from) {_US})?(?! of)|(?:of|from|to) {_US}")
        # "Within 5 s" is about what comes before or after.
        column = None if column == "duration_s" and not (named or is_lasting) else column
        is_of_another = scanner.peek("of|after|before|later|behind|from (?!the (?:left|right))\\w+")
        if (
            column
            and dimension == quantity.dimension
            and not is_of_another
            and not (column == "distance_m" and is_the_egos_own(kind))
        ):
            is_least = column == "duration_s" and quantity.value is not None
            return {"where": {column: Range(min=quantity.value) if is_least else quantity.bounds}}
    scanner.back_to(start)
    return None


def name_words(name: str) -> str:
    """Return a pattern for a name that a user gave, as the scanner sees it."""
    return r"\W*".join(map(re.escape, re.findall(r"[^\W_]+", name.lower()))) or r"(?!)"


def _worded_kinds(wordings: Mapping[str, str]) -> Iterator[Kind]:
    yield from (kind_named(name, wording) for name, wording in wordings.items() if wording)
    # A built-in kind that declares no synonyms is known by its wording alone.
    yield from (kind for name, kind in BUILT_IN.items() if not kind.synonyms and name not in wordings)
