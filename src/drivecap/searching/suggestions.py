"""What the search box offers: words to complete, and whole searches that find something in a library."""

import math
from collections.abc import Iterator
from typing import Any

from drivecap.library.contents import Contents
from drivecap.maneuvers.language.sentences import plural
from drivecap.maneuvers.language.things import GROUPS
from drivecap.scene import EGO
from drivecap.searching.event_sentence import sentence

_MOST_KINDS = 4
_NAMES = {
    "cut_in": "cut-ins",
    "cut_out": "cut-outs",
    "hard_braking": "hard braking",
    "pull_away": "pull-aways",
    "lead_braking": "lead vehicle braking",
    "turn_in": "turn-ins",
    "turn_out": "turn-outs",
    "overtake": "overtaking",
    "overtaken": "being overtaken",
    "tailgating": "tailgating",
    "incident": "crashes and near misses",
    "wrong_way": "wrong-way driving",
}


def kind_names(contents: Contents) -> dict[str, str]:
    """Return each kind's name in plain words, by which a search finds it. A user's own kinds keep theirs."""
    spaced = {kind: kind.replace("_", " ") for kind in contents.kinds}
    return {
        kind: words if kind in contents.own_kinds else _NAMES.get(kind, plural(words))
        for kind, words in spaced.items()
    }


def completions(contents: Contents) -> dict[str, str]:
    """Return the names that a search knows, each with what it names."""
    return {
        **{name: "zone" if is_zone else "line" for name, is_zone in contents.places.items()},
        **dict.fromkeys(contents.direction_names, "direction"),
        **dict.fromkeys(kind_names(contents).values(), "event"),
        **dict.fromkeys((name.replace("_", " ") for name in GROUPS), "thing"),
    }


def searches_that_work(contents: Contents) -> list[str]:
    """Return searches for the riskiest event of several kinds, and some with a number, in that order."""
    events = contents.standing_events.sort_values("risk", ascending=False, kind="stable")
    firsts: list[Any] = events.drop_duplicates("kind").head(_MOST_KINDS).to_dict("records")
    names = kind_names(contents)
    # Without its distance and its evidence, an event's sentence is a search for its like.
    bare = {"distance_m": math.nan, "conflict": None}
    told = (
        names[each["kind"]]
        if each["kind"] == "incident"
        else sentence(each | bare, contents.wordings).rstrip(".")
        for each in firsts
    )
    return [words[0].lower() + words[1:] for words in (*told, *_with_numbers(firsts, names))]


def _with_numbers(events: list[dict[str, Any]], names: dict[str, str]) -> Iterator[str]:
    others = [each for each in events if each["kind"] != "incident"]
    if near := next((it for it in others if it["track_id"] != EGO and it["distance_m"] > 0), None):
        yield f"{names[near['kind']]} closer than {5 * (near['distance_m'] // 5 + 1):.0f} m"
    if fast := next((it for it in others if it["track_id"] == EGO and it["ego_speed_mps"] > 3), None):
        yield f"{names[fast['kind']]} above {10 * (3.6 * fast['ego_speed_mps'] // 10):.0f} km/h"
