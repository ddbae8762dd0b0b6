"""How many model-written queries are read as their writers meant them, and how fast."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pandas as pd

from benchmarks.common import timed
from drivecap.cli.benchmark import show
from drivecap.errors import InputError
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.language.things import categories_of
from drivecap.searching.parser.parse import Vocabulary, parse_text

QUERIES_PATH = Path(__file__).parent / "queries" / "typed_queries.jsonl"
SEALED_PATH = QUERIES_PATH.with_name("typed_queries_sealed.jsonl")
VOCABULARY = Vocabulary(
    places=dict.fromkeys(("Line 1", "north exit", "stop bar"), False)
    | dict.fromkeys(("Zone A", "loading bay", "box junction"), True)
)
_EGO = ("is", "ego")
_MOVING = ("state", "moving", None)
_SYMMETRIC = {"beside", "in_line_with", "in_lane_next_to", "oncoming_to", "same_direction_as"}
_DEFAULT_REACHES = (3, 5, 10, 12, 25, 30, 50, 100)
_SMALL_WORDS = r"\b(?:an?|the|in|on|at|of|by|with|and|is|it|during|while|when|near|through|under|to)\b"
_IMPLIED = {"pedestrian_crossing": "pedestrian", "cyclist_pass": "cyclist"}

Form = dict[str, Any]


def outcome(text: str, forms: list[Form]) -> str:
    """Return `right`, `misread`, or `flagged` if words were refused or reported that a form can hold."""
    try:
        reading = parse_text(text, VOCABULARY)
    except InputError:
        reading = None
    if reading is None or reading.not_understood:
        return "flagged" if forms else "right"
    facts, words = _Gist(text).of(reading.query.as_json())
    for meant_facts, meant_words in (_Gist(text).of(each) for each in forms):
        if (
            facts == meant_facts
            and bool(words) == bool(meant_words)
            and (words <= meant_words or meant_words <= words)
        ):
            return "right"
    return "misread"


class _Gist:
    """What a form asks for, without the choice of subject, and without defaults that no writer could know."""

    def __init__(self, text: str) -> None:
        self._numbers = {float(each) for each in re.findall(r"\d+(?:\.\d+)?", text)}
        self._has_a_time = bool(re.search(r"(?i)\d ?s\b|sec|min", text))
        self._words: set[str] = set()

    def of(self, query: Form) -> tuple[object, set[str]]:
        self._see(query.get("appearance", ""))
        later = [
            (
                self._scene(each["find"], each.get("same_subject")),
                each.get("within_s", 10) if self._has_a_time else 0,
                each.get("absent", False),
            )
            for each in query.get("then", ())
        ]
        return ("find" in query and self._scene(query["find"]), later), self._words

    def _see(self, words: str) -> None:
        self._words |= {word[:3] for word in re.findall(r"\w+", re.sub(_SMALL_WORDS, "", words.lower()))}

    def _scene(self, condition: Form, is_same_subject: bool = False) -> frozenset:
        """Return a set of road users, each with its count and its own conditions."""
        own, egos, others = set(self._atoms(condition)), set(), set()
        own = {("same",), *(each for each in own if each[0] != "is")} if is_same_subject else own
        pending = [((1, None), own)]
        while pending:
            count, atoms = pending.pop()
            is_ego = _EGO in atoms or any(map(_is_the_egos, atoms))
            mine = set()
            for atom in atoms - {_EGO, ("is", "scene")}:
                if atom[0] == "anyone":
                    pending.append((atom[1], set(atom[2])))
                elif atom[0] == "related" and is_ego and not atom[6] and _EGO not in atom[5]:
                    turned = (
                        "related",
                        atom[1],
                        not atom[2] and not atom[1] <= _SYMMETRIC,
                        atom[3],
                        (1, None),
                        frozenset([_EGO]),
                        None,
                    )
                    pending.append((atom[4], {turned, *atom[5]}))
                else:
                    mine.add(atom)
            egos |= mine if is_ego else set()
            others |= {(count, _simplest(mine))} if mine and not is_ego else set()
        return frozenset([*others, *([("ego", _simplest(egos))] if egos else [])])

    def _atoms(self, condition: Form) -> Iterator[tuple]:
        match condition["type"]:
            case "all":
                yield from (atom for each in condition["of"] for atom in self._atoms(each))
            case "any":
                options = [set(self._atoms(each)) for each in condition["of"]]
                yield from (shared := set.intersection(*options))
                rest = [each - shared - {_EGO} for each in options]
                if all(len(each) == 1 and min(each)[0] == "is" for each in rest):
                    yield "is", frozenset().union(*(min(each)[1] for each in rest))
                else:
                    yield "any", frozenset(_simplest(each) for each in rest)
            case "is":
                names = [
                    "cyclist" if each in ("bicycle", "BICYCLIST") else each for each in condition["any_of"]
                ]
                yield (
                    "is",
                    names[0]
                    if names in (["ego"], ["scene"])
                    else frozenset().union(*map(categories_of, names)),
                )
            case "not":
                inner = _simplest(set(self._atoms(condition["condition"])))
                if len(inner) == 1 and (only := min(inner))[0] in ("anyone", "related"):
                    place = 1 if only[0] == "anyone" else 4
                    yield *only[:place], (None, 0), *only[place + 1 :]
                else:
                    yield "not", inner
            case "event":
                yield from self._event(condition)
            case "state":
                yield "state", condition["name"], condition.get("side")
            case "measure":
                yield condition["of"], _ends(condition)
            case "at":
                within_m = condition.get("within_m", 0)
                yield (
                    "at",
                    condition["place"],
                    round(within_m) if within_m > 5 or within_m in self._numbers else 0,
                    condition.get("approaching", False),
                )
            case "looks":
                self._see(
                    re.sub(
                        r"\b(?:cars?|trucks?|bus(?:es)?|vehicles?|pedestrians?|cyclists?|lorry)\b",
                        "",
                        condition["like"],
                    )
                )
            case "related":
                links = set(condition.get("links", ()))
                links -= {"in_line_with"} if links & {"ahead_of", "behind"} else set()
                reach = _ends(condition.get("distance_m", {}))
                is_default = (
                    reach[0] is None and reach[1] in _DEFAULT_REACHES and reach[1] not in self._numbers
                )
                inverse = condition.get("inverse", False) and not links <= _SYMMETRIC
                other = _simplest(set(self._atoms(condition["other"])))
                yield (
                    "related",
                    frozenset(links),
                    inverse,
                    (None, None) if is_default else reach,
                    _count(condition),
                    other,
                    condition.get("rank"),
                )
            case "anyone" if condition["who"].get("kinds") == ["queue"]:
                yield "event", "queue"
            case "anyone":
                yield "anyone", _count(condition), frozenset(self._atoms(condition["who"]))
            case "ego":
                yield "anyone", (1, None), frozenset([_EGO, *self._atoms(condition["condition"])])
            case "lasting":
                yield from self._atoms(condition["condition"])
                yield "duration_s", _ends(condition["seconds"])
            case "between":
                yield (
                    "between",
                    frozenset(frozenset(self._atoms(condition[each])) for each in ("first", "second")),
                )

    def _event(self, event: Form) -> Iterator[tuple]:
        kinds, side = event.get("kinds", []), event.get("side")
        if len(kinds) > 1:
            yield from self._atoms({"type": "any", "of": [event | {"kinds": [each]} for each in kinds]})
            return
        if kinds in (["vehicle_turn"], ["wrong_way"]):
            yield "state", "turning" if kinds == ["vehicle_turn"] else "against_traffic", side
        else:
            yield from [("event", each) for each in kinds] + [("side", side)] * bool(side)
        yield from (
            (name, str(event[name]).lower()) for name in ("marking", "direction", "visible") if name in event
        )
        if "in_junction" in event:
            yield (
                ("at", "junction", 0, False)
                if event["in_junction"]
                else ("not", frozenset([("at", "junction", 0, False)]))
            )
        for name, bounds in event.get("where", {}).items():
            if name == "ego_speed_mps":
                yield "anyone", (1, None), frozenset([_EGO, ("speed_mps", _ends(bounds))])
            elif name == "distance_m":
                yield "related", frozenset(), False, _ends(bounds), (1, None), frozenset([_EGO]), None
            else:
                yield name.replace("actor_speed", "speed"), _ends(bounds)


def _is_the_egos(atom: tuple) -> bool:
    if atom[0] == "any":
        return all(any(map(_is_the_egos, each)) for each in atom[1])
    return atom[0] == "event" and atom[1] in EGO_KINDS


def _simplest(atoms: set[tuple]) -> frozenset:
    """Leave out what the rest implies, such as that whoever cuts in is a vehicle."""
    kinds = [each[1] for each in atoms if each[0] == "event"]
    implied: set[tuple] = {
        ("is", categories_of(name))
        for kind in kinds
        for name in ("road_user", _IMPLIED.get(kind, "vehicle"))
        if kind != "incident" or name == "road_user"
    }
    implied |= {("not", frozenset([_MOVING]))} if "queue" in kinds else set()
    is_ranked = any(each[0] == "related" and each[6] for each in atoms)
    implied |= (
        {("is", categories_of("vehicle"))}
        if is_ranked or sum(each[0] == "is" for each in atoms) > 1
        else set()
    )
    implied |= {("any", frozenset([frozenset()]))}
    rest = atoms - implied
    return frozenset(rest - {_MOVING} if any(each[0] != "is" and each != _MOVING for each in rest) else rest)


def _ends(bounds: Form) -> tuple[float | None, ...]:
    return tuple(None if bounds.get(end) is None else round(bounds[end], 2) for end in ("min", "max"))


def _count(condition: Form) -> tuple[float | None, ...]:
    return _ends(condition.get("count", {"min": 1}))


@click.command()
@click.option("--sealed", is_flag=True, help="Score the sealed queries, and not those for tuning.")
def main(sealed: bool) -> None:
    """Score the reading of queries, by writer."""
    cases = map(json.loads, (SEALED_PATH if sealed else QUERIES_PATH).read_text("utf-8").splitlines())
    outcome("a warm-up with a typpo", [])
    rows = pd.DataFrame(
        [(each["writer"], *timed(outcome, each["text"], each["forms"])) for each in cases],
        columns=["writer", "outcome", "s"],
    )
    scores = (
        {"writer": name, "queries": len(own)}
        | {each: float((own["outcome"] == each).mean()) for each in ("right", "flagged", "misread")}
        | {"median_ms": 1000 * own["s"].median(), "slowest_ms": 1000 * own["s"].max()}
        for name, own in [*rows.groupby("writer"), ("all", rows)]
    )
    show(pd.DataFrame(scores))
