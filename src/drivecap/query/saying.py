"""This module puts a typed query into a sentence, so that people can check how they were understood."""

from drivecap.language.sentences import indefinite, plural
from drivecap.language.things import EGO, SCENE
from drivecap.query import form
from drivecap.query.facts.links import reach_of
from drivecap.query.form import Condition, Query, Range

_STATES = {
    "moving": "moves",
    "parked": "is parked",
    "with_traffic": "goes with the traffic",
    "against_traffic": "goes against the traffic",
    "turning": "turns",
    "changing_lane": "changes lane",
}
_QUANTITIES = {
    "speed_mps": ("a speed", "m/s"),
    "acceleration_mps2": ("an acceleration", "m/s\u00b2"),
    "lateral_acceleration_mps2": ("a lateral acceleration", "m/s\u00b2"),
    "distance_m": ("a distance", "m"),
    "gap_m": ("a gap", "m"),
    "headway_s": ("a headway", "s"),
    "min_ttc_s": ("a time to collision", "s"),
    "ego_speed_mps": ("an ego speed", "m/s"),
    "actor_speed_mps": ("its own speed", "m/s"),
    "duration_s": ("a duration", "s"),
}
_LINKS = {
    "in_line_with": "in the same lane as",
    "in_lane_next_to": "in the lane next to",
    "same_direction_as": "headed the same way as",
    "crossing_path_of": "crossing the path of",
}
_ORDINALS = {1: "nearest", 2: "second", 3: "third"}


def said(query: Query) -> str:
    """Return a sentence that says all that a query asks for."""
    parts = [_who(query.find)] if query.find else []
    parts += map(_next, query.then)
    if query.appearance:
        parts.append(f'{"in " if parts else ""}frames that look like "{query.appearance}"')
    sentence = "; ".join(parts) or "everything"
    return f"{sentence[0].upper()}{sentence[1:]}."


def conditions_said(query: Query) -> list[tuple[tuple[str | int, ...], str]]:
    """Return the words for each condition that can be left out by itself, with its path in the typed form."""
    found: list[tuple[tuple[str | int, ...], str]] = []
    if isinstance(query.find, form.All):
        found += [
            (("find", "of", place), _who(part) if isinstance(part, form.Is) else _does(part))
            for place, part in enumerate(query.find.of)
        ]
    elif query.find:
        found.append((("find",), _who(query.find)))
    for place, step in enumerate(query.then):
        found.append((("then", place), _next(step)))
    if query.appearance:
        found.append((("appearance",), f'looks like "{query.appearance}"'))
    return found


def _next(step: form.Then) -> str:
    who = f"the same one {_does(_without_noun(step.find))}" if step.same_subject else _who(step.find)
    return f"{'and not followed' if step.absent else 'followed'} within {step.within_s:g} s by this: {who}"


def _without_noun(condition: Condition) -> Condition:
    if isinstance(condition, form.All) and isinstance(condition.of[0], form.Is):
        return form.all_of(*condition.of[1:])
    return condition


def _who(condition: Condition, count: Range | None = None, is_inner: bool = False) -> str:
    """Return a noun phrase for whoever meets a condition."""
    if isinstance(condition, form.AnyOf) and count is None:
        return ", or ".join(_who(part, None, is_inner) for part in condition.of)
    parts = list(condition.of) if isinstance(condition, form.All) else [condition]
    names = parts.pop(0).any_of if isinstance(parts[0], form.Is) else ("road_user",)  # type: ignore[union-attr]
    if names == (SCENE,):
        return (
            f"a time when {' and '.join(_does(part).removeprefix('is there while ') for part in parts)}"
            if parts
            else "any time"
        )
    nouns = [name.lower().replace("regular_vehicle", "car").replace("_", " ") for name in names]
    phrase = " or ".join("the ego" if noun == EGO else indefinite(noun) for noun in nouns)
    which = ", which" if names == (EGO,) else " that"
    if count and count != Range(min=1):
        which = " of the kind that"
        plurals = " or ".join(plural(noun) for noun in nouns if noun != EGO)
        phrase = f"{'no' if count.max == 0 else _range(count, '')} {plurals}"
    if not parts:
        return phrase
    phrase += f"{which} {' and '.join(map(_does, parts))}"
    return f"({phrase})" if is_inner else phrase


