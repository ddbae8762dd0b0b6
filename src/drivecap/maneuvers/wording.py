"""Wordings: the clauses that state events, such as "{actor} cuts in[ from the {side}]".

A part in brackets is dropped when the event has no side. Users write wordings too, so they are filled in by
plain replacement and never by `str.format`.
"""

import re

from drivecap.errors import InputError

ACTOR = "{actor}"
SIDE = "{side}"
EGO_CAR = "the ego car"
_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_SUBJECT = re.compile(rf"(?:{re.escape(ACTOR)}|{EGO_CAR}\b)(?:'s)?", re.IGNORECASE)


def check_wording(wording: str) -> None:
    """Raise an InputError that names the fault if `wording` is not a valid clause."""
    without_brackets = _OPTIONAL.sub(r"\1", wording)
    required = _OPTIONAL.sub("", predicate(wording))
    faults = {
        "may hold no placeholder but {actor} and {side}": re.search(
            r"[{}]", without_brackets.replace(ACTOR, " ").replace(SIDE, " ")
        ),
        "may hold each placeholder only once": wording.count(ACTOR) > 1 or wording.count(SIDE) > 1,
        "has brackets that are nested or not closed": re.search(r"[\[\]]", without_brackets),
        "may not have {actor} in brackets": any(ACTOR in part for part in _OPTIONAL.findall(wording)),
        "must be one clause on one line, with no full stop": not wording.isprintable()
        or re.search(r"[.!?][\"')]*(?:\s|$)", without_brackets),
        "must say what happens": not re.search(r"[^\W_]", required.replace(ACTOR, "").replace(SIDE, "")),
    }
    for fault, found in faults.items():
        if found:
            raise InputError(f"The wording {wording!r} {fault}.")


def fill(wording: str, actor: str, side: str) -> str:
    """Return the clause for one actor and side. With no side, "to the {side}" reads "to the side"."""
    clause = _OPTIONAL.sub(r"\1" if side else "", wording).strip()
    return clause.replace(SIDE, side or "side").replace(ACTOR, actor)


def predicate(wording: str) -> str:
    """Return the wording without its subject, if it opens with the actor or the ego car."""
    subject = _SUBJECT.match(wording)
    return wording[subject.end() :] if subject else wording