def _does(condition: Condition) -> str:
    """Return a verb phrase for a condition."""
    match condition:
        case form.Is():
            return f"is {_who(condition)}"
        case form.State():
            return _STATES[condition.name] + (f" to the {condition.side}" if condition.side else "")
        case form.Measure():
            return f"has {_quantity(condition.of, condition)}"
        case form.At():
            return _at(condition)
        case form.Event():
            return _event(condition)
        case form.Looks():
            return f'looks like "{condition.like}"'
        case form.Related():
            return _related(condition)
        case form.Between():
            return f"is between {_who(condition.first, None, True)} and {_who(condition.second, None, True)}"
        case form.Anyone():
            return f"is there while there is {_who(condition.who, condition.count, True)}".replace(
                "there is no ", "there are no "
            ).replace("there is at ", "there are at ")
        case form.Ego():
            return f"is there while the ego {_bracketed(condition.condition)}"
        case form.Lasting():
            return f"{_bracketed(condition.condition)} for {_range(condition.seconds, 's')}"
        case form.All():
            return " and ".join(map(_does, condition.of))
        case form.AnyOf():
            return f"either {' or '.join(map(_bracketed, condition.of))}"
        case form.Not():
            return _denied(condition.condition)


def _bracketed(condition: Condition) -> str:
    return f"({_does(condition)})" if isinstance(condition, form.All | form.AnyOf) else _does(condition)


def _denied(condition: Condition) -> str:
    if isinstance(condition, form.All | form.AnyOf | form.Lasting | form.Not):
        return f"is not one that ({_does(condition)})"
    verb, _, rest = _does(condition).partition(" ")
    return (
        f"is not {rest}"
        if verb == "is"
        else f"does not { ({'has': 'have', 'goes': 'go'}.get(verb, verb[:-1])) } {rest}".strip()
    )


def _range(bounds: Range, unit: str) -> str:
    low, high = (None if end is None else f"{round(end, 2):g}" for end in (bounds.min, bounds.max))
    words = f"at most {high}" if low is None else f"at least {low}" if high is None else f"{low} to {high}"
    return f"{f'exactly {low}' if low == high else words} {unit}".strip() if low or high else f"any {unit}"


def _quantity(name: str, bounds: Range) -> str:
    what, unit = _QUANTITIES[name]
    return f"{what} of {_range(bounds, unit)}"


def _at(condition: form.At) -> str:
    place = "the road" if condition.place == "road" else indefinite(condition.place.replace("_", " "))
    if condition.approaching:
        return f"approaches {place}"
    if condition.within_m:
        return f"is within {condition.within_m:g} m of {place}"
    return f"is {'on' if condition.place in ('road', 'crossing') else 'in'} {place}"


def _event(event: form.Event) -> str:
    details = [f"side {event.side}"] if event.side else []
    details += [_quantity(name, bounds) for name, bounds in event.where.items()]
    details += [f'marking "{event.marking}"'] if event.marking else []
    for flag, words in ((event.in_junction, "in a junction"), (event.visible, "visible")):
        details += [] if flag is None else [words if flag else f"not {words}"]
    name = indefinite(" or ".join(event.kinds) or "event")
    return f"{'is in the course of' if event.during else 'acts in'} {name}" + (
        f" ({', '.join(details)})" if details else ""
    )


def _related(related: form.Related) -> str:
    links = " and ".join(_LINKS.get(link, link.replace("_", " ")) for link in related.links)
    reach = _range(related.distance_m or Range(max=reach_of(related.links)), "m")
    other = _who(related.other, related.count, True)
    if related.rank:
        return f"is the {_ORDINALS.get(related.rank, f'{related.rank}th')} vehicle {links} {other}"
    if not related.links:
        return f"has {other} {reach} away"
    return f"has {other} {links} it, {reach} away" if related.inverse else f"is {links} {other}, {reach} away"
